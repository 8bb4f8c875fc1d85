/** HTTP over kept-alive sockets. No redirect is followed, since every address holds the token. */
import * as http from "node:http";
import * as https from "node:https";
import { buffer } from "node:stream/consumers";
import { Effect, type Scope } from "effect";

/** A socket that has idled for longer may have been dropped on the way, and would cost a send its attempt. */
const IDLE_MS = 30_000;
/** Far above a hundred updates of the longest kind. */
const MAX_RESPONSE_BYTES = 64 * 2 ** 20;

interface Request extends Pick<http.RequestOptions, "method" | "headers" | "signal"> {
  readonly body?: string | ReadableStream;
}

interface Response {
  readonly status: number;
  /** Left out when there were too many. */
  readonly bytes?: Buffer;
}

export type Exchange = (url: string, request: Request, maxBytes?: number) => Promise<Response>;

export const openPool = Effect.fnUntraced(function* (
  origin: string,
): Effect.fn.Return<Exchange, never, Scope.Scope> {
  const { Agent, request } = /^https:/i.test(origin) ? https : http;
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  yield* Effect.addFinalizer(() => Effect.sync(() => agent.destroy()));

  return async (url, { method, headers, signal, body }, maxBytes = MAX_RESPONSE_BYTES) => {
    const payload = typeof body === "object" ? await buffer(body) : body;
    return new Promise((resolve, reject) => {
      const receive = (response: http.IncomingMessage): void => {
        const status = response.statusCode ?? 0;
        const chunks: Array<Buffer> = [];
        let size = 0;
        response.on("error", reject);
        response.on("end", () => resolve({ status, bytes: Buffer.concat(chunks) }));
        response.on("data", (chunk: Buffer) => {
          if ((size += chunk.length) <= maxBytes) return void chunks.push(chunk);
          resolve({ status });
          response.destroy();
        });
      };
      request(url, { agent, method, headers, signal }, receive).on("error", reject).end(payload);
    });
  };
});
