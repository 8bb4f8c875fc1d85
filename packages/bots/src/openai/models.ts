/** Asks an endpoint which models it has. Like a turn, it follows no redirect. */
import { once } from "node:events";
import { get as getPlain, type IncomingMessage } from "node:http";
import { get as getSecure } from "node:https";
import { Effect, Option, Predicate, Redacted, Schema } from "effect";
import { CallError, refusal } from "./call-error.ts";

/** The longest public lists, with their descriptions, take about 1 MiB. */
const MAX_CHARS = 16 * 2 ** 20;

// Ollama gives null while it has no model.
const decodeList = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Struct({ data: Schema.NullOr(Schema.Array(Schema.Struct({ id: Schema.String }))) }),
  ),
);

const download = async (
  url: URL,
  key: Redacted.Redacted<string> | undefined,
  signal: AbortSignal,
): Promise<{ readonly status: number; readonly body: string }> => {
  const headers = {
    "user-agent": "crumble-gateway",
    ...(key && { authorization: `Bearer ${Redacted.value(key)}` }),
  };
  const request = (url.protocol === "https:" ? getSecure : getPlain)(url, { headers, signal, agent: false });
  // An abort during the body is raised on the request too.
  request.on("error", () => {});
  const [response] = (await once(request, "response")) as [IncomingMessage];
  let body = "";
  for await (const chunk of response.setEncoding("utf8")) {
    if ((body += chunk).length > MAX_CHARS) break;
  }
  return { status: response.statusCode ?? 0, body };
};

export const listModels = Effect.fnUntraced(
  function* (
    baseUrl: string,
    key: Redacted.Redacted<string> | undefined,
  ): Effect.fn.Return<ReadonlyArray<string>, CallError> {
    const url = new URL(baseUrl);
    url.pathname = `${url.pathname.replace(/\/+$/, "")}/models`;
    const { status, body } = yield* Effect.tryPromise({
      try: (signal) => download(url, key, signal),
      catch: (error) =>
        new CallError({
          fault: "unreachable",
          message: Predicate.hasProperty(error, "code") ? String(error.code) : "network error",
        }),
    });
    if (status >= 300) return yield* refusal(status, undefined);
    const list = Option.getOrUndefined(decodeList(body));
    if (!list) return yield* new CallError({ fault: "not-found", message: "the reply is no list of models" });
    return [...new Set(list.data?.map(({ id }) => id))].toSorted();
  },
  Effect.timeoutOrElse({
    duration: "10 seconds",
    orElse: () => new CallError({ fault: "unreachable", message: "no reply in 10 s" }),
  }),
);
