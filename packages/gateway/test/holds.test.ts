/** Questions that are held back, and bots that misbehave meanwhile. */
import { describe, expect, it } from "@effect/vitest";
import { Deferred, Effect } from "effect";
import { BotsError } from "../src/bots.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, makeWorld, MINUTE, onAttempt, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const unreachable = () => Effect.fail(transportError());
const unavailable = Effect.fail(new BotsError({ reason: "unavailable", message: "Not ready." }));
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

/** Starts the gateway. Gives a function that has the nth listing of the bots from then on end in `fault`. */
const startWithFaultyList = Effect.fnUntraced(function* (world, fault) {
  const { list } = world.bots.service;
  let callsLeft = 0;
  world.bots.service.list = Effect.suspend(() => (--callsLeft === 0 ? fault : list));
  yield* world.start;
  return (nth) => void (callsLeft = nth);
});

describe.each([
  ["an error", unavailable],
  ["a defect", Effect.die("boom")],
])("%s when intake lists the bots", (_, fault) => {
  it.effect("does not keep a missed message from being answered", () =>
    Effect.gen(function* () {
      const world = yield* withAgent({ start: false });
      const failListing = yield* startWithFaultyList(world, fault);
      yield* Effect.all([world.kill, world.pass(SECOND), world.platform.write("missed")]);
      failListing(1);
      yield* Effect.all([world.start, world.pass(MINUTE), world.say("live"), world.pass(HOUR)]);
      expect(asked(world)).toEqual(["missed", "live"]);
    }),
  );

  it.effect("does not keep /stop from ending an agent's turn", () =>
    Effect.gen(function* () {
      const world = yield* withAgent({ start: false, history: false });
      const failListing = yield* startWithFaultyList(world, fault);
      world.bots.reply = () => Effect.never;
      yield* world.say("deploy");
      failListing(1);
      yield* Effect.andThen(Effect.exit(world.say("/stop")), world.pass(MINUTE));
      expect(world.bots.cancelled).toHaveLength(1);
    }),
  );
});

it.effect.each([0, 2])("an agent gets held messages in the order written, if listing %i fails", (nth) =>
  Effect.gen(function* () {
    const world = yield* withAgent({ start: false });
    const failListing = yield* startWithFaultyList(world, unavailable);
    yield* Effect.all([world.kill, world.pass(SECOND), world.platform.write("back up"), world.pass(SECOND)]);
    world.platform.onRead = unreachable;
    yield* world.start;
    // The first listing is intake's, and the second is the hold's.
    failListing(nth);
    yield* Effect.andThen(world.say("delete"), world.pass(20 * SECOND));
    world.platform.onRead = undefined;
    yield* world.pass(5 * MINUTE);
    expect(asked(world)).toEqual(["back up", "delete"]);
  }),
);

it.effect("a message that is queued while its chat cannot be read for an hour is confirmed", () =>
  Effect.gen(function* () {
    const [world, gate] = [yield* withAgent(), Deferred.makeUnsafe()];
    world.bots.reply = () => Effect.as(Deferred.await(gate), "done");
    yield* Effect.all([world.say("first"), world.say("second"), world.say("third"), world.pass(5 * SECOND)]);
    world.platform.onRead = unreachable;
    yield* Effect.andThen(Deferred.succeed(gate, undefined), world.pass(HOUR));
    world.platform.onRead = undefined;
    // The owner leaves the request about the second message unanswered.
    yield* world.pass(2 * HOUR);
    expect(world.platform.sent.filter(({ buttons }) => buttons).length).toBeGreaterThan(0);
    expect(asked(world)).toEqual(["first"]);
  }),
);

it.effect("a delay that has been explained is not written again and again", () =>
  Effect.gen(function* () {
    let writes = 0;
    const tamper = (store) => ({
      ...store,
      markDelayExplained: (id) => (writes++, store.markDelayExplained(id)),
    });
    const world = yield* withAgent({ tamper });
    world.platform.onRead = unreachable;
    yield* Effect.all([world.restart, world.say("deploy"), world.pass(HOUR)]);
    expect(writes).toBe(1);
  }),
);

it.effect("a /stop that shares its commit with the end of a hold keeps the question from its bot", () =>
  Effect.gen(function* () {
    let afterNextWrite = Effect.void;
    const world = yield* wide({
      history: true,
      tamper: (store) => ({
        ...store,
        atomically: (query) =>
          Effect.suspend(() => {
            const next = afterNextWrite;
            afterNextWrite = Effect.void;
            return Effect.map(Effect.all([store.atomically(query), next], { concurrency: 2 }), ([a]) => a);
          }),
      }),
    });
    world.platform.onRead = () => Effect.never;
    yield* Effect.andThen(world.restart, world.say("hello"));
    const stop = yield* world.platform.write("/stop");
    afterNextWrite = Effect.asVoid(
      Effect.forkDetach(world.platform.deliver(stop), { startImmediately: true }),
    );
    yield* world.pass(8 * SECOND);
    expect(world.platform.texts()).toEqual(["Stopped 1 turn."]);
    expect(asked(world)).toEqual([]);
  }),
);
