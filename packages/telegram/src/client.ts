/** The Bot API through grammY, one attempt a call, on connections that end with the scope. */
import { Readable } from "node:stream";
import type { Credentials } from "@crumble/gateway/adapter";
import {
  exchange,
  type Reading,
  reasonOf,
  type Request,
  type Response,
  statedWaitMs,
} from "@crumble/gateway/support/http";
import { openConnections } from "@crumble/gateway/support/network";
import { withoutToken } from "@crumble/gateway/support/transport-guard";
import { Effect, Option, Redacted, Schema, type Scope } from "effect";
// The build for Node would bring an HTTP stack of its own, and sockets that nothing can close.
import { Api, type ApiClientOptions, GrammyError, HttpError, type RawApi } from "grammy/web";
import { Failure } from "./errors.ts";
import { apiUrlOf } from "./settings.ts";

/** A method's arguments without the last, which is its abort signal. */
type Params<M extends keyof RawApi> =
  Required<Parameters<RawApi[M]>> extends [...infer P, unknown] ? P : never;

export interface Client {
  readonly call: <M extends keyof RawApi>(method: M, ...params: Params<M>) => Effect.Effect<unknown, Failure>;
  readonly readFile: (path: string, reading: Reading) => Effect.Effect<Uint8Array, Failure>;
}

/** The gateway sets the deadline. grammY has one too, by default shorter than a large upload on a slow link. */
const BACKSTOP_SECONDS = 3600;

/** What grammY gives to `fetch`. */
type Init = Pick<Request, "method" | "signal"> & {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | ReadableStream<Uint8Array>;
};

/** An upload states its length. Its pieces are counted and not joined, which would copy the file. */
const requestOf = async ({ body, ...init }: Init): Promise<Request> => {
  if (typeof body !== "object") return { ...init, body };
  const pieces: Array<Uint8Array> = [];
  for await (const piece of body) pieces.push(piece);
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  return {
    ...init,
    headers: { ...init.headers, "content-length": String(length) },
    body: Readable.from(pieces),
  };
};

/** For the requests that the gateway does not make, and so sets no deadline for. */
export const within =
  (seconds: number) =>
  <A>(request: Effect.Effect<A, Failure>): Effect.Effect<A, Failure> =>
    Effect.timeoutOrElse(request, {
      duration: seconds * 1000,
      orElse: () => Effect.fail(new Failure({ description: `no answer in ${seconds} seconds` })),
    });

const decodeWait = Schema.decodeOption(
  Schema.fromJsonString(Schema.Struct({ parameters: Schema.Struct({ retry_after: Schema.Finite }) })),
);

/** The Bot API states the wait in the body. The file server and a proxy state it in a header. */
const limited = (response: Response): Failure => {
  const seconds = Option.getOrUndefined(decodeWait(String(response.bytes)))?.parameters.retry_after ?? 0;
  const retryAfterMs = seconds > 0 ? Math.ceil(seconds * 1000) : statedWaitMs(response);
  return new Failure({ status: 429, description: "too many requests", retryAfterMs });
};

const parse = (response: Response): unknown => {
  const { status, bytes } = response;
  if (status === 429) throw limited(response);
  // The web server in front of the Bot API may answer this with a page of its own.
  if (status === 413) throw new Failure({ status, description: "Request Entity Too Large" });
  try {
    return JSON.parse(String(bytes));
  } catch {
    throw new Error(`HTTP ${status}, and no answer of the Bot API`);
  }
};

export const openClient = Effect.fnUntraced(function* (
  credentials: Credentials,
): Effect.fn.Return<Client, never, Scope.Scope> {
  const apiRoot = apiUrlOf(credentials);
  const token = Redacted.value(credentials.token);
  const connections = yield* openConnections("platform");
  const fetch = async (url: string, init: Init): Promise<unknown> => {
    const response = await exchange(connections, url, await requestOf(init));
    return { json: () => parse(response) };
  };
  const { raw } = new Api(token, {
    apiRoot,
    timeoutSeconds: BACKSTOP_SECONDS,
    fetch: fetch as ApiClientOptions["fetch"],
  });

  const toFailure = (thrown: unknown): Failure => {
    const clean = (text: unknown): string => withoutToken(String(text), credentials.token);
    if (thrown instanceof GrammyError) {
      const { retry_after, migrate_to_chat_id } = thrown.parameters;
      return new Failure({
        status: thrown.error_code,
        description: clean(thrown.description),
        retryAfterMs: retry_after && retry_after * 1000,
        migratedTo: migrate_to_chat_id,
      });
    }
    const cause = thrown instanceof HttpError ? thrown.error : thrown;
    return cause instanceof Failure ? cause : new Failure({ description: clean(reasonOf(cause)) });
  };

  return {
    call: (method, ...params) =>
      Effect.tryPromise({
        try: (signal) => Reflect.apply(raw[method], raw, [...params, signal]),
        catch: toFailure,
      }),
    readFile: Effect.fnUntraced(function* (path, reading) {
      const response = yield* Effect.tryPromise({
        try: (signal) => exchange(connections, `${apiRoot}/file/bot${token}/${path}`, { signal }, reading),
        catch: toFailure,
      });
      const { status, bytes } = response;
      if (status === 429) return yield* limited(response);
      if (status !== 200) return yield* new Failure({ description: `HTTP ${status} for a file` });
      return (
        bytes ??
        (yield* new Failure({ status: 413, description: `a file of over ${reading.maxBytes} bytes` }))
      );
    }),
  };
});
