import { Failure } from "@crumble/discord/client";
import { makePacer } from "@crumble/discord/pacer";
import { makeLimits } from "@crumble/discord/testing/simulator/limits";
import { expect, it, vi } from "@effect/vitest";
import { Clock, Effect, Fiber } from "effect";
import { TestClock } from "effect/testing";

const start = Effect.forkChild({ startImmediately: true });
const limited = (waitMs, foreseen = true) => Failure.Limited({ waitMs, foreseen, global: false });

it.effect("reaches 95% of the global limit with no 429, under uneven delays", () =>
  Effect.gen(function* () {
    const clock = yield* Clock.Clock;
    const now = vi.spyOn(performance, "now").mockImplementation(() => clock.currentTimeMillisUnsafe());
    yield* Effect.addFinalizer(() => Effect.sync(() => now.mockRestore()));
    const pace = yield* makePacer(50);
    const limits = makeLimits();
    const statuses = [];
    const arrive = Effect.sync(() => statuses.push(limits({}, () => ({ status: 200 })).status));
    const request = (n) => pace(Effect.delay(arrive, (n * 7) % 40));
    yield* start(Effect.forEach(Array(2000).keys(), request, { concurrency: 100 }));
    yield* TestClock.adjust("20 seconds");
    expect(new Set(statuses)).toEqual(new Set([200]));
    expect(statuses.length).toBeGreaterThanOrEqual(950);
  }),
);

it.effect("waits out an empty bucket for up to 6 seconds, and hands back anything else", () =>
  Effect.gen(function* () {
    const pace = yield* makePacer(1);
    const once = (failure) => {
      const outcomes = [Effect.fail(failure), Effect.succeed("sent")];
      return pace(Effect.suspend(() => outcomes.shift()));
    };
    const short = yield* start(once(limited(6000)));
    expect(yield* Effect.flip(once(limited(6001)))).toEqual(limited(6001));
    expect(yield* Effect.flip(once(limited(10, false)))).toEqual(limited(10, false));
    yield* TestClock.adjust(5999);
    expect(short.pollUnsafe()).toBeUndefined();
    yield* TestClock.adjust(1);
    expect(yield* Fiber.join(short)).toBe("sent");
  }),
);

it.effect("refuses at once when the line is too long, and not once it has emptied", () =>
  Effect.gen(function* () {
    const pace = yield* makePacer(1);
    const fibers = yield* Effect.forEach(Array(7).keys(), () => start(pace(Effect.void)));
    expect(yield* Effect.flip(pace(Effect.void))).toMatchObject({ global: true, foreseen: true });
    yield* Fiber.interruptAll(fibers);
    const next = yield* start(pace(Effect.succeed("sent")));
    yield* TestClock.adjust("2 seconds");
    expect(yield* Fiber.join(next)).toBe("sent");
  }),
);

it.effect("is not held up by a request that hangs", () =>
  Effect.gen(function* () {
    const pace = yield* makePacer(1);
    yield* start(pace(Effect.never));
    const next = yield* start(pace(Effect.succeed("sent")));
    yield* TestClock.adjust("2 seconds");
    expect(yield* Fiber.join(next)).toBe("sent");
  }),
);

it.effect("lets every waiting request go before one in the background", () =>
  Effect.gen(function* () {
    const pace = yield* makePacer(1);
    const order = [];
    for (const name of ["first", "edit", "second", "third"])
      yield* start(
        pace(
          Effect.sync(() => order.push(name)),
          name === "edit",
        ),
      );
    yield* TestClock.adjust("10 seconds");
    expect(order).toEqual(["first", "second", "third", "edit"]);
  }),
);
