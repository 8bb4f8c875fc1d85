import { describe, expect, it } from "@effect/vitest";
import { Effect, Latch } from "effect";
import { BotsError } from "../src/bots.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, makeWorld, MINUTE, SECOND, START } from "./support/world.ts";

const lively = (options) =>
  makeWorld({ rich: true, history: true, platform: new FakePlatform("fake", 200), ...options });
const times = (world, name) =>
  world.platform.calls.filter((call) => call.name === name).map((call) => call.at - START);

/** Writes a word every 100 ms. */
const writing = (world, millis, end = Effect.succeed("the answer")) => {
  world.bots.reply = Effect.fnUntraced(function* ({ requestId }) {
    for (let elapsed = 0; elapsed < millis; elapsed += 100) {
      world.bots.progress.set(requestId, { text: `draft ${elapsed}`, activity: "run *tests*\nnow" });
      yield* Effect.sleep(Math.min(100, millis - elapsed));
    }
    return yield* end;
  });
};

describe("typing", () => {
  it.effect.each([
    [499, []],
    [501, [500]],
    [20_000, [500, 8500, 16_500]],
  ])("in a turn of %i ms shows at %j", ([millis, expected]) =>
    Effect.gen(function* () {
      const world = yield* lively();
      world.bots.reply = () => Effect.delay(Effect.succeed("done"), millis);
      yield* world.say("hi");
      yield* world.pass(MINUTE);
      expect(world.platform.calls.map((call) => call.at - START)).toEqual(expected);
      expect(world.platform.attempts).toHaveLength(1);
    }),
  );

  it.effect.each([
    ["an answer", Effect.succeed("done")],
    ["an empty answer", Effect.succeed("")],
    ["an error", Effect.fail(new BotsError({ reason: "failed", message: "" }))],
    ["a cancel", Effect.never],
  ])("ends with %s, as the preview does, and a call that hangs delays nothing", ([name, end]) =>
    Effect.gen(function* () {
      const world = yield* lively();
      world.platform.onCall = (call) =>
        call.name === "typing" ? Effect.uninterruptible(Effect.sleep(9000)) : Effect.void;
      writing(world, 5 * SECOND, end);
      yield* world.say("hi");
      yield* world.pass(5 * SECOND);
      if (name === "a cancel") yield* world.say("/stop");
      expect(world.platform.sent).toMatchObject([{ at: START + 5 * SECOND }]);
      yield* world.pass(HOUR);
      expect(times(world, "typing")).toEqual([500]);
      expect(yield* world.store.previews("fake")).toEqual([]);
    }),
  );
});

describe("a preview", () => {
  it.effect("appears silently after two seconds, changes once a second, and gives way to a new message", () =>
    Effect.gen(function* () {
      const world = yield* lively();
      writing(world, 5500);
      const question = yield* world.say("hi");
      yield* world.pass(1999);
      expect(world.platform.sent).toEqual([]);
      yield* world.pass(1);
      expect(world.platform.sent).toMatchObject([
        { silent: true, text: "draft 1900\n⏳ *run \\*tests\\* now*" },
      ]);
      yield* world.pass(MINUTE);
      expect(times(world, "edit")).toEqual([3000, 4000, 5000]);
      expect(world.platform.sent).toMatchObject([{ text: "the answer", replyTo: question.id }]);
      expect(world.platform.sent[0].silent).toBeUndefined();
    }),
  );

  it.effect("of a long answer fits one message, and is not edited while nothing changes", () =>
    Effect.gen(function* () {
      const world = yield* lively();
      world.bots.reply = ({ requestId }) => {
        world.bots.progress.set(requestId, { text: `${"word ".repeat(9000)}newest` });
        return Effect.never;
      };
      yield* world.say("hi");
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual([expect.stringMatching(/^.{0,190}newest\n⏳$/)]);
      expect(times(world, "edit")).toEqual([]);
    }),
  );

  it.effect.each([
    ["after its ID was stored", (_, accept) => accept],
    ["before its ID was stored", (world, accept) => Effect.tap(accept, Effect.sync(world.die))],
  ])("is gone after a crash %s, and is not taken for the answer", ([, onSend]) =>
    Effect.gen(function* () {
      const world = yield* lively();
      writing(world, 10 * SECOND);
      world.platform.onSend = (_, accept) => onSend(world, accept);
      yield* world.say("hi");
      yield* world.pass(3 * SECOND);
      expect(world.platform.sent).toHaveLength(1);
      world.platform.onSend = undefined;
      world.bots.reply = () => Effect.succeed("draft 1900");
      yield* world.restart;
      expect(world.platform.texts()).toEqual(["draft 1900"]);
    }),
  );

  it.effect.each([
    [{ status: 403, permanent: true }],
    [{ status: 500 }],
    [{ status: 429, retryAfterMs: HOUR, rateLimit: { scope: "channel" } }],
  ])("that meets %j neither fails nor delays the answer", ([error]) =>
    Effect.gen(function* () {
      const world = yield* lively();
      writing(world, 20 * SECOND);
      world.platform.onSend = (message, accept) =>
        message.silent ? Effect.fail(transportError(error)) : accept;
      yield* world.say("hi");
      yield* world.pass(20 * SECOND);
      expect(world.platform.texts()).toEqual(["the answer"]);
      expect(world.platform.attempts).toHaveLength(2);
      expect(yield* world.receipts).toMatchObject([{ failures: 0 }]);
    }),
  );

  it.effect(
    "stays away while an answer waits for its channel, and many together make ten requests a second",
    () =>
      Effect.gen(function* () {
        const world = yield* lively();
        world.platform.onSend = (message, accept) =>
          message.channelId === "dm" ? Effect.fail(transportError({ status: 503 })) : accept;
        yield* world.say("stuck");
        writing(world, 4500);
        yield* world.say("next");
        for (let n = 0; n < 30; n++)
          yield* world.say("hi", { channelId: `thread ${n}`, parentChannelId: "room" });
        yield* world.pass(4400);
        const extras = [
          ...world.platform.calls,
          ...world.platform.attempts.filter((attempt) => attempt.silent),
        ];
        expect(extras.filter((call) => call.channelId === "dm")).toEqual([]);
        expect(extras.length).toBeGreaterThan(20);
        expect(extras.length).toBeLessThanOrEqual(40);
      }),
  );

  it.effect("and typing stay away while ten answers go out a second, and come back after that", () =>
    Effect.gen(function* () {
      const world = yield* lively();
      const slow = ({ requestId }) =>
        Effect.andThen(
          Effect.sync(() => world.bots.progress.set(requestId, { text: "draft" })),
          Effect.never,
        );
      const answerQuickly = Effect.fnUntraced(function* (count) {
        world.bots.reply = () => Effect.succeed("done");
        for (let n = 0; n < count; n++) {
          yield* world.say("quick", { channelId: "room" });
          yield* world.pass(80);
        }
      });
      const previews = () => world.platform.sent.filter(({ silent }) => silent);
      yield* answerQuickly(10);
      world.bots.reply = slow;
      yield* world.say("slow");
      yield* answerQuickly(50);
      expect([times(world, "typing"), previews()]).toEqual([[], []]);
      yield* world.pass(2 * SECOND);
      expect(times(world, "typing")).toHaveLength(1);
      expect(previews()).toHaveLength(1);
    }),
  );

  it.effect("shows and changes each second in each of five turns at once", () =>
    Effect.gen(function* () {
      const world = yield* lively();
      writing(world, 5500);
      for (let n = 0; n < 5; n++)
        yield* world.say("hi", { channelId: `thread ${n}`, parentChannelId: "room" });
      yield* world.pass(MINUTE);
      expect(times(world, "typing")).toEqual(Array(5).fill(500));
      expect(times(world, "edit")).toEqual([3000, 4000, 5000].flatMap((at) => Array(5).fill(at)));
    }),
  );

  it.effect("is not edited or deleted, and no typing shows, until the account's claim is confirmed", () =>
    Effect.gen(function* () {
      const claim = Latch.makeUnsafe(true);
      const world = yield* lively({ confirmClaim: claim.await });
      writing(world, 10 * SECOND);
      yield* world.say("hi");
      yield* world.pass(2500);
      const before = [...world.platform.calls];
      yield* claim.close;
      yield* world.pass(20 * SECOND);
      expect(world.platform.calls).toEqual(before);
      expect(world.platform.sent).toMatchObject([{ silent: true }]);
      yield* claim.open;
      yield* world.settle;
      expect(world.platform.texts()).toEqual(["the answer"]);
    }),
  );

  it.effect.each([[{ rich: false }], [{ config: { liveAnswers: false } }]])(
    "is absent under %j, but a wait is still told",
    ([options]) =>
      Effect.gen(function* () {
        const world = yield* lively(options);
        world.bots.reply = ({ requestId }) => {
          world.bots.progress.set(requestId, {
            text: "",
            activity: "Waiting for the folder",
            isWaiting: true,
          });
          return Effect.delay(Effect.succeed("done"), MINUTE);
        };
        yield* world.say("hi");
        yield* world.pass(MINUTE);
        expect(world.platform.calls).toEqual([]);
        expect(world.platform.texts()).toEqual(["⏳ Waiting for the folder", "done"]);
      }),
  );
});
