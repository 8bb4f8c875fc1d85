/** The HTTP API. The server implements it, and the settings page derives its client from it. */
import { Turn } from "@crumble/bots/turn";
import { Inspection } from "@crumble/gateway/inspection";
import { Schema } from "effect";
import {
  HttpApi,
  HttpApiEndpoint,
  HttpApiGroup,
  HttpApiMiddleware,
  HttpApiSchema,
  HttpApiSecurity,
  OpenApi,
} from "effect/http-api";
import {
  AdapterPatch,
  Applied,
  BotDraft,
  ChatInput,
  ConfigFile,
  DoctorReport,
  Endpoint,
  Messages,
  Overview,
  Pairing,
  PairingCode,
  Question,
  Queued,
  Saved,
  Status,
  TranscriptPage,
} from "../operations/schemas.ts";

const message = Schema.String;

/** `message` is complete by itself. `problems` repeats it field by field, where fields are to blame. */
export class Refused extends Schema.TaggedError<Refused, { readonly brand: unique symbol }>()(
  "Refused",
  { message, problems: Schema.Array(Schema.Struct({ field: Schema.String, message })) },
  { httpApiStatus: 400 },
) {}

export class Unauthorized extends Schema.TaggedError<Unauthorized, { readonly brand: unique symbol }>()(
  "Unauthorized",
  { message },
  { httpApiStatus: 401 },
) {}

/** Storage failed. The same request may work later. */
export class Unavailable extends Schema.TaggedError<Unavailable, { readonly brand: unique symbol }>()(
  "Unavailable",
  { message },
  { httpApiStatus: 503 },
) {}

/** Takes a session's token or a script's. A client sends it as `Authorization: Bearer TOKEN`. */
export class Authentication extends HttpApiMiddleware.Service<Authentication>()("crumble/Authentication", {
  security: { bearer: HttpApiSecurity.bearer },
  error: [Unauthorized, Unavailable],
}) {}

/** Says which field of a malformed request is wrong. */
export class Validation extends HttpApiMiddleware.Service<Validation>()("crumble/Validation", {
  error: Refused,
}) {}

const { get, post, put, patch, delete: remove } = HttpApiEndpoint;
const error = [Refused, Unavailable] as const;
const params = { id: Schema.String };
const turnParams = { requestId: Schema.String };
const secretParams = { key: Schema.String };
const limit = Schema.optionalKey(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 200 })));
const Text = Schema.Struct({ text: Schema.String });

const system = HttpApiGroup.make("system").add(
  get("overview", "/overview", { success: Overview, error }),
  get("status", "/status", { success: Status, error }),
  get("doctor", "/doctor", { success: DoctorReport, error }),
  get("exportConfig", "/config", { success: Text, error }),
  put("applyConfig", "/config", { payload: ConfigFile, success: Applied, error }),
  put("setSecret", "/secrets/:key", {
    params: secretParams,
    payload: Schema.Struct({ value: Schema.String }),
    success: Saved,
    error,
  }),
  remove("unsetSecret", "/secrets/:key", { params: secretParams, success: Saved, error }),
  post("logout", "/logout", { error }),
);

const bots = HttpApiGroup.make("bots").add(
  post("add", "/bots", { payload: BotDraft, success: Saved, error }),
  put("change", "/bots/:id", { params, payload: BotDraft, success: Saved, error }),
  remove("remove", "/bots/:id", { params, success: Saved, error }),
  post("models", "/models", {
    payload: Endpoint,
    success: Schema.Struct({ models: Schema.Array(Schema.String) }),
    error,
  }),
  // Asks a bot that need not be saved. Nothing is recorded.
  post("tryIt", "/try", {
    payload: Schema.Struct({ ...BotDraft.fields, text: Schema.optionalKey(Question) }),
    success: Schema.Struct({ answer: Schema.String }),
    error,
  }),
);

const chat = HttpApiGroup.make("chat").add(
  get("transcript", "/bots/:id/turns", {
    params,
    query: { limit, before: Schema.optionalKey(Schema.Int) },
    success: TranscriptPage,
    error,
  }),
  // Returns once the question is stored, usually with the turn still open.
  post("ask", "/bots/:id/turns", { params, payload: ChatInput, success: Turn, error }),
  // Waits until a turn that `ask` began has ended.
  get("outcome", "/turns/:requestId", { params: turnParams, success: Turn, error }),
  post("cancel", "/turns/:requestId/cancel", { params: turnParams, success: Turn, error }),
);

const adapters = HttpApiGroup.make("adapters").add(
  patch("change", "/adapters/:id", { params, payload: AdapterPatch, success: Saved, error }),
  get("inspect", "/adapters/:id/inspection", { params, success: Inspection, error }),
  post("pair", "/adapters/:id/pairing", { params, success: PairingCode, error }),
  get("pairing", "/adapters/:id/pairing", { params, success: Pairing, error }),
  post("reconnect", "/adapters/:id/reconnect", { params, error }),
  post("send", "/adapters/:id/send", {
    params,
    payload: Schema.Struct({
      text: Schema.String,
      channelId: Schema.optionalKey(Schema.String),
      markdown: Schema.optionalKey(Schema.Boolean),
    }),
    success: Queued,
    error,
  }),
);

const messages = HttpApiGroup.make("messages").add(
  get("recent", "/messages", { query: { limit }, success: Messages, error }),
  // Puts the question of a failed turn to its bot again.
  post("again", "/messages/again", { payload: Schema.Struct({ id: Schema.Int }), success: Queued, error }),
  // Without an ID, all that can be retried.
  post("retry", "/messages/retry", {
    payload: Schema.Struct({ id: Schema.optionalKey(Schema.Int) }),
    success: Queued,
    error,
  }),
);

const monitoring = HttpApiGroup.make("monitoring").add(
  get("metrics", "/metrics", {
    success: Schema.String.pipe(
      HttpApiSchema.asText({ contentType: "text/plain; version=0.0.4; charset=utf-8" }),
    ),
    error,
  }),
);

/** Trades the one-time code of a link from `crumble-gateway open` for a session's token. */
const login = HttpApiGroup.make("login").add(
  post("exchange", "/login", {
    payload: Schema.Struct({ code: Schema.String }),
    success: Schema.Struct({ token: Schema.String, expiresAt: Schema.Finite }),
    error: [Unauthorized, Unavailable],
  }),
);

/** `prefix` and `middleware` reach only the groups above them. */
export class Api extends HttpApi.make("crumble-gateway")
  .add(system, bots, chat, adapters, messages)
  .prefix("/api")
  .add(monitoring)
  .middleware(Authentication)
  .add(login)
  .middleware(Validation)
  .annotateMerge(OpenApi.annotations({ title: "crumble-gateway" })) {}
