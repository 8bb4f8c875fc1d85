/** The Bot API through grammY, one attempt a call, on connections that end with the scope. */
import type { Credentials } from "@crumble/gateway/adapter";
import { withoutToken } from "@crumble/gateway/transport-guard";
import { Effect, Predicate, Redacted, type Scope } from "effect";
// The build for Node would bring an HTTP stack of its own, and sockets that nothing can close.
import { Api, type ApiClientOptions, GrammyError, HttpError, type RawApi } from "grammy/web";
import { openPool } from "./client/pool.ts";
import { Failure } from "./errors.ts";
import { apiUrlOf } from "./settings.ts";

/** grammY declares the type of a polyfill, and takes the real thing. */
type Signal = NonNullable<Parameters<RawApi["getMe"]>[0]>;

export interface Client {
  readonly call: (
    request: (api: RawApi, signal: Signal) => Promise<unknown>,
  ) => Effect.Effect<unknown, Failure>;
  readonly readFile: (path: string, maxBytes: number) => Effect.Effect<Uint8Array, Failure>;
}

/** For the requests that the gateway does not make, and so sets no deadline for. */
export const within =
  (seconds: number) =>
  <A>(request: Effect.Effect<A, Failure>): Effect.Effect<A, Failure> =>
    Effect.timeoutOrElse(request, {
      duration: seconds * 1000,
      orElse: () => Effect.fail(new Failure({ description: `no answer in ${seconds} seconds` })),
    });

const parse = (status: number, bytes: Buffer | undefined): unknown => {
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
  const exchange = yield* openPool(apiRoot);
  const fetch = async (url: string, init: Parameters<typeof exchange>[1]): Promise<unknown> => {
    const { status, bytes } = await exchange(url, init);
    return { json: () => parse(status, bytes) };
  };
  const { raw } = new Api(token, { apiRoot, fetch: fetch as ApiClientOptions["fetch"] });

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
    if (Predicate.hasProperty(cause, "code")) return new Failure({ description: clean(cause.code) });
    return new Failure({ description: clean(Predicate.isError(cause) ? cause.message : cause) });
  };

  return {
    call: (request) =>
      Effect.tryPromise({ try: (signal) => request(raw, signal as unknown as Signal), catch: toFailure }),
    readFile: Effect.fnUntraced(function* (path, maxBytes) {
      const { status, bytes } = yield* Effect.tryPromise({
        try: (signal) => exchange(`${apiRoot}/file/bot${token}/${path}`, { signal }, maxBytes),
        catch: toFailure,
      });
      if (status !== 200) return yield* new Failure({ description: `HTTP ${status} for a file` });
      return bytes ?? (yield* new Failure({ status: 413, description: `a file of over ${maxBytes} bytes` }));
    }),
  };
});
