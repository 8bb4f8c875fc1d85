/** The parts of Discord's REST answers that an inspection reads. */
import { Schema } from "effect";
import { Channel, Id } from "../payloads.ts";

const { optionalKey, NullOr, Struct } = Schema;
const Bits = Schema.String.check(Schema.isPattern(/^\d+$/));

export const Application = Struct({
  id: Id,
  flags: optionalKey(Schema.Int),
  interactions_endpoint_url: optionalKey(NullOr(Schema.String)),
});
export type Application = typeof Application.Type;

export const User = Struct({ id: Id, username: Schema.String, bot: optionalKey(Schema.Boolean) });
export type User = typeof User.Type;

export const Guild = Struct({ id: Id, name: Schema.String });
export type Guild = typeof Guild.Type;

export const Member = Struct({ roles: Schema.Array(Id) });

export const Role = Struct({ id: Id, permissions: Bits });
export type Role = typeof Role.Type;

export const NamedChannel = Struct({
  ...Channel.fields,
  name: optionalKey(NullOr(Schema.String)),
  position: optionalKey(Schema.Int),
  permission_overwrites: optionalKey(Schema.Array(Struct({ id: Id, allow: Bits, deny: Bits }))),
  thread_metadata: optionalKey(Struct({ locked: optionalKey(Schema.Boolean) })),
});
export type NamedChannel = typeof NamedChannel.Type;

export const ActiveThreads = Struct({ threads: Schema.Array(NamedChannel) });
