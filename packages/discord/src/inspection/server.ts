/** One server as the bot sees it: its channels, and what the bot may do in each. */
import { Effect, Schema } from "effect";
import type { Failure } from "../client.ts";
import { type Permission, PERMISSIONS } from "../permissions.ts";
import type { Get } from "./get.ts";
import { type Guild, Member, NamedChannel, Role } from "./payloads.ts";

export interface Server extends Guild {
  /** Without threads. */
  readonly channels: ReadonlyArray<NamedChannel>;
  /** A thread has the permissions of the channel that holds it. */
  readonly allows: (channel: NamedChannel, permission: Permission) => boolean;
}

const union = (bits: ReadonlyArray<string>): bigint => bits.reduce((all, some) => all | BigInt(some), 0n);

export const readServer = Effect.fnUntraced(function* (
  get: Get,
  guild: Guild,
  botId: string,
): Effect.fn.Return<Server, Failure> {
  const channels = yield* get(`/guilds/${guild.id}/channels`, Schema.Array(NamedChannel));
  const roles = yield* get(`/guilds/${guild.id}/roles`, Schema.Array(Role));
  const member = yield* get(`/guilds/${guild.id}/members/${botId}`, Member);

  // The ID of @everyone is the server's own.
  const held = roles.filter(({ id }) => id === guild.id || member.roles.includes(id));
  const base = union(held.map((role) => role.permissions));
  const overwriteOrder = [[guild.id], member.roles, [botId]];

  const granted = ({ permission_overwrites: overwrites = [] }: NamedChannel): bigint =>
    overwriteOrder.reduce((bits, ids) => {
      const level = overwrites.filter(({ id }) => ids.includes(id));
      return (bits & ~union(level.map(({ deny }) => deny))) | union(level.map(({ allow }) => allow));
    }, base);

  return {
    ...guild,
    channels: channels.toSorted((a, b) => (a.position ?? 0) - (b.position ?? 0)),
    allows: (channel, permission) =>
      (base & PERMISSIONS.Administrator) !== 0n || (granted(channel) & PERMISSIONS[permission]) !== 0n,
  };
});
