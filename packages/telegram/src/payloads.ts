/** The parts of Telegram's objects that are read here. */
import { Effect, Option, Predicate, Schema } from "effect";
import { Failure } from "./errors.ts";

const { optionalKey: optional } = Schema;
const Present = optional(Schema.Unknown);

export const Self = Schema.Struct({
  id: Schema.Int,
  username: Schema.String,
  can_join_groups: optional(Schema.Boolean),
  can_read_all_group_messages: optional(Schema.Boolean),
});
export type Self = typeof Self.Type;

const Sender = Schema.Struct({ id: Schema.Int, is_bot: Schema.Boolean });
const fileFields = { file_id: Schema.String, file_size: optional(Schema.Finite) };

const located = {
  message_id: Schema.Int,
  chat: Schema.Struct({ id: Schema.Int, type: Schema.String }),
  message_thread_id: optional(Schema.Int),
  is_topic_message: optional(Schema.Boolean),
};
const Located = Schema.Struct(located);
export type Located = typeof Located.Type;

/** Kinds of message that the gateway cannot pass to a bot. An animation comes with a `document`, a live photo with a `photo`. */
export const UNSUPPORTED = [
  "animation",
  "audio",
  "checklist",
  "contact",
  "dice",
  "game",
  "live_photo",
  "location",
  "paid_media",
  "poll",
  "rich_message",
  "sticker",
  "story",
  "video",
  "video_note",
  "voice",
] as const;

const Message = Schema.Struct({
  ...located,
  ...(Object.fromEntries(UNSUPPORTED.map((kind) => [kind, Present])) as Record<
    (typeof UNSUPPORTED)[number],
    typeof Present
  >),
  date: Schema.Int,
  from: optional(Sender),
  sender_chat: Present,
  via_bot: Present,
  forward_origin: Present,
  reply_to_message: optional(Schema.Struct({ message_id: Schema.Int, from: optional(Sender) })),
  media_group_id: optional(Schema.String),
  text: optional(Schema.String),
  caption: optional(Schema.String),
  photo: optional(Schema.Array(Schema.Struct({ ...fileFields, width: Schema.Int }))),
  document: optional(
    Schema.Struct({ ...fileFields, file_name: optional(Schema.String), mime_type: optional(Schema.String) }),
  ),
});
export type Message = typeof Message.Type & {
  /** Some of its fields could not be read, and are left out. */
  readonly isDamaged?: boolean;
};

const Press = Schema.Struct({
  id: Schema.String,
  from: Sender,
  message: optional(Located),
  data: optional(Schema.String),
});
export type Press = typeof Press.Type;

/** The contents are decoded one by one, so that an update which cannot be read does not block the rest. */
export const Updates = Schema.Array(
  Schema.Struct({ update_id: Schema.Int, message: Present, callback_query: Present }),
);
const Contents = Schema.Struct({ message: optional(Message), callback_query: optional(Press) });
export interface Contents {
  readonly message?: Message;
  readonly callback_query?: Press;
}

const decodeContents = Schema.decodeUnknownOption(Contents);
const decodeMessage = Schema.decodeUnknownOption(Message);

/** Keeps the readable fields of a damaged message. Its number and chat are enough to tell the sender about it. */
const salvage = (message: unknown, now: number): Option.Option<Contents> => {
  const readable = Object.entries(Message.fields).flatMap(([key, field]) =>
    Predicate.hasProperty(message, key) && Schema.is(field)(message[key]) ? [[key, message[key]]] : [],
  );
  return Option.map(
    decodeMessage({ date: Math.floor(now / 1000), ...Object.fromEntries(readable) }),
    (rest) => ({
      message: { ...rest, isDamaged: true },
    }),
  );
};

export const contentsOf = (update: { readonly message?: unknown }, now: number): Contents | undefined =>
  Option.getOrUndefined(Option.orElse(decodeContents(update), () => salvage(update.message, now)));

/** The schema's own error is left behind: it would quote someone's text. */
export const decoder = <A>(schema: Schema.Decoder<A>): ((result: unknown) => Effect.Effect<A, Failure>) => {
  const decode = Schema.decodeUnknownEffect(schema);
  return (result) =>
    Effect.mapError(decode(result), () => new Failure({ description: "an answer of an unknown shape" }));
};

export const decodeSelf = decoder(Self);
