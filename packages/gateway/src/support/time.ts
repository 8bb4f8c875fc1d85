/** Waits and deadlines that neither a change of the clock nor a machine that sleeps can upset. */
import { type Clock, Duration, Effect } from "effect";

/** Milliseconds since some start. Unlike the time of day, they never jump when the clock is set. */
export const elapsed = (clock: Clock.Clock): number =>
  Number(clock.monotonicTimeNanosUnsafe() / 1000n) / 1000;

/** Gives the milliseconds since it was started. They include a machine's sleep, and setting the clock back takes none away. */
export const stopwatch = (clock: Clock.Clock): (() => number) => {
  const [timeOfDay, ticks] = [clock.currentTimeMillisUnsafe(), elapsed(clock)];
  return () => Math.max(clock.currentTimeMillisUnsafe() - timeOfDay, elapsed(clock) - ticks);
};

/** Ends once `millis` have passed with no progress. `progressAt` gives the `elapsed` time of the latest. */
export const awaitStall = (
  clock: Clock.Clock,
  millis: number,
  progressAt: () => number,
): Effect.Effect<void> => {
  const waitFor = (left: number): Effect.Effect<void> =>
    left > 0
      ? Effect.andThen(clock.sleep(Duration.millis(left)), () =>
          waitFor(Math.ceil(progressAt() + millis - elapsed(clock))),
        )
      : Effect.void;
  return waitFor(millis);
};

const SLICES = 10;

/**
 * Sleeps for that many milliseconds of a running process. When a machine wakes, every timer that is overdue fires
 * at once. So this sleeps in slices, and a pause of any length uses up only one of them.
 */
export const sleepAwake = (millis: number): Effect.Effect<void> => {
  const slice = Math.ceil(millis / SLICES);
  const sleep = (left: number): Effect.Effect<void> =>
    left <= slice ? Effect.sleep(left) : Effect.andThen(Effect.sleep(slice), () => sleep(left - slice));
  return sleep(millis);
};

/** A time limit that a machine's sleep does not use up. */
export const timeoutAwake =
  <B, E2>(millis: number, orElse: () => Effect.Effect<B, E2>) =>
  <A, E, R>(effect: Effect.Effect<A, E, R>): Effect.Effect<A | B, E | E2, R> =>
    Effect.flatten(
      Effect.raceFirst(
        Effect.map(effect, (value): Effect.Effect<A | B, E2> => Effect.succeed(value)),
        Effect.map(sleepAwake(millis), orElse),
      ),
    );
