import { Failure } from "@crumble/discord/client";
import { makePacer } from "@crumble/discord/pacer";
import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect, Fiber, Random } from "effect";
import { TestClock } from "effect/testing";

const LIMIT = 50;
const IDLE_MS = 30_000;

/** Each gets the times at which requests were counted, and gives how many of them it would refuse. */
const refusals = {
  sliding: (times) => times.filter((at, n) => at - times[n - LIMIT] < 1000).length,
  fixed: (times) => {
    let [endsAt, used] = [-Infinity, 0];
    return times.filter((at) => {
      if (at >= endsAt) [endsAt, used] = [at + 1000, 0];
      return ++used > LIMIT;
    }).length;
  },
};

const expectNoRefusal = (times) => expect([refusals.sliding(times), refusals.fixed(times)]).toEqual([0, 0]);

/** The first window costs no wait, so it is left out. */
const rateOf = (times) => (1000 * (times.length - LIMIT)) / (times.at(-1) - times[0]);

/**
 * A pacer before a link. `oneWay` gives the delay at a time, which then varies by up to `jitter` either way. A new
 * connection costs two round trips, and an idle one closes. With `enforces`, a full sliding window gives a 429.
 */
const overLink = Effect.fnUntraced(function* (oneWay, jitter, enforces = false) {
  const clock = yield* Clock.Clock;
  const now = () => clock.currentTimeMillisUnsafe();
  const pace = yield* makePacer(LIMIT);
  const delay = Effect.map(Random.nextBetween(-jitter, jitter), (off) => Math.round(oneWay(now()) + off));
  const travel = Effect.flatMap(delay, Effect.sleep);
  const [counted, refused] = [[], []];
  let idleSince = [];

  const request = Effect.gen(function* () {
    idleSince = idleSince.filter((since) => now() - since < IDLE_MS);
    if (idleSince.pop() === undefined) yield* Effect.sleep(4 * (yield* delay));
    yield* travel;
    const isRefused = enforces && now() - counted.at(-LIMIT) < 1000;
    (isRefused ? refused : counted).push(now());
    yield* travel;
    idleSince.push(now());
    if (isRefused) return yield* Effect.fail(Failure.Limited({ waitMs: 1, global: true, foreseen: false }));
  });

  /** Gives the times at which they were counted. */
  const burst = Effect.fnUntraced(function* (size) {
    const first = counted.length;
    const all = Effect.forEach(Array(size).keys(), () => Effect.ignore(pace(request)), { concurrency: 100 });
    const fiber = yield* Effect.forkChild(all, { startImmediately: true });
    while (!fiber.pollUnsafe()) yield* TestClock.adjust(1000);
    yield* Fiber.join(fiber);
    return counted.slice(first);
  });
  return { burst, counted, refused };
});

describe.each([1, 2, 3])("with seed %i", (seed) => {
  const test = (name, body) => it.effect(name, () => Random.withSeed(Effect.gen(body), seed));

  for (const [roundTrip, jitter] of [
    [100, 0],
    [100, 10],
    [200, 1],
    [200, 10],
  ])
    test(`uses 95% of the limit from a cold start, at ${roundTrip} ms and ${jitter} of jitter`, function* () {
      const times = yield* (yield* overLink(() => roundTrip / 2, jitter)).burst(1000);
      expectNoRefusal(times);
      expect(rateOf(times)).toBeGreaterThanOrEqual(47.5);
    });

  test("earns no 429 when the jitter is as large as the delay", function* () {
    expectNoRefusal(yield* (yield* overLink(() => 100, 100)).burst(1000));
  });

  for (const [pause, later] of [
    [5000, 100],
    [IDLE_MS, 100],
    [IDLE_MS, 40],
  ])
    test(`earns no 429 after ${pause} ms idle, when a way of 100 ms then takes ${later}`, function* () {
      let oneWay = 100;
      const link = yield* overLink(() => oneWay, 2);
      yield* link.burst(200);
      yield* TestClock.adjust(pause);
      oneWay = later;
      yield* link.burst(200);
      expectNoRefusal(link.counted);
    });

  for (const [name, oneWay] of [
    ["grows quicker bit by bit", (at) => Math.max(20, 150 - at / 100)],
    ["is congested for a while", (at) => (at > 4000 && at < 12_000 ? 250 : 50)],
  ])
    test(`earns no 429 on a link that ${name}`, function* () {
      expectNoRefusal(yield* (yield* overLink(oneWay, 2)).burst(750));
    });

  test("is caught out only once by a link that grows quicker by leaps", function* () {
    const link = yield* overLink((at) => (at < 6000 ? 200 : at < 12_000 ? 120 : 20), 2, true);
    yield* link.burst(900);
    expect(link.refused.length).toBeGreaterThan(0);
    expect(link.refused.at(-1) - link.refused[0]).toBeLessThan(1000);
  });
});

it.effect("gets its rate back on a link that has become slower for good", () =>
  Effect.gen(function* () {
    const times = yield* (yield* overLink((at) => (at < 3000 ? 20 : 100), 0)).burst(2000);
    expectNoRefusal(times);
    expect(rateOf(times.slice(-500))).toBeGreaterThanOrEqual(47.5);
  }),
);
