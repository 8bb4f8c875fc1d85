/** Questions that are held back, and bots that misbehave meanwhile. */
import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, makeWorld, MINUTE, onAttempt, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const unreachable = () => Effect.fail(transportError());
const wide = (options) => makeWorld({ platform: new FakePlatform("fake", 2000), ...options });
const withAgent = (options) => wide({ history: true, traits: { ada: { hasSideEffects: true } }, ...options });
const asked = (world) => world.bots.submissions.map(({ text }) => text);
const confirmations = (world) => world.platform.sent.filter(({ buttons }) => buttons).map(({ text }) => text);
const explanations = (world) => world.platform.texts().filter((text) => text.startsWith("⏳"));

/** Restarts into a gap that cannot be read until `onRead` is cleared. */
const openGap = (world) => Effect.suspend(() => ((world.platform.onRead = unreachable), world.restart));

describe("a question that is held for history", () => {
  it.effect("is not explained once it has been stopped", () =>
    Effect.gen(function* () {
      const world = yield* withAgent();
      yield* Effect.all([openGap(world), world.say("deploy"), world.pass(6 * SECOND)]);
      yield* Effect.andThen(world.say("/stop"), world.pass(MINUTE));
      expect(world.platform.texts()).toEqual(["Stopped 1 turn."]);
    }),
  );

  it.effect.each([3, 12])("is explained, and confirmed when late, while others come every %i s", (seconds) =>
    Effect.gen(function* () {
      const world = yield* withAgent({ bots: ["ada", "bob"] });
      yield* Effect.andThen(openGap(world), world.say("deploy"));
      for (let passed = 0; passed < 12 * 60; passed += seconds)
        yield* Effect.andThen(world.pass(seconds * SECOND), world.say("@bob hello"));
      world.platform.onRead = undefined;
      yield* Effect.andThen(world.say("@bob hello"), world.pass(MINUTE));
      expect({
        hasRun: asked(world).includes("deploy"),
        confirmations: confirmations(world).length,
        explanations: explanations(world).length,
      }).toEqual({ hasRun: false, confirmations: 1, explanations: 1 });
    }),
  );
});

describe("a defect in the bots blocks no chat", () => {
  it.effect("when they are listed for a hold", () =>
    Effect.gen(function* () {
      const world = yield* wide({ history: true, start: false });
      const { list } = world.bots.service;
      let calls = 0;
      // The first call is intake's.
      world.bots.service.list = Effect.suspend(() => (++calls === 2 ? Effect.die("boom") : list));
      yield* Effect.andThen(openGap(world), world.say("first"));
      world.platform.onRead = undefined;
      yield* Effect.all([world.pass(HOUR), world.say("second"), world.pass(HOUR)]);
      expect(world.platform.texts()).toContain("ada heard: second");
    }),
  );

  it.effect("when a turn is cancelled", () =>
    Effect.gen(function* () {
      const world = yield* wide({ start: false });
      world.bots.service.cancel = () => {
        throw new Error("boom");
      };
      world.bots.reply = ({ text }) => (text === "first" ? Effect.never : Effect.succeed("done"));
      yield* Effect.all([world.start, world.say("first"), world.say("/stop")]);
      yield* Effect.andThen(world.say("second"), world.pass(HOUR));
      expect(asked(world)).toEqual(["first", "second"]);
    }),
  );

  it.effect("when the words of a lost message are looked up", () =>
    Effect.gen(function* () {
      const world = yield* wide({ start: false });
      world.bots.service.question = () => Effect.die("boom");
      onAttempt(world, 1, () => Effect.fail(transportError({ permanent: true })));
      yield* Effect.all([world.start, world.say("@nobody hello")]);
      yield* Effect.andThen(world.say("second"), world.pass(HOUR));
      expect(world.platform.texts()).toContain("ada heard: second");
    }),
  );
});

it.effect("a retraction that hangs holds up no other chat", () =>
  Effect.gen(function* () {
    const world = yield* wide({ start: false });
    world.bots.service.retract = () => Effect.never;
    yield* world.start;
    yield* world.platform.host.onDeleted({ ...room, messageId: "a stranger's message" });
    yield* Effect.andThen(world.say("hello"), world.pass(HOUR));
    expect(world.platform.texts()).toEqual(["ada heard: hello"]);
  }),
);
