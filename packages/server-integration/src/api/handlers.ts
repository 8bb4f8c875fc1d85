/** Each endpoint calls one operation, as a command does. */
import type { BotsError } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import type { TriggerError } from "@crumble/gateway/triggers/orders";
import type { OutboxError } from "@crumble/gateway/triggers/outbox";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Layer, Redacted } from "effect";
import { HttpApi, HttpApiBuilder, HttpApiMiddleware, HttpApiSecurity } from "effect/http-api";
import type { Notes } from "../account/account.ts";
import { Credentials } from "../account/credentials.ts";
import { parseConfig } from "../config/parse-config.ts";
import { invalidInput, schemaProblems } from "../config/problems.ts";
import { formatYaml } from "../config/yaml-text.ts";
import type { HostError } from "../host-error.ts";
import { changeAdapter, findAdapter, inspectAdapter, reconnectAdapter } from "../operations/adapters.ts";
import { addBot, changeBot, editBot, listModels, removeBot, tryDraft } from "../operations/bots.ts";
import { nextRevision } from "../operations/changes.ts";
import { chatPage, fileOfTurn, searchTranscript } from "../operations/chat-page.ts";
import * as Chat from "../operations/chat.ts";
import { applyConfig, exportConfig } from "../operations/config.ts";
import { runChecks } from "../operations/doctor.ts";
import { queueAgain, queueFailed, queueMessage } from "../operations/outbox.ts";
import { overview, recentMessages } from "../operations/overview.ts";
import { makePageOwners } from "../operations/page-owners.ts";
import { issueCode, readPairing } from "../operations/pairing.ts";
import { setSecret, unsetSecret } from "../operations/secrets.ts";
import { status } from "../operations/status.ts";
import {
  editTranscription,
  removeTranscription,
  setTranscription,
  tryTranscription,
} from "../operations/transcription.ts";
import * as Triggers from "../operations/triggers.ts";
import {
  Api,
  Authentication,
  Forbidden,
  Refused,
  Unauthorized,
  Unavailable,
  Validation,
} from "./definition.ts";
import { readFileBody } from "./file-body.ts";
import { metrics } from "./metrics.ts";
import { CallerScopes, whyForbidden } from "./scopes.ts";

type Failure = HostError | OutboxError | TriggerError | BotsError | StoreError;
type Handler<A, R> = Effect.Effect<A, Refused | Unavailable, R>;

/** A mistyped key would otherwise be dropped, and the caller told that all is well. */
const StrictApi = Api.annotate(HttpApi.PayloadParseOptions, { onExcessProperty: "error", errors: "all" });

const unavailable = ({ message }: Failure): Unavailable => new Unavailable({ message });

const toApiError = (error: Failure): Refused | Unavailable => {
  if (error._tag === "StoreError" || (error._tag === "BotsError" && error.reason === "unavailable")) {
    return unavailable(error);
  }
  if (error._tag === "TriggerError" && error.reason === "busy") return unavailable(error);
  return new Refused({
    message: error.message,
    problems: (error._tag === "HostError" && error.problems) || [],
    ...(error._tag === "HostError" && error.advice && { advice: error.advice }),
  });
};

const reading = <A, R>(operation: Effect.Effect<A, Failure, R>): Handler<A, R> =>
  Effect.mapError(operation, toApiError);

/** A caller who hangs up must not leave a change committed and the gateway unaware of it. */
const writing = <A, R>(operation: Effect.Effect<A, Failure, R>): Handler<A, R> =>
  Effect.uninterruptible(reading(operation));

const saving = <R>(operation: Effect.Effect<Notes, Failure, R>): Handler<{ readonly notes: Notes }, R> =>
  writing(Effect.map(operation, (notes) => ({ notes })));

const system = HttpApiBuilder.group(StrictApi, "system", (handlers) =>
  handlers.handleAll({
    overview: () => reading(overview),
    status: () => reading(status),
    changes: ({ query }) => reading(Effect.all({ revision: nextRevision(query.after) })),
    doctor: () => reading(runChecks),
    exportConfig: () => reading(Effect.all({ text: Effect.flatMap(exportConfig, formatYaml) })),
    applyConfig: ({ payload: { text, ...options } }) =>
      writing(
        Effect.flatMap(parseConfig(text), (parsed) => applyConfig(parsed, { ...options, isRemote: true })),
      ),
    setSecret: ({ params, payload }) => saving(setSecret(params.key, Redacted.make(payload.value))),
    unsetSecret: ({ params }) => saving(unsetSecret(params.key)),
    logout: () =>
      Effect.flatMap(HttpApiBuilder.securityDecode(HttpApiSecurity.bearer), (token) =>
        writing(Credentials.use((credentials) => credentials.revokeToken(Redacted.value(token)))),
      ),
  }),
);

const bots = HttpApiBuilder.group(StrictApi, "bots", (handlers) =>
  handlers.handleAll({
    add: ({ payload }) => saving(addBot(payload)),
    change: ({ params, payload }) => saving(changeBot(params.id, payload)),
    edit: ({ params, payload }) => saving(editBot(params.id, payload)),
    remove: ({ params }) => saving(removeBot(params.id)),
    models: ({ payload }) => reading(Effect.all({ models: listModels(payload) })),
    tryIt: ({ payload }) => reading(Effect.all({ answer: tryDraft(payload, payload.text) })),
  }),
);

const transcription = HttpApiBuilder.group(StrictApi, "transcription", (handlers) =>
  handlers.handleAll({
    set: ({ payload }) => saving(setTranscription(payload)),
    edit: ({ payload }) => saving(editTranscription(payload)),
    remove: () => saving(removeTranscription),
    tryIt: ({ payload }) => reading(tryTranscription(payload)),
  }),
);

const chat = HttpApiBuilder.group(StrictApi, "chat", (handlers) =>
  handlers.handleAll({
    transcript: ({ params, query }) => reading(Chat.transcriptPage(params.id, query)),
    ask: ({ params, payload }) => reading(Chat.ask(params.id, payload)),
    outcome: ({ params }) => reading(Chat.outcome(params.requestId)),
    cancel: ({ params }) => reading(Chat.cancel(params.requestId)),
  }),
);

const conversation = HttpApiBuilder.group(StrictApi, "conversation", (handlers) =>
  Effect.map(makePageOwners, (owners) =>
    handlers.handleAll({
      page: ({ params, query }) => reading(chatPage(params.id, query, owners)),
      ask: ({ params, payload }) => reading(Chat.ask(params.id, payload, owners.ownerOf)),
      startAnew: ({ params }) => writing(Chat.startAnew(params.id)),
      reply: ({ params, payload }) => writing(owners.reply(params.id, payload.reply)),
      search: ({ params, query }) => reading(searchTranscript(params.id, query)),
      file: ({ query }) => reading(fileOfTurn(query.requestId, query.key)),
    }),
  ),
);

const adapters = HttpApiBuilder.group(StrictApi, "adapters", (handlers) =>
  handlers
    .handleAll({
      change: ({ params, payload }) => saving(changeAdapter(params.id, payload)),
      inspect: ({ params }) => reading(Effect.flatMap(findAdapter(params.id), inspectAdapter)),
      pair: ({ params }) => writing(issueCode(params.id)),
      pairing: ({ params }) => reading(Effect.andThen(findAdapter(params.id), readPairing(params.id))),
      reconnect: ({ params }) => writing(reconnectAdapter(params.id)),
      send: ({ params, payload }) =>
        writing(
          Effect.flatMap(findAdapter(params.id), ({ adapter }) =>
            queueMessage({ adapter, text: "", ...payload, channelId: payload.channelId?.trim() }),
          ),
        ),
    })
    .handleRaw(
      "sendFile",
      Effect.fnUntraced(function* ({ params, query, request }) {
        const { adapter } = yield* reading(findAdapter(params.id));
        const file = { name: query.name, bytes: yield* reading(readFileBody(request, adapter)) };
        return yield* writing(queueMessage({ adapter, text: "", file, channelId: query.channelId?.trim() }));
      }),
    ),
);

const messages = HttpApiBuilder.group(StrictApi, "messages", (handlers) =>
  handlers.handleAll({
    recent: ({ query }) => reading(recentMessages(query)),
    again: ({ payload }) => writing(queueAgain(payload.id)),
    retry: ({ payload }) => writing(queueFailed(payload.id)),
  }),
);

const triggers = HttpApiBuilder.group(StrictApi, "triggers", (handlers) =>
  handlers.handleAll({
    ask: Effect.fnUntraced(function* ({ params, payload }) {
      // Whoever holds a token with scopes may not be the owner.
      const mustAsk = (yield* CallerScopes) !== "all";
      const request = yield* Triggers.checked({ ...payload, adapterId: params.id, mustAsk });
      return yield* Gateway.use((gateway) => gateway.ask(request));
    }, writing),
    schedules: () => reading(Effect.all({ schedules: Triggers.listSchedules })),
    addSchedule: ({ payload }) => writing(Triggers.addSchedule(payload)),
    removeSchedule: ({ params }) => saving(Effect.as(Triggers.removeSchedule(params.id), [])),
    resumeSchedule: ({ params }) => saving(Triggers.resumeSchedule(params.id)),
    hooks: () => reading(Effect.all({ hooks: Triggers.listHooks })),
    addHook: ({ payload: { name, ...order } }) => writing(Triggers.addHook(name, order)),
    removeHook: ({ params }) => saving(Effect.as(Triggers.removeHook(params.name), [])),
  }),
);

const monitoring = HttpApiBuilder.group(StrictApi, "monitoring", (handlers) =>
  handlers.handle("metrics", () => reading(metrics)),
);

const login = HttpApiBuilder.group(StrictApi, "login", (handlers) =>
  handlers.handle(
    "exchange",
    Effect.fnUntraced(function* ({ payload }) {
      const credentials = yield* Credentials;
      const session = yield* Effect.mapError(credentials.exchange(payload.code), unavailable);
      if (session) return session;
      return yield* new Unauthorized({
        message: 'This link has been used or has expired. Run "crumble-gateway open" for a new one.',
      });
    }),
  ),
);

const authentication = Layer.effect(
  Authentication,
  Effect.map(Credentials, (credentials) =>
    Authentication.of({
      bearer: Effect.fnUntraced(function* (handler, { credential, endpoint }) {
        const scopes = yield* Effect.mapError(credentials.scopesOf(Redacted.value(credential)), unavailable);
        if (!scopes)
          return yield* new Unauthorized({
            message:
              'The bearer token is missing, revoked or expired. Run "crumble-gateway open" to log in, or "crumble-gateway token create NAME" for a script.',
          });
        const message = whyForbidden(scopes, endpoint);
        if (message) return yield* new Forbidden({ message });
        return yield* Effect.provideService(handler, CallerScopes, scopes);
      }),
    }),
  ),
);

const validation = HttpApiMiddleware.layerSchemaErrorTransform(Validation, (error) => {
  // "Body" means the response, so this is a fault of the server and not of the request.
  if (error.kind === "Body") return Effect.fail(error);
  const wording = { heading: "The request was refused.", whole: "the body" };
  const { message, problems = [] } = invalidInput(
    schemaProblems(error.cause.issue, "text in quotation marks"),
    wording,
  );
  return Effect.fail(new Refused({ message, problems }));
});

export const apiRoutes = HttpApiBuilder.layer(StrictApi, { openapiPath: "/openapi.json" }).pipe(
  Layer.provide([
    system,
    bots,
    transcription,
    chat,
    conversation,
    adapters,
    messages,
    triggers,
    monitoring,
    login,
  ]),
  Layer.provide([authentication, validation]),
);
