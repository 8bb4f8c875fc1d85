import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect, Metric } from "effect";
import { transportError } from "../src/testing/fake-platform.ts";
import * as Outbox from "../src/triggers/outbox.ts";
import { makeWorld, MINUTE, SECOND } from "./support/world.ts";

const causes = (world) => Effect.flatMap(world.receipts, Effect.forEach(world.gateway.waitingFor));
const failingSends = (world, fields) => (world.platform.onSend = () => Effect.fail(transportError(fields)));

describe("a receipt says that it waits for", () => {
  it.effect("its turn, and for nothing once it runs or has ended", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => Effect.delay(Effect.succeed("done"), MINUTE);
      for (const text of ["a", "b", "c"]) yield* world.say(text);
      expect(yield* causes(world)).toEqual([null, "turn", "turn"]);
      yield* world.pass(MINUTE);
      expect(yield* causes(world)).toEqual([null, null, "turn"]);
      yield* world.say("/stop");
      expect(yield* causes(world)).toEqual(Array(4).fill(null));
    }),
  );

  it.effect("the folder", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => Effect.never;
      yield* world.say("a");
      const [{ requestId }] = world.bots.submissions;
      world.bots.progress.set(requestId, { text: "", isWaiting: true });
      yield* world.pass(SECOND);
      expect(yield* causes(world)).toEqual(["folder"]);
      world.bots.progress.set(requestId, { text: "So" });
      expect(yield* causes(world)).toEqual([null]);
    }),
  );

  it.effect("history", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true, traits: { ada: { hasSideEffects: true } } });
      world.platform.onRead = () => Effect.sleep(10 * SECOND);
      yield* world.platform.host.onGap;
      yield* world.say("a");
      expect(yield* causes(world)).toEqual(["history"]);
      yield* world.pass(MINUTE);
      expect(yield* causes(world)).toEqual([null]);
    }),
  );

  it.effect("a download", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ rich: true, traits: { ada: { accepts: ["text"] } } });
      world.platform.onCall = () => Effect.never;
      yield* world.say("a", { files: [{ name: "a.txt", ref: "a", size: 1 }] });
      expect(yield* causes(world)).toEqual(["download"]);
    }),
  );

  it.effect("an approval", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ rich: true });
      world.bots.reply = (_, owner) =>
        Effect.andThen(owner.approve({ title: "ls", detail: "ls" }), Effect.never);
      yield* world.say("a");
      expect(yield* causes(world)).toEqual(["approval"]);
      yield* world.pass(31 * MINUTE);
      expect(yield* causes(world)).toEqual([null]);
    }),
  );

  it.effect("a connection", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ start: false });
      world.platform.onConnect = () => Effect.fail(transportError({ status: 503 }));
      yield* world.start;
      yield* world.command(Outbox.send({ adapter: world.platform.adapter, text: "a", channelId: "room" }));
      expect(yield* causes(world)).toEqual(["connection"]);
    }),
  );

  it.effect("a cooldown", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      failingSends(world, { status: 429, retryAfterMs: MINUTE, rateLimit: { scope: "adapter" } });
      yield* world.say("a");
      yield* world.say("b", { channelId: "room" });
      expect(yield* causes(world)).toEqual(["cooldown", "cooldown"]);
    }),
  );

  it.effect("a retry", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      failingSends(world, { status: 503 });
      yield* world.say("a");
      yield* world.say("b");
      expect(yield* causes(world)).toEqual(["retry", "turn"]);
    }),
  );
});

describe("a queued receipt", () => {
  it.effect.each([
    ["a turn", (world) => (world.bots.reply = () => Effect.never)],
    ["a send", (world) => (world.platform.onSend = () => Effect.never)],
  ])("behind %s has no fiber and no timer", ([, block]) =>
    Effect.gen(function* () {
      const alive = { fibers: 0, timers: 0 };
      const clock = yield* Clock.Clock;
      const sleep = (duration) =>
        Effect.acquireUseRelease(
          Effect.sync(() => alive.timers++),
          () => clock.sleep(duration),
          () => Effect.sync(() => alive.timers--),
        );
      const world = yield* makeWorld({ start: false }).pipe(
        Effect.provideService(Clock.Clock, { ...clock, sleep }),
      );
      yield* Effect.provideService(world.start, Metric.FiberRuntimeMetrics, {
        recordFiberStart: () => alive.fibers++,
        recordFiberEnd: () => alive.fibers--,
      });
      block(world);
      const before = { ...alive };
      yield* world.say("first");
      yield* world.say("second");
      const withTwo = { ...alive };
      expect(withTwo.fibers).toBeGreaterThan(before.fibers);
      expect(withTwo.timers).toBeGreaterThan(before.timers);
      for (let count = 0; count < 50; count++) yield* world.say("more");
      expect(alive).toEqual(withTwo);
    }),
  );

  it.effect("is not read again when another is added", () =>
    Effect.gen(function* () {
      const read = [];
      const tamper = (store) => ({
        ...store,
        pending: (...args) =>
          Effect.tap(store.pending(...args), ({ receipts }) =>
            Effect.sync(() => read.push(...receipts.map(({ id }) => id))),
          ),
      });
      const world = yield* makeWorld({ tamper });
      world.platform.onSend = () => Effect.never;
      for (const text of ["a", "b", "c"]) {
        yield* world.say(text);
        yield* world.command(Outbox.send({ adapter: world.platform.adapter, text, channelId: "room" }));
      }
      expect(read).toEqual([2, 4, 6]);
    }),
  );
});
