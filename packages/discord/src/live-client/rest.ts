/** Makes the SDK's REST client try once, own up to rate limits, and let go of its sockets. */
import { STATUS_CODES } from "node:http";
import {
  DiscordAPIError,
  DiscordjsError,
  DiscordjsErrorCodes,
  HTTPError,
  type InternalRequest,
  type RateLimitData,
  type RequestMethod,
  REST,
  RESTEvents,
  type RESTOptions,
} from "discord.js";
import { Effect, Option, Predicate, Schema, type Scope } from "effect";
import { Agent, Headers, request } from "undici";
import { Failure, type Request } from "../client.ts";

/** The gateway sets the deadline. The SDK insists on having one too. */
const BACKSTOP_MS = 10 * 60_000;
/** For a 429 that does not say how long to wait. */
const DEFAULT_WAIT_MS = 5000;

const decodeWait = Schema.decodeOption(Schema.fromJsonString(Schema.Struct({ retry_after: Schema.Finite })));

/** Not the bucket's name: the SDK has one queue for routes that share it, where a send could wait behind an edit. */
const HEADERS_IN_USE = /^(content-type|retry-after|x-ratelimit-(?!bucket).*)$/;

/**
 * Reads each body to its end before anything else can fail. One left unread pins its socket, and ends the process
 * with an uncaught error when that socket closes. The SDK's own version leaves that of a 429, a 5xx, and any
 * response with a header that it finds invalid.
 */
const makeRequest: RESTOptions["makeRequest"] = async (url, init) => {
  const response = await request(url, init as Parameters<typeof request>[1]);
  const bytes = await response.body.on("error", () => {}).arrayBuffer();
  const text = (): string => Buffer.from(bytes).toString();
  const { statusCode: status } = response;
  const headers = new Headers();
  for (const [name, value] of Object.entries(response.headers))
    if (HEADERS_IN_USE.test(name)) headers.set(name, String(value));
  // The body has the more exact wait.
  const wait = status === 429 ? decodeWait(text()) : Option.none();
  if (Option.isSome(wait)) headers.set("retry-after", String(wait.value.retry_after));
  return {
    status,
    statusText: STATUS_CODES[status] ?? "",
    ok: status >= 200 && status < 300,
    headers,
    body: null,
    bodyUsed: true,
    arrayBuffer: async () => bytes,
    text: async () => text(),
    json: async () => (status === 204 ? undefined : JSON.parse(text())),
  };
};

const DEAD_TOKEN = Failure.Refused({ status: 401, detail: "Unauthorized" });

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
  if (error instanceof DiscordjsError && error.code === DiscordjsErrorCodes.TokenInvalid) return DEAD_TOKEN;
  if (!(error instanceof Error)) return Failure.Unreachable({ detail: "unknown error" });
  // After a 401 the SDK forgets its token, and from then on says only the first of these.
  if (/^Expected token to be set|^invalid Authorization header/i.test(error.message)) return DEAD_TOKEN;
  // Failing on several addresses gives an error with a code and no message.
  return Failure.Unreachable({
    detail: error.message || ("code" in error ? String(error.code) : error.name),
  });
};

export const toRequest = (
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

export type Call = <A>(call: (signal: AbortSignal) => Promise<A>) => Effect.Effect<A, Failure>;

export interface Rest {
  readonly options: Partial<RESTOptions>;
  readonly agent: Agent;
  /** A new REST client, without a token, that needs no closing. */
  readonly standalone: () => REST;
  /** Takes the REST client that was built from `options`, and gives the way to call it. */
  readonly attach: (rest: REST) => Call;
}

export const makeRest = Effect.fnUntraced(function* (
  api: string,
): Effect.fn.Return<Rest, never, Scope.Scope> {
  // The process-wide pool would keep this connection's sockets open after it.
  const agent = yield* Effect.acquireRelease(
    Effect.sync(() => new Agent()),
    (pool) => Effect.promise(() => pool.destroy()),
  );
  // The SDK rejects alike for a 429 and for an empty bucket, but announces only the latter.
  const announced = new WeakSet<RateLimitData>();

  const rejectOnRateLimit = (limit: RateLimitData): Promise<never> => {
    const foreseen = announced.has(limit);
    const waitMs = foreseen ? Math.max(limit.retryAfter, 1) : limit.retryAfter || DEFAULT_WAIT_MS;
    return Promise.reject(
      Failure.Limited({ waitMs, foreseen, global: limit.global || limit.scope === "global" }),
    );
  };

  const options: Partial<RESTOptions> = {
    api,
    agent,
    makeRequest,
    rejectOnRateLimit,
    retries: 0,
    timeout: BACKSTOP_MS,
    // The pacer does this count.
    globalRequestsPerSecond: Infinity,
  };

  return {
    options,
    agent,
    // The sweepers' timers would keep it in memory for good.
    standalone: () => new REST({ ...options, hashSweepInterval: 0, handlerSweepInterval: 0 }),
    attach: (rest) => {
      rest.on(RESTEvents.RateLimited, (limit) => void announced.add(limit));
      return (call) => Effect.tryPromise({ try: call, catch: toFailure });
    },
  };
});
