/** Asks an endpoint which models it has. Like a turn, it follows no redirect. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient";
import { ByteSize, Effect, Predicate, Schema } from "effect";
import * as HttpClient from "effect/http/HttpClient";
import { MaxBodySize } from "effect/http/HttpIncomingMessage";
import type { ApiKey } from "../bot-config.ts";
import { CallError, errorFromReply } from "./call-error.ts";
import { headersFor, urlOf } from "./endpoint.ts";

// Ollama gives null while it has no model.
const ModelList = Schema.Struct({ data: Schema.NullOr(Schema.Array(Schema.Struct({ id: Schema.String }))) });

const notAList = new CallError({ fault: "not-found", message: "the reply is no list of models" });
const hasCode = Predicate.hasProperty("code");

/** Only the system's error code is kept, since the client's own error holds the request and its key. */
const unreachable = (cause: unknown): CallError =>
  new CallError({ fault: "unreachable", message: hasCode(cause) ? String(cause.code) : "network error" });

export const listModels = Effect.fnUntraced(
  function* (baseUrl: string, key: ApiKey) {
    const reply = yield* HttpClient.get(urlOf(baseUrl, "/models"), { headers: headersFor(key) });
    if (reply.status >= 300) return yield* errorFromReply(reply.status, undefined);
    const { data } = yield* Schema.decodeEffect(Schema.fromJsonString(ModelList))(yield* reply.text);
    return [...new Set(data?.map(({ id }) => id))].toSorted();
  },
  Effect.provide(NodeHttpClient.layerNodeHttp, { local: true }),
  // The longest public lists, with their descriptions, take about 1 MiB.
  Effect.provideService(MaxBodySize, ByteSize.mebibytes(16)),
  Effect.withTracerEnabled(false),
  Effect.timeout("10 seconds"),
  // A key with a line break makes Node throw.
  Effect.catchDefect(unreachable),
  Effect.catchTags({
    // A body that breaks off has an error code, and one that is too large has none.
    HttpClientError: ({ response, cause }) => (response && !hasCode(cause) ? notAList : unreachable(cause)),
    SchemaError: () => notAList,
    TimeoutError: () => new CallError({ fault: "unreachable", message: "no reply in 10 s" }),
  }),
);
