/** Whether the bot can listen and answer in each allowed channel. */
import type { Check, Inspection } from "@crumble/gateway/inspection";
import { failed, ok, warning } from "@crumble/gateway/support/checks";
import { Effect } from "effect";
import type { Failure } from "../client.ts";
import { isThread } from "../payloads.ts";
import type { Permission } from "../permissions.ts";
import { SNOWFLAKE } from "../snowflake.ts";
import { type Get, orAbsent } from "./get.ts";
import { ActiveThreads, NamedChannel } from "./payloads.ts";
import type { Server } from "./server.ts";

const READ: ReadonlyArray<Permission> = ["View Channel", "Read Message History"];
const IN_THREADS: ReadonlyArray<Permission> = [...READ, "Send Messages in Threads"];
const IN_TEXT: ReadonlyArray<Permission> = [...READ, "Send Messages", "Send Messages in Threads"];
const IN_VOICE: ReadonlyArray<Permission> = [...READ, "Send Messages", "Connect"];

/** By channel type: text, voice, announcements, stage, forum and media. The posts of the last two are threads. */
const NEEDS: Readonly<Record<number, ReadonlyArray<Permission>>> = {
  0: IN_TEXT,
  2: IN_VOICE,
  5: IN_TEXT,
  13: IN_VOICE,
  15: IN_THREADS,
  16: IN_THREADS,
};

const list = new Intl.ListFormat("en-GB");
const nameOf = (channel: NamedChannel): string => `#${channel.name ?? channel.id}`;

/** The channels to offer in set-up: those in which the bot would see a message. Voice channels are left out as clutter. */
export const choices = (server: Server): Inspection["channels"] =>
  server.channels
    .filter((channel) => channel.type in NEEDS && NEEDS[channel.type] !== IN_VOICE)
    .filter((channel) => server.allows(channel, "View Channel"))
    .map((channel) => ({ id: channel.id, name: nameOf(channel), group: server.name }));

const checkPermissions = (channel: NamedChannel, holder: NamedChannel, server: Server): Check => {
  const name = `Channel ${nameOf(channel)}`;
  const needs = isThread(channel.type) ? IN_THREADS : NEEDS[channel.type];
  if (!needs) {
    const detail = `${channel.id} is a category, which holds no messages. Allow its channels instead.`;
    return failed(name, detail);
  }
  const link = `https://discord.com/channels/${server.id}/${channel.id}`;
  const cure = `In ${server.name}, open Edit Channel on ${nameOf(holder)} and allow that under Permissions.`;
  const missing = needs.filter((permission) => !server.allows(holder, permission));
  if (missing.length > 0) return failed(name, `The bot lacks ${list.format(missing)}. ${cure}`, link);
  if (channel.thread_metadata?.locked && !server.allows(holder, "Manage Threads"))
    return failed(name, "The thread is locked. Unlock it.", link);
  if (!server.allows(holder, "Attach Files")) {
    const detail = `The bot lacks Attach Files, so it cannot send a long answer as a file. ${cure}`;
    return warning(name, detail, link);
  }
  return ok(name, `The bot can read and answer there, in ${server.name}.`);
};

export const checkChannels = Effect.fnUntraced(function* (
  get: Get,
  servers: ReadonlyArray<Server>,
  channelIds: ReadonlyArray<string>,
  inviteUrl: string,
): Effect.fn.Return<ReadonlyArray<Check>, Failure> {
  const listed = new Map(
    servers.flatMap((server) => server.channels.map((channel) => [channel.id, { channel, server }] as const)),
  );

  // Lists each server's threads only when that takes fewer requests than asking for each thread.
  const threads = new Map<string, NamedChannel>();
  if (channelIds.filter((id) => !listed.has(id)).length > servers.length) {
    for (const server of servers) {
      const active = yield* get(`/guilds/${server.id}/threads/active`, ActiveThreads);
      for (const thread of active.threads) threads.set(thread.id, thread);
    }
  }

  const check = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Check, Failure> {
    const channel =
      listed.get(id)?.channel ??
      threads.get(id) ??
      (SNOWFLAKE.test(id) ? yield* orAbsent(get(`/channels/${id}`, NamedChannel)) : undefined);
    const holder = channel && listed.get((isThread(channel.type) && channel.parent_id) || id);
    if (holder) return checkPermissions(channel, holder.channel, holder.server);

    const name = `Channel ${id}`;
    const server = servers.find((candidate) => candidate.id === id);
    if (server) {
      const detail = `That is the ID of the server ${server.name}. Allow its channels instead.`;
      return failed(name, detail);
    }
    if (channel && channel.guild_id === undefined) {
      const detail = "That is a DM, which allowDirectMessages governs. Take it off the allowed channels.";
      return warning(name, detail);
    }
    const detail =
      "The bot can see no such channel. Check the ID, invite the bot to that server, and add it to the channel if that is private.";
    return failed(name, detail, inviteUrl);
  });

  return yield* Effect.forEach(channelIds, check, { concurrency: 4 });
});
