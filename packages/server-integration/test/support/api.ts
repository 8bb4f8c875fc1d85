/** Calls a running server's HTTP port as a script would. */
import { request } from "node:http";
import { text as readAll } from "node:stream/consumers";
import type { installation, RunOptions } from "./process.ts";

export interface Reply {
  readonly status: number;
  readonly headers: Readonly<Record<string, unknown>>;
  readonly text: string;
  readonly body: any;
}

/** Unlike `fetch`, this sends the path and the headers exactly as given. `route` is as in "GET /healthz". */
export const http = (url: string, route: string, body?: unknown, headers: Record<string, string> = {}) =>
  new Promise<Reply>((resolve, reject) => {
    const [method, path] = route.split(" ");
    const options = {
      method,
      path,
      agent: false,
      headers: { "content-type": "application/json", ...headers },
    };
    request(url, options, async (response) => {
      const text = await readAll(response);
      const isJson = response.headers["content-type"]?.includes("json");
      resolve({
        status: response.statusCode ?? 0,
        headers: response.headers,
        text,
        body: isJson && JSON.parse(text),
      });
    })
      .on("error", reject)
      .end(typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body));
  });

export const bearer = (token: string) => ({ authorization: `Bearer ${token}` });

type Installation = ReturnType<typeof installation>;

/** Calls a server that is running, with a new token. */
export const apiOf = async <Server extends { readonly url: string }>(
  gateway: Installation,
  server: Server,
) => {
  const token = (await gateway.succeed(["token", "create", crypto.randomUUID()])).stdout.trim();
  const call = (route: string, body?: unknown) => http(server.url, route, body, bearer(token));
  const ok = async (route: string, body?: unknown) => {
    const reply = await call(route, body);
    if (reply.status >= 300) throw new Error(`${route} gave ${reply.status}: ${reply.text}`);
    return reply.body;
  };
  return { server, token, call, ok };
};

/** Starts the server, with a new token for it. */
export const withApi = async (gateway: Installation, options?: RunOptions) =>
  apiOf(gateway, await gateway.serve(options));
