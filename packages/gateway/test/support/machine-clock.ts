import { Duration, Effect, Latch } from "effect";

/** The clock of the machine that a gateway runs on. The test's clock is the true time, as the platform has it. */
export const machineClock = (real, adjust) => {
  const awake = Latch.makeUnsafe(true);
  let [offset, skipped] = [0, 0];
  const ticks = () => Number(real.monotonicTimeNanosUnsafe() / 1_000_000n) - skipped;
  const now = () => real.currentTimeMillisUnsafe() + offset;
  const sleepUntil = (end) =>
    real.sleep(Duration.millis(end - ticks())).pipe(
      Effect.andThen(awake.await),
      Effect.andThen(() => (ticks() < end ? sleepUntil(end) : Effect.void)),
    );
  return {
    clock: {
      ...real,
      currentTimeMillisUnsafe: now,
      currentTimeMillis: Effect.sync(now),
      monotonicTimeNanosUnsafe: () => BigInt(ticks()) * 1_000_000n,
      sleep: (duration) => Effect.suspend(() => sleepUntil(ticks() + Duration.toMillis(duration))),
    },
    step: (millis) => void (offset += millis),
    /** Linux stops its timers while it sleeps. Elsewhere, all that are overdue fire on waking. */
    sleep: Effect.fnUntraced(function* (millis, { stopsTimers }) {
      yield* awake.close;
      yield* adjust(millis);
      if (stopsTimers) skipped += millis;
      yield* awake.open;
    }),
  };
};
