import { describe, expect, it } from "@effect/vitest";
import { Deferred, Effect } from "effect";
import { BotsError } from "../src/bots.ts";
import { StoreError } from "../src/store-error.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { DAY, HOUR, longAnswer, makeWorld, MINUTE, partsOf, SECOND } from "./support/world.ts";

const roomy = () => ({ platform: new FakePlatform("fake", 2000) });

describe("duplicates", () => {
  it.effect("an event that comes twice at once, again later and after a restart is answered once", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const message = yield* world.platform.write("hi");
      yield* Effect.all([world.replay(message), world.replay(message)], { concurrency: 2 });
      yield* world.replay(message);
      yield* world.restart;
      yield* world.replay(message);
      expect(world.bots.turns).toBe(1);
      expect(world.platform.attempts).toHaveLength(1);
    }),
  );

  it.effect("the same ID in another channel is another message", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      yield* world.say("one", { id: "7" });
      yield* world.say("two", { id: "7", channelId: "room" });
      expect(world.platform.texts()).toEqual(["ada heard: one", "ada heard: two"]);
    }),
  );

  it.effect("text is cleared at the end, and the rest goes in the first cleanup after 30 days", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      yield* world.pass(MINUTE);
      const messages = yield* Effect.forEach(Array(250), () => world.platform.write("private words"));
      yield* Effect.forEach(messages, world.replay, { concurrency: "unbounded" });
      expect(world.platform.sent).toHaveLength(250);
      expect((yield* world.dump) + world.logs.join("")).not.toContain("private words");
      yield* world.pass(30 * DAY + HOUR - MINUTE - 1);
      yield* world.replay(messages[0]);
      expect(yield* world.receipts).toHaveLength(250);
      yield* world.pass(1);
      expect(yield* world.receipts).toHaveLength(200);
      yield* world.pass(SECOND);
      expect(yield* world.receipts).toEqual([]);
      expect(yield* world.sql`SELECT * FROM sent_parts`).toEqual([]);
      expect(world.platform.sent).toHaveLength(250);
    }),
  );

  it.effect("onMessage fails when the receipt cannot be stored", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.storageFault = new StoreError({ reason: "full", message: "full" });
      expect(yield* Effect.flip(world.say("hi"))).toBe(world.storageFault);
      expect(world.bots.submissions).toEqual([]);
    }),
  );
});

describe("order", () => {
  it.effect("each answer goes to its own question, whichever finishes first", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const slow = yield* Deferred.make();
      world.bots.reply = ({ text }) =>
        text === "slow" ? Deferred.await(slow) : Effect.succeed(`re: ${text}`);
      const first = yield* world.say("slow");
      const second = yield* world.say("quick", { channelId: "room" });
      const other = { ...world.bots.submissions[0], requestId: "an automation", text: "unrelated" };
      yield* Effect.flatMap(world.bots.service.submit(other), world.bots.service.answer);
      yield* Deferred.succeed(slow, "re: slow");
      yield* world.settle;
      expect(world.platform.sent).toMatchObject([
        { channelId: "room", replyTo: second.id, text: "re: quick" },
        { channelId: "dm", replyTo: first.id, text: "re: slow" },
      ]);
    }),
  );

  it.effect("one bot answers in the order asked, and does not hold up another bot", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ bots: ["ada", "bob"] });
      world.bots.reply = ({ text }) => Effect.delay(Effect.succeed(text), text === "slow" ? MINUTE : 0);
      for (const text of ["slow", "quick", "@bob hi"]) yield* world.say(text);
      expect(world.platform.texts()).toEqual(["**bob**\n@bob hi"]);
      yield* world.pass(MINUTE);
      expect(world.platform.texts().slice(1)).toEqual(["**ada**\nslow", "**ada**\nquick"]);
    }),
  );

  it.effect("a burst keeps its order even when listing the bots takes uneven time", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ start: false });
      const { list } = world.bots.service;
      let calls = 0;
      world.bots.service.list = Effect.suspend(() => Effect.delay(list, ++calls % 3));
      yield* world.start;
      const texts = Array.from({ length: 30 }, (_, n) => `m${n}`);
      for (const text of texts) yield* Effect.forkChild(world.say(text), { startImmediately: true });
      yield* world.pass(SECOND);
      expect(world.bots.submissions.map((input) => input.text)).toEqual(texts);
    }),
  );

  it.effect("the parts of two answers do not mix, across retries and a restart", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ bots: ["ada", "bob"] });
      world.bots.reply = ({ botId }) => Effect.delay(longAnswer(2, botId), botId === "ada" ? 100 : 0);
      world.platform.onSend = (message, accept) =>
        message.text.startsWith("bob 2") ? Effect.fail(transportError({ status: 503 })) : accept;
      yield* world.say("hi");
      yield* world.say("@bob hi");
      yield* world.pass(SECOND);
      world.platform.onSend = undefined;
      yield* world.restart;
      yield* world.pass(5 * SECOND);
      expect(world.platform.texts().map((text) => text.split("\n").at(-1))).toEqual([
        ...partsOf(2, "bob"),
        ...partsOf(2, "ada"),
      ]);
    }),
  );

  it.effect("a hung channel and a dead adapter hold up nothing else", () =>
    Effect.gen(function* () {
      const dead = new FakePlatform("dead");
      dead.onConnect = () => Effect.never;
      const world = yield* makeWorld({ others: [dead] });
      world.platform.onSend = (message, accept) => (message.channelId === "room" ? Effect.never : accept);
      yield* world.say("stuck", { channelId: "room" });
      yield* world.say("hi");
      expect(world.platform.texts()).toEqual(["ada heard: hi"]);
    }),
  );
});

describe("notices", () => {
  it.effect.each([
    ["look", { hasAttachments: true }, /attachment/],
    ["x".repeat(32_001), {}, /over 32,000 characters/],
    [" ", {}, /without any text/],
  ])("input that cannot be used gets one and is not submitted (%#)", ([text, fields, expected]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld(roomy());
      const question = yield* world.say(text, fields);
      expect(world.platform.sent).toMatchObject([
        { replyTo: question.id, text: expect.stringMatching(expected) },
      ]);
      expect(world.bots.submissions).toEqual([]);
    }),
  );

  it.effect("32,000 characters are taken", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld(roomy());
      yield* world.say("x".repeat(32_000));
      expect(world.bots.submissions[0].text).toHaveLength(32_000);
    }),
  );

  it.effect.each([
    [Effect.succeed(" \n"), /without an answer/],
    [
      Effect.fail(new BotsError({ reason: "failed", message: "raw detail", advice: "Add credit." })),
      /Add credit\./,
    ],
    [Effect.die(new Error("raw detail")), /could not answer/],
  ])("a turn without an answer gets one, with no raw error in it (%#)", ([reply, expected]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld(roomy());
      world.bots.reply = () => reply;
      yield* world.say("hi");
      expect(world.platform.texts()).toEqual([expect.stringMatching(expected)]);
      expect(world.platform.texts()[0]).not.toContain("raw detail");
    }),
  );

  it.effect("bots that are unavailable for a while are asked again, without one", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () =>
        world.bots.turns < 4
          ? Effect.fail(new BotsError({ reason: "unavailable", message: "" }))
          : Effect.succeed("ok");
      yield* world.say("hi");
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(["ok"]);
    }),
  );
});

it.effect("a time with a fraction is stored", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    yield* world.say("hi", { sentAt: 1.5 });
    expect(world.platform.texts()).toEqual(["ada heard: hi"]);
  }),
);
