/** Threads that were archived during a gap, with the real discord.js against the simulator. */
import { timeOf } from "@crumble/discord/snowflake";
import { refusal } from "@crumble/discord/testing/simulator";
import { expect, it } from "@effect/vitest";
import { Effect, Queue } from "effect";
import { simulate } from "./host.ts";

const HOUR = 3_600_000;
const searches = ({ calls }) => calls.filter(({ path }) => path.includes("/archived/"));
const threadsIn = (listing) =>
  Effect.map(listing, (all) => all.filter((one) => one.parentChannelId).map((one) => one.channelId));

it.live("reads a public thread, a private one and a forum's post that were archived in a long gap", () =>
  Effect.gen(function* () {
    const { discord, connect } = yield* simulate();
    const [room, other] = discord.ids.channels;
    const forum = discord.addForum();
    const [open, closed, post, old, foreign] = [room, room, forum, room, other].map((id) =>
      discord.addThread(id),
    );
    discord.editChannel(closed, { type: 12 });
    const question = discord.say("hello", { channelId: open });
    for (const id of [open, closed, post, foreign]) discord.archiveThread(id);
    discord.archiveThread(old, Date.now() - 3 * HOUR);
    const { history } = yield* connect;
    const listed = yield* history.channels([room, forum], Date.now() - 2 * HOUR);
    expect(listed.map(({ channelId }) => channelId)).toEqual([room, open, closed, post]);
    expect(listed[1]).toEqual({ channelId: open, parentChannelId: room, latestAt: timeOf(question.id) });
    const page = yield* history.read({ ...listed[1], isDirectMessage: false }, { at: 0 });
    expect(page.messages).toMatchObject([{ text: "hello", parentChannelId: room }]);
  }),
);

it.live("pages back as far as the gap, and no further", () =>
  Effect.gen(function* () {
    const { discord, connect } = yield* simulate();
    const [forum, now] = [discord.addForum(), Date.now()];
    const posts = Array.from({ length: 350 }, () => discord.addThread(forum));
    posts.forEach((id, minutes) => discord.archiveThread(id, now - minutes * 60_000));
    const { history } = yield* connect;
    expect(yield* threadsIn(history.channels([forum], now - 2 * HOUR))).toEqual(posts.slice(0, 121));
    expect(searches(discord)).toHaveLength(2);
  }),
);

it.live("asks nothing after a quick restart, unless a forum has a new post", () =>
  Effect.gen(function* () {
    const { discord, connect } = yield* simulate();
    const [quiet, busy] = [discord.addForum(), discord.addForum()];
    const [room] = discord.ids.channels;
    discord.say("hi", { channelId: room });
    discord.addThread(room, { archived: true });
    const post = discord.addThread(busy, { archived: true });
    discord.editChannel(busy, { last_message_id: post });
    const { history } = yield* connect;
    const since = Date.now() - HOUR / 2;
    yield* history.channels([...discord.ids.channels, quiet], since);
    expect(searches(discord)).toEqual([]);
    expect(yield* threadsIn(history.channels([busy], since))).toEqual([post]);
  }),
);

it.live("finds a thread that was active in the last session, however short the gap", () =>
  Effect.gen(function* () {
    const { discord, connect, gaps } = yield* simulate();
    const [room] = discord.ids.channels;
    const thread = discord.addThread(room);
    const { history } = yield* connect;
    const since = Date.now();
    yield* history.channels([room]);
    discord.editChannel(thread, {
      thread_metadata: { archived: true, archive_timestamp: new Date().toISOString() },
    });
    discord.dispatch("READY", {
      session_id: "1",
      user: { id: discord.ids.bot },
      guilds: [{ id: discord.ids.guild }],
    });
    discord.dispatch("GUILD_CREATE", { id: discord.ids.guild, channels: [{ id: room, type: 0 }] });
    yield* Queue.take(gaps);
    expect(yield* threadsIn(history.channels([room], since))).toEqual([thread]);
  }),
);

it.live(
  "fails while Discord does, goes on from there, and passes over a channel that hides its history",
  () =>
    Effect.gen(function* () {
      const { discord, connect } = yield* simulate({ channels: 12 });
      const rooms = discord.ids.channels;
      const threads = rooms.map((room) => discord.addThread(room, { archived: true }));
      const listing = threadsIn((yield* connect).history.channels(rooms, Date.now() - 2 * HOUR));
      const failLast = (fault) =>
        (discord.fault = ({ path }) => (path.includes(rooms.at(-1)) ? fault : undefined));
      failLast(refusal(503, 0, "Down"));
      expect((yield* Effect.flip(listing)).permanent).toBe(false);
      discord.calls.length = 0;
      failLast(refusal(403, 50001, "Missing Access"));
      expect(yield* listing).toEqual(threads.slice(0, -1));
      expect(searches(discord).length).toBeLessThan(2 * rooms.length);
    }),
);
