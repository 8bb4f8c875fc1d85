/** What the owner has decided for one adapter. */
import { Schema } from "effect";

export const ChannelOptions = Schema.Struct({
  requireMention: Schema.optionalKey(Schema.Boolean),
  defaultBotId: Schema.optionalKey(Schema.String),
});
export type ChannelOptions = typeof ChannelOptions.Type;

export const AdapterConfig = Schema.Struct({
  enabled: Schema.Boolean,
  /** Empty lets nobody in. */
  ownerId: Schema.String,
  allowDirectMessages: Schema.Boolean,
  allowedChannelIds: Schema.Array(Schema.String),
  /** May be left out while there is only one bot. */
  defaultBotId: Schema.optionalKey(Schema.String),
  aliases: Schema.Record(Schema.String, Schema.String),
  channels: Schema.Record(Schema.String, ChannelOptions),
});
export type AdapterConfig = typeof AdapterConfig.Type;

/** An adapter that nobody has configured: off, and closed to everyone. */
export const defaultAdapterConfig: AdapterConfig = {
  enabled: false,
  ownerId: "",
  allowDirectMessages: false,
  allowedChannelIds: [],
  aliases: {},
  channels: {},
};
