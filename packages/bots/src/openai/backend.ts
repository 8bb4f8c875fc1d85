/** A bot behind any OpenAI-compatible chat completions endpoint. */
import type { BotInput } from "@crumble/gateway/bots";
import { MAX_ANSWER_LENGTH } from "@crumble/gateway/limits";
import { Duration, Effect, Redacted, Schedule, type Scope } from "effect";
import { Agent } from "undici";
import { type Backend, type TurnContext, TurnError } from "../backend.ts";
import { apiKeyName, type OpenAiConfig, openAiDefaults } from "../bot-config.ts";
import type { Exchange } from "../bot-store.ts";
import { clip } from "../history.ts";
import { promptOf } from "../prompt.ts";
import { withhold } from "../withhold.ts";
import { call } from "./call.ts";
import { adviceFor, blameImage, CallError, type Fault, isPassing } from "./call-error.ts";
import { answerSoFar, dropReasoning, opensUnmarked } from "./reasoning.ts";
import { type Completion, type ReplyReader, type Verdict } from "./reply-reader.ts";

type ApiKey = Redacted.Redacted<string> | undefined;

/** A list only when there are images, since some servers take nothing but a string. */
type Content = string | ReadonlyArray<object>;

interface Question {
  readonly content: Content;
  readonly onReply: (reader: ReplyReader) => void;
}

const contentOf = (input: BotInput): Content => {
  const text = promptOf(input).toWellFormed();
  const images = input.files?.filter((file) => file.kind === "image");
  if (!images?.length) return text;
  return [
    { type: "text", text },
    ...images.map(({ mediaType, bytes }) => ({
      type: "image_url",
      image_url: { url: `data:${mediaType};base64,${Buffer.from(bytes).toString("base64")}` },
    })),
  ];
};

const retries = {
  while: isPassing,
  schedule: Schedule.exponential("500 millis").pipe(
    Schedule.setInputType<CallError>(),
    Schedule.upTo({ times: 3 }),
    Schedule.modifyDelay(({ input, duration }) =>
      Effect.succeed(Math.max(Duration.toMillis(duration), input.retryAfterMs ?? 0)),
    ),
  ),
};

/** For each way of stopping early: what is added to the text so far, and the fault when there is none. */
const EARLY_STOPS: ReadonlyMap<string, { readonly note: string; readonly fault: Fault }> = new Map([
  ["length", { note: "\n\n(The answer was cut off at its length limit.)", fault: "spent" }],
  [
    "content_filter",
    { note: "\n\n(The model's content filter stopped the answer here.)", fault: "filtered" },
  ],
]);

const toAnswer = ({ text, finishReason }: Completion): Effect.Effect<string, CallError> => {
  const answer = dropReasoning(text).toWellFormed();
  const stop = EARLY_STOPS.get(text.length > MAX_ANSWER_LENGTH ? "length" : finishReason);
  if (answer.trim() === "") {
    return Effect.fail(
      new CallError({ fault: stop?.fault ?? "empty", message: "no text", said: finishReason }),
    );
  }
  return Effect.succeed(stop ? clip(answer, MAX_ANSWER_LENGTH - stop.note.length) + stop.note : answer);
};

const backend = (config: OpenAiConfig, key: ApiKey, pool: Agent): Backend => {
  const { model, system, historyChars, timeoutSeconds, stallSeconds } = { ...openAiDefaults, ...config };
  const url = new URL(config.baseUrl);
  url.pathname = `${url.pathname.replace(/\/+$/, "")}/chat/completions`;
  const { origin } = url;
  const path = url.pathname + url.search;
  const apiKey = (): string => (key ? Redacted.value(key) : "");
  const keyIsSendable = /^[ -~]*$/.test(apiKey());
  /** Reasoning without an opening tag reads like an answer until it ends, so the last reply is the only guide. */
  let isUnmarked = false;

  const post = (history: ReadonlyArray<Exchange>, { content, onReply }: Question): Verdict => {
    if (!keyIsSendable) {
      return Effect.fail(
        new CallError({ fault: "key", message: "the key holds a line break or is not ASCII" }),
      );
    }
    const messages: Array<{ role: string; content: Content }> = system
      ? [{ role: "system", content: system }]
      : [];
    for (const { question, answer } of history) {
      messages.push({ role: "user", content: question }, { role: "assistant", content: answer });
    }
    messages.push({ role: "user", content });
    const headers = {
      "content-type": "application/json",
      "user-agent": "crumble-gateway",
      ...(apiKey() && { authorization: `Bearer ${apiKey()}` }),
    };
    const body = JSON.stringify({ model, messages, stream: true });
    const verdict = call(pool, { origin, path, headers, body }, stallSeconds * 1000, onReply);
    return typeof content === "string" ? verdict : Effect.mapError(verdict, blameImage);
  };

  // Failed turns never enter the history, so one that is too long would otherwise fail every later turn too.
  const complete = (history: ReadonlyArray<Exchange>, question: Question): Verdict =>
    post(history, question).pipe(
      Effect.retry(retries),
      Effect.catchIf(
        ({ fault }) => fault === "overflow" && history.length > 0,
        () => complete(history.slice(Math.ceil(history.length / 2)), question),
      ),
    );

  const timeLimit = {
    duration: Duration.seconds(timeoutSeconds),
    orElse: () => new CallError({ fault: "timeout", message: `no answer within ${timeoutSeconds} s` }),
  };

  const run = ({ input, history, exposeProgress }: TurnContext): Effect.Effect<string, TurnError> => {
    const onReply = ({ textSoFar }: ReplyReader): void =>
      exposeProgress(() => ({ text: answerSoFar(textSoFar(), isUnmarked) }));
    return Effect.flatMap(history(historyChars), (earlier) =>
      complete(earlier, { content: contentOf(input), onReply }).pipe(
        Effect.timeoutOrElse(timeLimit),
        Effect.flatMap((completion) => {
          isUnmarked = opensUnmarked(completion.text);
          return toAnswer(completion);
        }),
        Effect.mapError(({ fault, message, said }) => {
          const texts = [
            apiKey(),
            system ?? "",
            promptOf(input),
            ...earlier.flatMap((e) => [e.question, e.answer]),
          ];
          return new TurnError({
            message: `${message} from ${origin}${said ? ` (${withhold(said, texts)})` : ""}`,
            advice: adviceFor(fault, apiKeyName(config.id)),
          });
        }),
      ),
    );
  };

  return { run };
};

/** Idle connections close before a router is likely to have forgotten them. A call keeps its own time. */
const POOL = { keepAliveTimeout: 4000, keepAliveMaxTimeout: 30_000, headersTimeout: 0 };

/** All bots share one pool of connections, which closes with the scope. */
export const make: Effect.Effect<(config: OpenAiConfig, key: ApiKey) => Backend, never, Scope.Scope> =
  Effect.map(
    Effect.acquireRelease(
      Effect.sync(() => new Agent(POOL)),
      (pool) => Effect.promise(() => pool.destroy()),
    ),
    (pool) => (config, key) => backend(config, key, pool),
  );
