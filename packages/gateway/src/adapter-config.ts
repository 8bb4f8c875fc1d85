/** What the owner has decided for one adapter. */
import { Schema } from "effect";

export const ChannelOptions = Schema.Struct({
  requireMention: Schema.optionalKey(Schema.Boolean),
  defaultBotId: Schema.optionalKey(Schema.String),
});
export type ChannelOptions = typeof ChannelOptions.Type;

export const DEFAULT_CATCH_UP_HOURS = 24;

/** Well inside the time for which duplicates are recognised. */
export const CatchUpHours: Schema.Finite = Schema.Finite.check(
  Schema.isBetween({ minimum: 0, maximum: 168 }, { message: "must be a number of hours from 0 to 168" }),
);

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
  /** Typing and previews while a turn runs. Default: on. */
  liveAnswers: Schema.optionalKey(Schema.Boolean),
  /** How far back to read after a gap. 0 turns catching up off. */
  catchUpHours: Schema.optionalKey(CatchUpHours),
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
