/** Why a call to a model failed, whether to make it again, and what to tell the owner. */
import type { IncomingHttpHeaders } from "node:http";
import { Data, Schema } from "effect";
import { apiKeyName } from "../bot-config.ts";

const ADVICE = {
  unreachable: "The model server could not be reached. Check that it is running at this bot's baseUrl.",
  cut: "The model's answer kept breaking off. Try again.",
  stalled: "The model server went silent. Try again, or raise this bot's stallSeconds.",
  busy: "The model server is limiting requests. Try again later.",
  server: "The model server keeps failing. Try again later.",
  key: "The API key is missing or wrong.",
  forbidden: "The model server refused the request. Check what the API key is allowed to use.",
  quota: "The model account is out of credit or quota. Top it up, then try again.",
  overflow:
    "The message is too long for this model. Shorten it or its files, or give the model a larger context.",
  "not-found": "The model was not found. Check this bot's model, and its baseUrl, which usually ends in /v1.",
  redirect: "The model server redirects to another address. Set this bot's baseUrl to that address.",
  "not-a-model": "The reply was not a chat completion. Check this bot's baseUrl, which usually ends in /v1.",
  rejected: "The model server rejected the request. The log of crumble-gateway says why.",
  image:
    "The model server refused the message with its image. This model may not take images, or not of that format or size: send the message without it, or ask a bot whose model can see.",
  filtered: "The model's content filter withheld the answer.",
  empty: "The model gave an empty answer. Try again; if it repeats, lower this bot's historyChars.",
  "length-limit":
    "The model reached its length limit, and all that it had written may be reasoning. Ask for less, or raise that limit.",
  "never-began":
    "The model server had not begun to answer when the time ran out. Check that it is not stuck or overloaded, or raise this bot's timeoutSeconds.",
  timeout:
    "The model was still writing when the time ran out. Ask for less, or raise this bot's timeoutSeconds.",
} as const;

export type Fault = keyof typeof ADVICE;

export const adviceFor = (fault: Fault, botId: string): string =>
  fault === "key"
    ? `${ADVICE.key} Store one with \`crumble-gateway secret set ${apiKeyName(botId)}\`.`
    : ADVICE[fault];

export class CallError extends Data.TaggedError("CallError")<{
  readonly fault: Fault;
  /** What happened, in our own words. */
  readonly message: string;
  /** The server's words, which may quote the key or the conversation. */
  readonly said?: string | undefined;
  readonly retryAfterMs?: number | undefined;
}> {}

/** The temporary faults, and how the wait for each is shown. */
export const WAITS = {
  unreachable: { activity: "Waiting for the model server", cause: "The model server could not be reached." },
  cut: { activity: "Asking the model again", cause: "The model's answer broke off." },
  stalled: { activity: "Waiting for the model server", cause: "The model server went silent." },
  busy: { activity: "Waiting for the model's rate limit", cause: "The model server is limiting requests." },
  server: { activity: "Waiting for the model server", cause: "The model server reported an error." },
} as const;

export type TemporaryError = CallError & { readonly fault: keyof typeof WAITS };

export const isTemporary = (error: CallError): error is TemporaryError => error.fault in WAITS;

/** Servers differ: some give a bare string, and some a number for `code`. */
export const ApiError = Schema.Union([
  Schema.String,
  Schema.Struct({
    message: Schema.optional(Schema.NullOr(Schema.String)),
    type: Schema.optional(Schema.NullOr(Schema.String)),
    code: Schema.optional(Schema.NullOr(Schema.Union([Schema.String, Schema.Finite]))),
  }),
]);
export type ApiError = typeof ApiError.Type;

const OVERFLOW =
  /context_length_exceeded|exceed_context_size|maximum context length|context (?:size|window)|prompt is too long/i;
const QUOTA = /insufficient_quota|billing_(?:hard_limit_reached|not_active)/;

const faultOf = (status: number, said: string): Fault => {
  if (status === 402 || QUOTA.test(said)) return "quota";
  if (status === 413 || OVERFLOW.test(said)) return "overflow";
  if (status === 401 || said.includes("invalid_api_key")) return "key";
  if (status === 403) return "forbidden";
  if (status === 404 || status === 405) return "not-found";
  if (status === 429) return "busy";
  if (status >= 500 || status === 408 || status === 409) return "server";
  if (status >= 400 || said.includes("invalid_request_error")) return "rejected";
  return status >= 300 ? "redirect" : "server";
};

/** An error inside an HTTP 200 may carry its real status as `code`. */
export const errorFromReply = (
  status: number,
  error: ApiError | null | undefined,
  retryAfterMs?: number,
): CallError => {
  const { type, code, message } = typeof error === "string" ? { message: error } : (error ?? {});
  const said = [type, code, message].filter(Boolean).join(": ");
  const fault = faultOf(status < 300 && typeof code === "number" && code >= 400 ? code : status, said);
  return new CallError({ fault, message: `HTTP ${status}`, said, retryAfterMs });
};

const ABOUT_IMAGES = /(?<![-/])\bimages?\b(?!-)|multimodal/i;

/** For a request with an image. llama.cpp refuses one with a 500, and OpenRouter with a 404. */
export const asImageError = (error: CallError): CallError => {
  const { fault, message, said = "" } = error;
  const isAboutImage =
    fault === "rejected" || ((fault === "server" || fault === "not-found") && ABOUT_IMAGES.test(said));
  // A server may quote the image back.
  const cleaned = said.replace(/base64,[\w+/=]+/g, "base64,…");
  return isAboutImage ? new CallError({ fault: "image", message, said: cleaned }) : error;
};

/** A date is measured by the server's own clock if it tells the time, since ours may be wrong. */
export const retryAfter = (headers: IncomingHttpHeaders, ourTime: number): number | undefined => {
  const now = Date.parse(headers.date ?? "") || ourTime;
  const header = headers["retry-after"];
  return [Number(headers["retry-after-ms"]), Number(header) * 1000, Date.parse(header ?? "") - now].find(
    (wait) => wait >= 0,
  );
};
