/** Turns the body of a reply, streamed or whole, into a completion or an error. */
import { MAX_ANSWER_LENGTH } from "@crumble/gateway/limits";
import { Effect, Option, Schema } from "effect";
import * as Sse from "effect/encoding/Sse";
import { ApiError, CallError, errorFromReply } from "./call-error.ts";

/** Room for the longest answer with every character escaped. */
const MAX_JSON_CHARS = 8 * MAX_ANSWER_LENGTH;

export interface Completion {
  readonly text: string;
  readonly finishReason: string;
}

export type CallResult = Effect.Effect<Completion, CallError>;

export interface ReplyReader {
  /** Gives the result as soon as nothing more needs to be read. */
  readonly feed: (chunk: string) => CallResult | undefined;
  /** `interruption` is why the body stopped, if it did not end properly. */
  readonly end: (interruption?: CallError) => CallResult;
  readonly textSoFar: () => string;
  /** Whether the model has written anything, reasoning included. That is what is paid for. */
  readonly hasGenerated: () => boolean;
}

const maybe = <S extends Schema.Top>(schema: S): Schema.optionalKey<Schema.NullOr<S>> =>
  Schema.optionalKey(Schema.NullOr(schema));

const Message = Schema.Struct({
  content: maybe(
    Schema.Union([
      Schema.String,
      Schema.Array(Schema.Struct({ type: Schema.String, text: maybe(Schema.String) })),
    ]),
  ),
  refusal: maybe(Schema.String),
  reasoning: Schema.optionalKey(Schema.Unknown),
  reasoning_content: Schema.optionalKey(Schema.Unknown),
});

const Payload = Schema.Struct({
  error: maybe(ApiError),
  choices: maybe(
    Schema.Array(
      Schema.Struct({
        delta: maybe(Message),
        message: maybe(Message),
        finish_reason: maybe(Schema.String),
        error: maybe(ApiError),
      }),
    ),
  ),
});

const decodePayload = Schema.decodeUnknownOption(Schema.fromJsonString(Payload));
const decodeBareError = Schema.decodeUnknownOption(Schema.fromJsonString(ApiError));

/** Leaves out reasoning, whether it comes as a field or as a part of `content`. */
const textOf = (message: typeof Message.Type | null | undefined): string => {
  const content = message?.content || message?.refusal || "";
  return typeof content === "string"
    ? content
    : content.map((part) => (part.type === "text" ? (part.text ?? "") : "")).join("");
};

const cut = (message: string): CallError => new CallError({ fault: "cut", message });
const notAModel = (message: string): CallError => new CallError({ fault: "not-a-model", message });

/** Finish reasons by which a server admits that it gave up part way. */
const ABANDONED: ReadonlySet<string> = new Set(["error", "abort", "insufficient_system_resource"]);

const complete = (text: string, finishReason: string): CallResult =>
  ABANDONED.has(finishReason)
    ? cut(`the finish reason was ${finishReason}`)
    : Effect.succeed({ text, finishReason });

export const streamReader = (): ReplyReader => {
  let text = "";
  let finishReason = "";
  let hasGenerated = false;
  let result: CallResult | undefined;

  const read = (data: string): CallResult | undefined => {
    if (data === "[DONE]") return complete(text, finishReason);
    const payload = Option.getOrUndefined(decodePayload(data));
    // Skipping it could leave a hole in the answer.
    if (!payload) return cut("an event could not be read");
    const choice = payload.choices?.[0];
    const error = payload.error ?? choice?.error;
    if (error) return errorFromReply(200, error);
    const message = choice?.delta ?? choice?.message;
    hasGenerated ||= Boolean(message?.content || message?.reasoning || message?.reasoning_content);
    text += textOf(message);
    finishReason = choice?.finish_reason || finishReason;
    return text.length > MAX_ANSWER_LENGTH ? complete(text, "length") : undefined;
  };

  const parser = Sse.makeParser(
    (event) => {
      if (event._tag === "Event" && event.data !== "") result ??= read(event.data);
    },
    { maxEventSize: MAX_JSON_CHARS },
  );

  return {
    textSoFar: () => text,
    hasGenerated: () => hasGenerated,
    feed: (chunk) => (parser.feed(chunk) ? notAModel("an event was too large") : result),
    end: (interruption) => {
      // Some servers leave out the blank line after their last event.
      if (!interruption) parser.feed("\n\n");
      if (result) return result;
      return finishReason
        ? complete(text, finishReason)
        : (interruption ?? cut("the stream ended with neither a finish reason nor [DONE]"));
    },
  };
};

/** For error replies, and for servers that ignore the request to stream. */
export const wholeReader = (status: number, retryAfterMs: number | undefined): ReplyReader => {
  let body = "";

  const end = (interruption?: CallError): CallResult => {
    const payload = Option.getOrUndefined(decodePayload(body));
    const choice = payload?.choices?.[0];
    const error = payload?.error ?? choice?.error;
    if (error || status >= 300) {
      return errorFromReply(status, error ?? Option.getOrUndefined(decodeBareError(body)), retryAfterMs);
    }
    if (choice?.message) return complete(textOf(choice.message), choice.finish_reason ?? "");
    return interruption ?? notAModel(`HTTP ${status} without a completion`);
  };

  return {
    feed: (chunk) => ((body += chunk).length > MAX_JSON_CHARS ? end() : undefined),
    end,
    textSoFar: () => "",
    // Half a body cannot be decoded, so this goes by the name of the field.
    hasGenerated: () => body.includes('"content"'),
  };
};
