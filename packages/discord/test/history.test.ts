import { ClientEvent, Failure } from "@crumble/discord/client";
import { timeOf } from "@crumble/discord/snowflake";
import { makeFakeDiscord } from "@crumble/discord/testing/fake-client";
import { IDS } from "@crumble/discord/testing/simulator/world";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber, Queue } from "effect";
import { TestClock } from "effect/testing";
import { makeHost, simulate } from "./host.ts";

const inRoom = (channelId) => ({ channelId, isDirectMessage: false });
const DM = { channelId: IDS.dm, isDirectMessage: true };
const outage = Effect.fail(Failure.Refused({ status: 503, detail: "No" }));

describe("on the real SDK", () => {
  it.live("lists channels and threads with their newest message, without a request", () =>
    Effect.gen(function* () {
      const { discord, connect, nextMessage } = yield* simulate();
      const [quiet, busy, other] = discord.ids.channels;
      const [thread, allowed] = [busy, other, other].map((parent) => discord.addThread(parent));
      discord.addThread(busy, { archived: true });
      const before = discord.say("before", { channelId: thread });
      const { history } = yield* connect;
      const live = discord.say("live", { channelId: busy });
      yield* nextMessage;
      expect(yield* history.channels([quiet, busy, allowed])).toEqual([
        { channelId: quiet, latestAt: 0 },
        { channelId: busy, latestAt: timeOf(live.id) },
        { channelId: thread, parentChannelId: busy, latestAt: timeOf(before.id) },
        { channelId: allowed, parentChannelId: other, latestAt: 0 },
      ]);
      expect(discord.calls).toHaveLength(1);
    }),
  );

  it.live("keeps an allowed thread that is archived, and a wrong ID for reading to report", () =>
    Effect.gen(function* () {
      const { discord, connect } = yield* simulate();
      const archived = discord.addThread(discord.ids.channels[0], { archived: true });
      const { history } = yield* connect;
      expect(yield* history.channels([archived, "5", "#general"])).toEqual([
        { channelId: archived, parentChannelId: discord.ids.channels[0], latestAt: 0 },
        { channelId: "5" },
        { channelId: "#general" },
      ]);
      for (const id of ["5", "#general"])
        expect((yield* Effect.flip(history.read(inRoom(id), { at: 0 }))).permanent).toBe(true);
    }),
  );

  it.live("reads a message as it came live, and the bot's own apart", () =>
    Effect.gen(function* () {
      const { discord, connect, nextMessage } = yield* simulate();
      const channelId = discord.addThread(discord.ids.channels[0]);
      const { history, send } = yield* connect;
      const { id } = discord.say(`<@&${IDS.botRole}> @bob hi`, { channelId });
      const live = yield* nextMessage;
      discord.say("pinned", { channelId, fields: { type: 6 } });
      discord.say("beep", { channelId, fields: { author: { id: "9", bot: true } } });
      const sent = yield* send({ channelId, replyTo: id, text: "answer\n", nonce: "n" });
      expect(live).toMatchObject({ routingText: "@bob hi", isDirectMessage: false });
      expect(yield* history.read(inRoom(channelId), { at: live.sentAt })).toEqual({
        messages: [live],
        own: [{ id: sent, text: "answer", replyTo: id }],
      });
      expect((yield* history.read(inRoom(channelId), { at: 0, messageId: id })).messages).toEqual([]);
    }),
  );

  it.live("pages through a DM that it opens once, past an unreadable message", () =>
    Effect.gen(function* () {
      const { discord, connect, errors } = yield* simulate();
      discord.say("odd", { fields: { author: "odd" } });
      const ids = Array.from({ length: 230 }, (_, n) => discord.say(`m${n}`).id);
      const { history, directChannel } = yield* connect;
      expect([yield* directChannel(IDS.owner), yield* directChannel(IDS.owner)]).toEqual([IDS.dm, IDS.dm]);
      const read = [];
      for (let cursor = { at: 0 }; cursor;) {
        const page = yield* history.read(DM, cursor);
        read.push(...page.messages);
        cursor = page.next;
      }
      expect(read.map(({ id }) => id)).toEqual(ids);
      expect(read[0].isDirectMessage).toBe(true);
      expect(discord.calls).toHaveLength(5);
      expect((yield* Queue.take(errors)).message).toContain("unreadable message");
    }),
  );

  it.live("tells a hidden history from a deleted message", () =>
    Effect.gen(function* () {
      const { discord, connect } = yield* simulate({ historyPermission: false });
      const [channelId] = discord.ids.channels;
      const { id } = discord.say("hi", { channelId });
      const read = (yield* connect).history.read(inRoom(channelId), { at: 0 });
      const error = yield* Effect.flip(read);
      expect([error.permanent, error.message]).toEqual([
        true,
        expect.stringContaining("Read Message History"),
      ]);
      discord.historyPermission = true;
      discord.deleteMessage(channelId, id);
      expect(yield* read).toEqual({ messages: [], own: [] });
    }),
  );
});

describe("on a fake client", () => {
  const connected = Effect.fnUntraced(function* ({ guildIsLate = false } = {}) {
    const fake = makeFakeDiscord();
    const [ready] = fake.greeting;
    if (guildIsLate) fake.greeting = [ready];
    const told = yield* Queue.unbounded();
    const { host } = yield* makeHost({
      onGap: Queue.offer(told, "gap"),
      onMessage: ({ text }) => Queue.offer(told, text),
    });
    const { history } = yield* fake.adapter.connect(host);
    const dispatch = (type, data) =>
      fake.emit(ClientEvent.Dispatch({ type, data: JSON.parse(JSON.stringify(data)) }));
    const say = (text, channelId = IDS.dm) =>
      dispatch(
        "MESSAGE_CREATE",
        fake.world.asEvent(fake.world.post({ channelId, authorId: IDS.owner, text })),
      );
    /** What the host has been told, once every event so far is handled. */
    const heard = Effect.gen(function* () {
      say("end");
      const all = [];
      while (all.at(-1) !== "end") all.push(yield* Queue.take(told));
      return all.slice(0, -1);
    });
    const list = (...ids) => Effect.map(history.channels(ids), (all) => all.map((one) => one.channelId));
    const { world } = fake;
    return { fake, world, history, ready, dispatch, say, heard, told, list, room: world.channelIds[0] };
  });

  it.effect("reports a gap before the messages of a new session, and none on a resume", () =>
    Effect.gen(function* () {
      const { fake, ready, dispatch, say, heard } = yield* connected();
      dispatch("RESUMED", {});
      say("a");
      fake.emit(ready);
      say("b");
      expect(yield* heard).toEqual(["a", "gap", "b"]);
    }),
  );

  it.effect("waits for the servers of the current session", () =>
    Effect.gen(function* () {
      const { fake, world, ready, dispatch, heard, list, room } = yield* connected();
      fake.emit(ready);
      yield* heard;
      const listing = yield* Effect.forkChild(list(room), { startImmediately: true });
      const thread = world.addThread(room, false);
      dispatch("GUILD_CREATE", world.guild());
      expect(yield* Fiber.join(listing)).toEqual([room, thread.id]);
      expect([fake.requests, yield* heard]).toEqual([[], []]);
    }),
  );

  it.effect("asks about a late server, keeps its channel either way, and reports a gap when it comes", () =>
    Effect.gen(function* () {
      const { fake, world, history, dispatch, heard, list, room } = yield* connected({ guildIsLate: true });
      const thread = world.addThread(room, false);
      fake.answers.push(outage);
      const listing = yield* Effect.forkChild(history.channels([room]));
      yield* TestClock.adjust("5 seconds");
      expect(yield* Fiber.join(listing)).toEqual([{ channelId: room }]);

      const question = world.post({ channelId: room, authorId: IDS.owner, text: `<@&${IDS.botRole}> hi` });
      const answers = [world.channels.get(room), world.guild().roles, { threads: [thread] }, [question]];
      fake.answers.push(...JSON.parse(JSON.stringify(answers)).map((answer) => Effect.succeed(answer)));
      expect(yield* list(room)).toEqual([room, thread.id]);
      expect((yield* history.read(inRoom(room), { at: 0 })).messages[0].routingText).toBe("hi");
      dispatch("GUILD_CREATE", world.guild());
      expect(yield* heard).toEqual(["gap"]);
    }),
  );

  it.effect("reports a gap when a server is back from an outage", () =>
    Effect.gen(function* () {
      const { world, dispatch, heard } = yield* connected();
      dispatch("GUILD_DELETE", { id: IDS.guild, unavailable: true });
      dispatch("GUILD_CREATE", world.guild());
      expect(yield* heard).toEqual(["gap"]);
    }),
  );

  it.effect("lists a forum's posts and not the forum, for as long as they are active", () =>
    Effect.gen(function* () {
      const { world, dispatch, heard, list } = yield* connected();
      const forum = world.addForum();
      dispatch("CHANNEL_CREATE", forum);
      const posts = [1, 2, 3].map(() => world.addThread(forum.id, false));
      for (const post of posts) dispatch("THREAD_CREATE", post);
      dispatch("THREAD_UPDATE", { ...posts[0], thread_metadata: { archived: true } });
      dispatch("THREAD_DELETE", posts[1]);
      yield* heard;
      expect(yield* list(forum.id)).toEqual([posts[2].id]);
    }),
  );

  it.effect("sorts IDs as numbers", () =>
    Effect.gen(function* () {
      const { fake, history } = yield* connected();
      const message = (id) => ({ id, channel_id: IDS.dm, type: 0, content: "", author: { id: IDS.owner } });
      const ids = ["999999999999999999", "1000000000000000000", "1000000000000000001"];
      fake.answers.push(Effect.succeed(ids.toReversed().map(message)));
      expect((yield* history.read(DM, { at: 0 })).messages.map(({ id }) => id)).toEqual(ids);
    }),
  );

  it.effect("keeps a gap open while a thread's parent cannot be found", () =>
    Effect.gen(function* () {
      const { fake, world, say, told, list, room } = yield* connected();
      const thread = world.addThread(room, true);
      fake.answers.push(outage, outage, Effect.succeed(thread));
      say("held", thread.id);
      expect(yield* Queue.take(told)).toBe("gap");
      expect((yield* Effect.flip(list(room))).permanent).toBe(false);
      expect(yield* list(room)).toEqual([room, thread.id]);
    }),
  );

  it.effect("leaves a flood in such a thread to catch-up", () =>
    Effect.gen(function* () {
      const { fake, world, say, heard, room } = yield* connected();
      const thread = world.addThread(room, true);
      fake.answers.push(Effect.delay(Effect.succeed(thread), "1 second"));
      for (let n = 0; n < 300; n++) say("flood", thread.id);
      expect(yield* heard).toEqual(["gap"]);
      yield* TestClock.adjust("1 second");
      expect(yield* heard).toHaveLength(100);
    }),
  );
});
