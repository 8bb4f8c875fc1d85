/** Makes the SDK's REST client try once, report rate limits instead of waiting, and close its sockets. */
import { STATUS_CODES } from "node:http";
import {
  DiscordAPIError,
  HTTPError,
  type InternalRequest,
  type RateLimitData,
  type RequestMethod,
  type ResponseLike,
  REST,
  RESTEvents,
  type RESTOptions,
} from "@discordjs/rest";
import { Effect, Option, Predicate, Redacted, Schema, type Scope } from "effect";
import { Agent, type Dispatcher, util } from "undici";
import { type ClientOptions, Failure, type Request, type Requester } from "../client.ts";
import { makePacer } from "../pacer.ts";

/** The gateway sets the deadline. The SDK needs one too, so it gets one that is far longer. */
const BACKSTOP_MS = 10 * 60_000;
/** For a 429 that does not say how long to wait. */
export const DEFAULT_WAIT_MS = 5000;

const decodeWait = Schema.decodeOption(Schema.fromJsonString(Schema.Struct({ retry_after: Schema.Finite })));

const toResponse = (status: number, fields: Record<string, unknown>, bytes: Buffer): ResponseLike => {
  // The body has the more exact wait.
  const wait = status === 429 ? decodeWait(bytes.toString()) : Option.none();
  if (Option.isSome(wait)) fields["retry-after"] = wait.value.retry_after;
  // The SDK has one queue for routes that share a bucket, where a send could wait behind an edit.
  delete fields["x-ratelimit-bucket"];
  const get = (name: string): string | null => fields[name.toLowerCase()]?.toString() ?? null;
  return {
    status,
    statusText: STATUS_CODES[status] ?? "",
    ok: status >= 200 && status < 300,
    // The SDK uses only these two methods, and a real `Headers` throws on a value that it finds invalid.
    headers: { get, has: (name: string) => get(name) !== null } as ResponseLike["headers"],
    body: null,
    bodyUsed: true,
    arrayBuffer: async () => new Uint8Array(bytes).buffer,
    text: async () => bytes.toString(),
    json: async () => (status === 204 ? undefined : JSON.parse(bytes.toString())),
  };
};

/**
 * Reads each body to its end. The SDK's own version leaves some unread, which pins their sockets and ends the
 * process with an uncaught error when one closes. It also pays for a stream that nothing needs.
 * Effect's `HttpClient` on undici took two to three times this function's CPU for a request on loopback.
 */
const requestThrough =
  (agent: Agent): RESTOptions["makeRequest"] =>
  (url, { method, headers, body, signal }) =>
    new Promise((resolve, reject) => {
      const { origin, pathname, search } = new URL(url);
      const chunks: Array<Buffer> = [];
      let head: [status: number, fields: Record<string, unknown>] = [0, {}];
      agent.dispatch(
        { origin, path: pathname + search, method, headers, body } as Dispatcher.DispatchOptions,
        {
          onConnect: (abort) =>
            signal?.aborted ? abort() : signal?.addEventListener("abort", () => abort()),
          onHeaders: (status, raw) => Boolean((head = [status, util.parseHeaders(raw)])),
          onData: (chunk) => chunks.push(chunk) > 0,
          onComplete: () => resolve(toResponse(...head, Buffer.concat(chunks))),
          onError: reject,
        },
      );
    });

export const toFailure = (error: unknown): Failure => {
  if (Failure.$is("Limited")(error)) return error;
  if (error instanceof DiscordAPIError) {
    const { status, code, rawError } = error;
    return Failure.Refused({
      status,
      code: Predicate.isNumber(code) ? code : undefined,
      detail: "message" in rawError ? String(rawError.message) : "no reason given",
      fields: "errors" in rawError ? Object.keys(rawError.errors ?? {}) : undefined,
    });
  }
  if (error instanceof HTTPError) return Failure.Refused({ status: error.status, detail: error.message });
  if (!(error instanceof Error)) return Failure.Unreachable({ detail: "unknown error" });
  // The SDK forgets its token after a 401, and undici refuses to send one that is malformed.
  if (/^Expected token to be set|^invalid Authorization header/i.test(error.message))
    return Failure.Refused({ status: 401, detail: "Unauthorized" });
  // Failing on several addresses gives an error with a code and no message.
  return Failure.Unreachable({
    detail: error.message || ("code" in error ? String(error.code) : error.name),
  });
};

const toRequest = (
  { method, path, query, body, file, lane }: Request,
  signal: AbortSignal,
): InternalRequest => ({
  method: method as RequestMethod,
  fullRoute: path,
  ...(query && { query }),
  body,
  ...(file && { files: [{ name: file.name, data: file.text, contentType: "text/plain; charset=utf-8" }] }),
  auth: lane !== "interaction",
  signal,
});

/** A token is often copied with the prefix that it has in a header. */
export const bareToken = ({ token }: ClientOptions): string =>
  Redacted.value(token).replace(/^(Bot|Bearer)\s*/i, "");

export const openRest = Effect.fnUntraced(function* (
  options: ClientOptions,
): Effect.fn.Return<Requester, never, Scope.Scope> {
  const pace = yield* makePacer(options.requestsPerSecond);
  // The process-wide pool would keep this connection's sockets open after it.
  const agent = yield* Effect.acquireRelease(
    Effect.sync(() => new Agent()),
    (pool) => Effect.promise(() => pool.destroy()),
  );
  // The SDK rejects alike for a 429 and for an empty bucket, but emits an event only for the latter.
  const announced = new WeakSet<RateLimitData>();

  const rejectOnRateLimit = (limit: RateLimitData): Promise<never> => {
    const foreseen = announced.has(limit);
    const waitMs = foreseen ? Math.max(limit.retryAfter, 1) : limit.retryAfter || DEFAULT_WAIT_MS;
    return Promise.reject(
      Failure.Limited({ waitMs, foreseen, global: limit.global || limit.scope === "global" }),
    );
  };

  const restOptions: Partial<RESTOptions> = {
    api: options.apiUrl,
    makeRequest: requestThrough(agent),
    rejectOnRateLimit,
    retries: 0,
    timeout: BACKSTOP_MS,
    // The pacer does this count.
    globalRequestsPerSecond: Infinity,
  };
  const shared = new REST(restOptions).setToken(bareToken(options));
  shared.on(RESTEvents.RateLimited, (limit) => void announced.add(limit));
  yield* Effect.addFinalizer(() =>
    Effect.sync(() => {
      shared.clearHashSweeper();
      shared.clearHandlerSweeper();
    }),
  );

  const call = (rest: REST, request: Request): Effect.Effect<unknown, Failure> =>
    Effect.tryPromise({ try: (signal) => rest.request(toRequest(request, signal)), catch: toFailure });

  return (request) =>
    request.lane === "interaction"
      ? // The shared client would apply the global limit, and keep a queue named after the interaction's token.
        // This one has no sweepers, whose timers would keep it in memory.
        call(new REST({ ...restOptions, hashSweepInterval: 0, handlerSweepInterval: 0 }), request)
      : pace(call(shared, request), request.lane === "background");
});
