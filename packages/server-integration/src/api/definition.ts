/** The HTTP API. The server implements it, and the settings page derives its client from it. */
import { Turn } from "@crumble/bots/turn";
import { Advice } from "@crumble/gateway/advice";
import { Check, Inspection } from "@crumble/gateway/inspection";
import { ScheduleReport } from "@crumble/gateway/reports";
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
  AddedHook,
  AddedSchedule,
  Applied,
  AskInput,
  BotDraft,
  BotPatch,
  ChatInput,
  ConfigFile,
  DoctorReport,
  Endpoint,
  HookDraft,
  HookView,
  Messages,
  Overview,
  Pairing,
  PairingCode,
  Question,
  Queued,
  Saved,
  ScheduleDraft,
  Started,
  Status,
  TranscriptionDraft,
  TranscriptionPatch,
  TranscriptPage,
} from "../operations/schemas.ts";
import { conversation } from "./conversation.ts";

const message = Schema.String;

/** `message` is complete by itself. `problems` repeats it field by field, where fields are to blame. */
export class Refused extends Schema.TaggedError<Refused, { readonly brand: unique symbol }>()(
  "Refused",
  {
    message,
    problems: Schema.Array(Schema.Struct({ field: Schema.String, message })),
    advice: Schema.optional(Advice),
  },
  { httpApiStatus: 400 },
) {}

export class Unauthorized extends Schema.TaggedError<Unauthorized, { readonly brand: unique symbol }>()(
  "Unauthorized",
  { message },
  { httpApiStatus: 401 },
) {}

/** The token's scopes do not open this route. */
export class Forbidden extends Schema.TaggedError<Forbidden, { readonly brand: unique symbol }>()(
  "Forbidden",
  { message },
  { httpApiStatus: 403 },
) {}

/** Storage failed, or too much is waiting. The same request may work later. */
export class Unavailable extends Schema.TaggedError<Unavailable, { readonly brand: unique symbol }>()(
  "Unavailable",
  { message },
  { httpApiStatus: 503 },
) {}

/** Takes a session's token or a script's. A client sends it as `Authorization: Bearer TOKEN`. `scopes.ts` says what a scope opens. */
export class Authentication extends HttpApiMiddleware.Service<Authentication>()("crumble/Authentication", {
  security: { bearer: HttpApiSecurity.bearer },
  error: [Unauthorized, Forbidden, Unavailable],
}) {}

/** Says which field of a malformed request is wrong. */
export class Validation extends HttpApiMiddleware.Service<Validation>()("crumble/Validation", {
  error: Refused,
}) {}

const { get, post, put, patch, delete: remove } = HttpApiEndpoint;
const params = { id: Schema.String };
const turnParams = { requestId: Schema.String };
const secretParams = { key: Schema.String };
const limit = Schema.optionalKey(Schema.Int.check(Schema.isBetween({ minimum: 1, maximum: 200 })));
const failures = Schema.optionalKey(Schema.Int.check(Schema.isBetween({ minimum: 0, maximum: 10_000 })));
const Text = Schema.Struct({ text: Schema.String });

const system = HttpApiGroup.make("system").add(
  get("overview", "/overview", { success: Overview }),
  get("status", "/status", { success: Status }),
  // Waits until the revision is no longer `after`, or for 50 seconds.
  get("changes", "/changes", {
    query: { after: Schema.optional(Schema.String) },
    success: Schema.Struct({ revision: Schema.String }),
  }),
  get("doctor", "/doctor", { success: DoctorReport }),
  get("exportConfig", "/config", { success: Text }),
  put("applyConfig", "/config", { payload: ConfigFile, success: Applied }),
  put("setSecret", "/secrets/:key", {
    params: secretParams,
    payload: Schema.Struct({ value: Schema.String }),
    success: Saved,
  }),
  remove("unsetSecret", "/secrets/:key", { params: secretParams, success: Saved }),
  post("logout", "/logout"),
);

const bots = HttpApiGroup.make("bots").add(
  post("add", "/bots", { payload: BotDraft, success: Saved }),
  put("change", "/bots/:id", { params, payload: BotDraft, success: Saved }),
  patch("edit", "/bots/:id", { params, payload: BotPatch, success: Saved }),
  remove("remove", "/bots/:id", { params, success: Saved }),
  post("models", "/models", {
    payload: Endpoint,
    success: Schema.Struct({ models: Schema.Array(Schema.String) }),
  }),
  // Asks a bot that need not be saved. Nothing is recorded.
  post("tryIt", "/try", {
    payload: Schema.Struct({ ...BotDraft.fields, text: Schema.optionalKey(Question) }),
    success: Schema.Struct({ answer: Schema.String }),
  }),
);

const transcription = HttpApiGroup.make("transcription").add(
  put("set", "/transcription", { payload: TranscriptionDraft, success: Saved }),
  patch("edit", "/transcription", { payload: TranscriptionPatch, success: Saved }),
  remove("remove", "/transcription", { success: Saved }),
  // Sends a silent recording to an endpoint that need not be saved.
  post("tryIt", "/transcription/try", { payload: TranscriptionDraft, success: Check }),
);

const chat = HttpApiGroup.make("chat").add(
  get("transcript", "/bots/:id/turns", {
    params,
    query: { limit, before: Schema.optionalKey(Schema.Int) },
    success: TranscriptPage,
  }),
  // Returns once the question is stored, usually with the turn still open.
  post("ask", "/bots/:id/turns", { params, payload: ChatInput, success: Turn }),
  // Waits until a turn that `ask` began has ended.
  get("outcome", "/turns/:requestId", { params: turnParams, success: Turn }),
  post("cancel", "/turns/:requestId/cancel", { params: turnParams, success: Turn }),
);

const adapters = HttpApiGroup.make("adapters").add(
  patch("change", "/adapters/:id", { params, payload: AdapterPatch, success: Saved }),
  get("inspect", "/adapters/:id/inspection", { params, success: Inspection }),
  post("pair", "/adapters/:id/pairing", { params, success: PairingCode }),
  get("pairing", "/adapters/:id/pairing", { params, success: Pairing }),
  post("reconnect", "/adapters/:id/reconnect", { params }),
  post("send", "/adapters/:id/send", {
    params,
    payload: Schema.Struct({
      /** It may be left out if there is a file. */
      text: Schema.optionalKey(Schema.String),
      file: Schema.optionalKey(Schema.Struct({ name: Schema.String, bytes: Schema.Uint8ArrayFromBase64 })),
      channelId: Schema.optionalKey(Schema.String),
      markdown: Schema.optionalKey(Schema.Boolean),
    }),
    success: Queued,
  }),
  post("sendFile", "/adapters/:id/send-file", {
    params,
    query: { name: Schema.String, channelId: Schema.optionalKey(Schema.String) },
    payload: Schema.Uint8Array.pipe(HttpApiSchema.asUint8Array()),
    success: Queued,
  }),
);

const messages = HttpApiGroup.make("messages").add(
  get("recent", "/messages", { query: { limit, failures }, success: Messages }),
  // Puts the question of a failed turn to its bot again.
  post("again", "/messages/again", { payload: Schema.Struct({ id: Schema.Int }), success: Queued }),
  // Without an ID, all that can be retried.
  post("retry", "/messages/retry", {
    payload: Schema.Struct({ id: Schema.optionalKey(Schema.Int) }),
    success: Queued,
  }),
);

const scheduleParams = { id: Schema.Int };

const triggers = HttpApiGroup.make("triggers").add(
  // Returns once the prompt is stored. The answer goes to the chat.
  post("ask", "/adapters/:id/ask", { params, payload: AskInput, success: Started }),
  get("schedules", "/schedules", { success: Schema.Struct({ schedules: Schema.Array(ScheduleReport) }) }),
  post("addSchedule", "/schedules", { payload: ScheduleDraft, success: AddedSchedule }),
  remove("removeSchedule", "/schedules/:id", { params: scheduleParams, success: Saved }),
  post("resumeSchedule", "/schedules/:id/resume", { params: scheduleParams, success: Saved }),
  get("hooks", "/hooks", { success: Schema.Struct({ hooks: Schema.Array(HookView) }) }),
  post("addHook", "/hooks", { payload: HookDraft, success: AddedHook }),
  remove("removeHook", "/hooks/:name", { params: { name: Schema.String }, success: Saved }),
);

const monitoring = HttpApiGroup.make("monitoring").add(
  get("metrics", "/metrics", {
    success: Schema.String.pipe(
      HttpApiSchema.asText({ contentType: "text/plain; version=0.0.4; charset=utf-8" }),
    ),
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

/** `prefix` and `middleware` reach only the groups above them. An endpoint shares its middleware's errors. */
export class Api extends HttpApi.make("crumble-gateway")
  .add(system, bots, transcription, chat, conversation, adapters, messages, triggers)
  .prefix("/api")
  .add(monitoring)
  .middleware(Authentication)
  .add(login)
  .middleware(Validation)
  .annotateMerge(OpenApi.annotations({ title: "crumble-gateway" })) {}
