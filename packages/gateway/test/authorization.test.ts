import { describe, expect, it } from "@effect/vitest";
import { Deferred, Effect } from "effect";
import { transportError } from "../src/testing/fake-platform.ts";
import { longAnswer, makeWorld, MINUTE, partsOf } from "./support/world.ts";

describe("on arrival", () => {
  it.effect.each([
    ["the sender is not the owner", {}, { senderId: "stranger" }],
    ["no owner is set", { ownerId: "" }, { senderId: "" }],
    ["direct messages are not allowed", { allowDirectMessages: false }, {}],
    ["the channel is not allowed", {}, { channelId: "lobby" }],
    ["the channel is not allowed", {}, { channelId: "thread", parentChannelId: "lobby" }],
  ])("a message is ignored when %s", ([reason, config, fields]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ config });
      yield* world.say("private words", fields);
      expect(world.bots.submissions).toEqual([]);
      expect(world.platform.attempts).toEqual([]);
      expect(yield* world.gateway.ignored).toMatchObject([{ reason }]);
      expect((yield* world.dump) + world.logs.join("")).not.toContain("private words");
    }),
  );

  it.effect("a thread of an allowed channel is answered in the thread", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const question = yield* world.say("hi", { channelId: "thread", parentChannelId: "room" });
      expect(world.platform.sent).toMatchObject([
        { channelId: "thread", replyTo: question.id, text: "ada heard: hi" },
      ]);
      expect(world.bots.submissions).toMatchObject([
        { author: "owner", destination: { adapterId: "fake", channelId: "thread" } },
      ]);
    }),
  );

  it.effect(
    "a flood of strangers keeps the list small, the owner's entry in it, and the disk untouched",
    () =>
      Effect.gen(function* () {
        const world = yield* makeWorld({ filename: ":memory:" });
        yield* world.say("hi", { channelId: "lobby" });
        const changes = world.sql`SELECT total_changes() AS count`;
        const before = yield* changes;
        for (let n = 0; n < 500; n++) yield* world.say("spam", { senderId: `stranger ${n}` });
        const ignored = yield* world.gateway.ignored;
        expect(ignored).toHaveLength(26);
        expect(ignored).toContainEqual(expect.objectContaining({ senderId: "owner", channelId: "lobby" }));
        expect(yield* changes).toEqual(before);
      }),
  );

  it.effect("a channel that needs a mention takes a mention, a known handle or a reply to a bot", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({
        bots: ["ada", "bob"],
        config: { channels: { room: { requireMention: true, defaultBotId: "bob" } } },
      });
      const room = { channelId: "room" };
      yield* world.say("chatter", room);
      yield* world.say("chatter", { channelId: "thread", parentChannelId: "room" });
      yield* world.say("@alice chatter", room);
      yield* world.say("> chatter", { ...room, routingText: "", addressed: false });
      const question = yield* world.say("<app> one", { ...room, routingText: " one" });
      yield* world.say("chatter", { ...room, replyTo: question.id });
      yield* world.say("@ada two", room);
      yield* world.say("three", { ...room, replyTo: world.platform.sent[1].id });
      expect(world.bots.submissions.map(({ botId, text }) => [botId, text])).toEqual([
        ["bob", "<app> one"],
        ["ada", "@ada two"],
        ["ada", "three"],
      ]);
      expect(world.platform.sent).toHaveLength(3);
      expect(yield* world.dump).not.toContain("chatter");
    }),
  );
});

describe("afterwards", () => {
  it.effect.each([[{ ownerId: "heir" }], [{ allowedChannelIds: ["hall"] }]])(
    "%j cancels the running turn and drops the waiting one",
    ([changes]) =>
      Effect.gen(function* () {
        const world = yield* makeWorld();
        const answer = yield* Deferred.make();
        world.bots.reply = () => Deferred.await(answer);
        const thread = { channelId: "thread", parentChannelId: "room" };
        yield* world.say("first", thread);
        yield* world.say("second", thread);
        yield* world.configure(changes);
        yield* Deferred.succeed(answer, "late");
        yield* world.pass(MINUTE);
        expect(world.bots.submissions).toHaveLength(1);
        expect(world.bots.cancelled).toContain(world.bots.submissions[0].requestId);
        expect(world.platform.attempts).toEqual([]);
        expect(yield* world.receipts).toMatchObject([{ state: "refused" }, { state: "refused" }]);
      }),
  );

  it.effect("a permission withdrawn while the gateway was down stops the remaining parts", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => longAnswer(3);
      world.platform.onSend = (message, accept) =>
        message.replyTo ? accept : Effect.fail(transportError({ status: 503 }));
      yield* world.say("hi");
      yield* world.kill;
      world.platform.onSend = undefined;
      yield* world.configure({ allowDirectMessages: false });
      yield* world.start;
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(partsOf(1));
      expect(yield* world.receipts).toMatchObject([{ state: "refused" }]);
    }),
  );

  it.effect("disabling the adapter only pauses its receipts", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = ({ text }) => Effect.delay(Effect.succeed(text), 100);
      yield* world.say("first");
      yield* world.say("second");
      yield* world.configure({ enabled: false });
      yield* world.pass(10 * MINUTE);
      expect(world.bots.submissions).toHaveLength(1);
      expect(world.platform.attempts).toEqual([]);
      yield* world.configure({ enabled: true });
      yield* world.pass(100);
      expect(world.platform.texts()).toEqual(["first", "second"]);
    }),
  );
});
