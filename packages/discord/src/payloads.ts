/** The parts of Discord's payloads that the adapter reads. */
import { Effect, Schema } from "effect";
import { Failure } from "./client.ts";
import { SNOWFLAKE } from "./snowflake.ts";

const { optionalKey, Struct } = Schema;
const Id = Schema.String.check(Schema.isPattern(SNOWFLAKE));
const Things = optionalKey(Schema.Array(Schema.Unknown));

export const Identified = Struct({ id: Id });

export const Ready = Struct({ user: Identified });

export const Thread = Struct({
  id: Id,
  parent_id: Id,
  thread_metadata: optionalKey(Struct({ archived: Schema.Boolean })),
});
export type Thread = typeof Thread.Type;

const Role = Struct({ id: Id, tags: optionalKey(Struct({ bot_id: optionalKey(Id) })) });

/** Any event that may tell of roles or threads: a server arriving, a role changing, a list of threads. */
export const GuildNews = Struct({
  role: optionalKey(Role),
  roles: optionalKey(Schema.Array(Role)),
  threads: optionalKey(Schema.Array(Thread)),
});
export type GuildNews = typeof GuildNews.Type;

const Body = Struct({
  content: Schema.String,
  attachments: Things,
  sticker_items: Things,
  poll: optionalKey(Schema.Unknown),
});
export type Body = typeof Body.Type;

export const Message = Struct({
  ...Body.fields,
  id: Id,
  channel_id: Id,
  channel_type: optionalKey(Schema.Int),
  guild_id: optionalKey(Id),
  type: Schema.Int,
  author: Struct({ id: Id, bot: optionalKey(Schema.Boolean), system: optionalKey(Schema.Boolean) }),
  webhook_id: optionalKey(Id),
  message_reference: optionalKey(Struct({ type: optionalKey(Schema.Int), message_id: optionalKey(Id) })),
  referenced_message: optionalKey(Schema.NullOr(Struct({ author: Identified }))),
  message_snapshots: optionalKey(Schema.Array(Struct({ message: Body }))),
});
export type Message = typeof Message.Type;

/** Fails without the schema's own message, which would quote what someone wrote. */
export const decoder = <A>(
  schema: Schema.Decoder<A>,
  name: string,
): ((data: unknown) => Effect.Effect<A, Failure>) => {
  const decode = Schema.decodeUnknownEffect(schema);
  return (data) =>
    Effect.mapError(decode(data), () => Failure.Unreachable({ detail: `an unreadable ${name}` }));
};
