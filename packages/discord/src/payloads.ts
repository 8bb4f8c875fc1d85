/** The parts of Discord's payloads that the adapter reads. */
import { Effect, Schema } from "effect";
import { Failure } from "./client.ts";
import { SNOWFLAKE } from "./snowflake.ts";

const { optionalKey, Struct } = Schema;
export const Id = Schema.String.check(Schema.isPattern(SNOWFLAKE));
const UnknownList = optionalKey(Schema.Array(Schema.Unknown));

export const Identified = Struct({ id: Id });

export const Ready = Struct({
  user: Identified,
  application: optionalKey(Identified),
  guilds: optionalKey(Schema.Array(Identified)),
});

const SessionLimit = Struct({ total: Schema.Finite, remaining: Schema.Finite, reset_after: Schema.Finite });
export type SessionLimit = typeof SessionLimit.Type;

/** The SDK throws on any other address, where nothing can catch it. */
export const isSocketUrl = (url: string): boolean => /^(ws|http)s?:[^#]+$/.test(url) && URL.canParse(url);

export const GatewayInfo = Struct({
  url: Schema.String.check(Schema.makeFilter(isSocketUrl)),
  session_start_limit: SessionLimit,
});
export type GatewayInfo = typeof GatewayInfo.Type;

const THREAD_TYPES: ReadonlySet<number | undefined> = new Set([10, 11, 12]);
/** Categories, directories, forums and media channels. */
const CONTAINER_TYPES: ReadonlySet<number> = new Set([4, 14, 15, 16]);

export const isThread = (channelType: number | undefined): boolean => THREAD_TYPES.has(channelType);
export const holdsMessages = (channelType: number): boolean => !CONTAINER_TYPES.has(channelType);

/** A thread is a channel too. */
export const Channel = Struct({
  id: Id,
  type: Schema.Int,
  guild_id: optionalKey(Id),
  parent_id: optionalKey(Schema.NullOr(Id)),
  last_message_id: optionalKey(Schema.NullOr(Id)),
  thread_metadata: optionalKey(Struct({ archived: Schema.Boolean })),
});
export type Channel = typeof Channel.Type;

const Archived = Struct({
  ...Channel.fields,
  thread_metadata: Struct({ archived: Schema.Boolean, archive_timestamp: Schema.String }),
});
export type Archived = typeof Archived.Type;

export const ArchivePage = Struct({ threads: Schema.Array(Archived), has_more: Schema.Boolean });

export const Role = Struct({ id: Id, tags: optionalKey(Struct({ bot_id: optionalKey(Id) })) });

/** Any event about a server: it is joined or left, a role changes, or its threads are listed. */
export const GuildEvent = Struct({
  id: optionalKey(Id),
  guild_id: optionalKey(Id),
  unavailable: optionalKey(Schema.Boolean),
  role: optionalKey(Role),
  roles: optionalKey(Schema.Array(Role)),
  channels: optionalKey(Schema.Array(Channel)),
  threads: optionalKey(Schema.Array(Channel)),
});
export type GuildEvent = typeof GuildEvent.Type;

export const Attachment = Struct({
  id: Id,
  filename: Schema.String,
  url: Schema.String,
  size: optionalKey(Schema.Finite),
  content_type: optionalKey(Schema.NullOr(Schema.String)),
});
export type Attachment = typeof Attachment.Type;

const Body = Struct({
  content: Schema.String,
  flags: optionalKey(Schema.Int),
  /** Read one by one, so that an odd one does not cost the message. */
  attachments: UnknownList,
  sticker_items: UnknownList,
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
  interaction_metadata: optionalKey(Schema.Unknown),
  message_reference: optionalKey(Struct({ type: optionalKey(Schema.Int), message_id: optionalKey(Id) })),
  referenced_message: optionalKey(Schema.NullOr(Struct({ author: Identified }))),
  message_snapshots: optionalKey(Schema.Array(Struct({ message: Body }))),
});
export type Message = typeof Message.Type;

/** One message has `id`, and a bulk deletion has `ids`. */
export const Deletion = Struct({ channel_id: Id, id: optionalKey(Id), ids: optionalKey(Schema.Array(Id)) });

export const Interaction = Struct({
  id: Id,
  application_id: Id,
  type: Schema.Int,
  token: Schema.RedactedFromValue(Schema.String),
  guild_id: optionalKey(Id),
  context: optionalKey(Schema.Int),
  channel_id: Id,
  channel: optionalKey(Struct({ type: Schema.Int, parent_id: optionalKey(Schema.NullOr(Id)) })),
  member: optionalKey(Struct({ user: Identified })),
  user: optionalKey(Identified),
  data: Struct({
    type: optionalKey(Schema.Int),
    name: optionalKey(Schema.String),
    custom_id: optionalKey(Schema.String),
  }),
});
export type Interaction = typeof Interaction.Type;

/** The types of an interaction, and of the response to one. */
export const KIND = { command: 2, button: 3 };
export const CALLBACK = { message: 4, messageLater: 5, nothing: 6 };

export const FLAG = { noEmbeds: 1 << 2, ephemeral: 1 << 6, noNotification: 1 << 12, voiceNote: 1 << 13 };

/** Fails without the schema's own message, which would quote what someone wrote. */
export const decoder = <A>(
  schema: Schema.Decoder<A>,
  name: string,
): ((data: unknown) => Effect.Effect<A, Failure>) => {
  const decode = Schema.decodeUnknownEffect(schema);
  return (data) =>
    Effect.mapError(decode(data), () => Failure.Unreachable({ detail: `an unreadable ${name}` }));
};
