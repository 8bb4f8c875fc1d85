/** The server's HTTP port. */
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { Context, Effect, Layer } from "effect";
import { errorCode, HostError } from "./host-error.ts";
import { listen } from "./listen.ts";

export const DEFAULT_PORT = 7470;
const HOST = "127.0.0.1";

const respond: RequestListener = (request, response) => {
  const found = request.url?.split("?")[0] === "/healthz";
  response.writeHead(found ? 200 : 404, { "content-type": "text/plain", "cache-control": "no-store" });
  response.end(found ? "ok\n" : "Not found\n");
};

export class HttpListener extends Context.Service<HttpListener, { readonly url: string }>()(
  "crumble/HttpListener",
) {
  static readonly layer = (port: number): Layer.Layer<HttpListener, HostError> =>
    Layer.effect(
      HttpListener,
      Effect.gen(function* () {
        const server = createServer(respond);
        yield* listen(server, { host: HOST, port }, (error) => {
          const cause =
            errorCode(error) === "EADDRINUSE" ? "is already in use" : `cannot be used (${error.message})`;
          return new HostError({
            message: `Port ${port} ${cause}. Choose another with --port N, or any free one with --port 0.`,
          });
        });
        return { url: `http://${HOST}:${(server.address() as AddressInfo).port}` };
      }),
    );
}
