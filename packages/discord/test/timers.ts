import { makeWatcher } from "@crumble/gateway/testing/loopback";
import { Clock, Duration, Effect } from "effect";
import { TestClock } from "effect/testing";

/** The test clock, with a record of the timers set on it, so that a test moves it only when the adapter waits. */
export const watchClock = Effect.map(Clock.Clock, (clock) => {
  const { changed, waitFor } = makeWatcher();
  const timers = [];
  const sleep = (duration) =>
    Effect.suspend(() => {
      const timer = { ms: Duration.toMillis(duration), isSet: true };
      timers.push(timer);
      // By then the test clock has the timer too.
      setImmediate(changed);
      return Effect.ensuring(
        clock.sleep(duration),
        Effect.sync(() => {
          timer.isSet = false;
          changed();
        }),
      );
    });
  const untilTimers = (probe) => Effect.promise(() => waitFor(probe));
  const timerSet = (ms) => untilTimers(() => timers.find((timer) => timer.isSet && timer.ms === ms));
  return {
    timers,
    untilTimers,
    timerSet,
    watched: Effect.provideService(Clock.Clock, { ...clock, sleep }),
    /** For each length in turn, waits until a timer of that length is set and lets it run out. */
    elapse: (...lengths) =>
      Effect.forEach(lengths, (ms) => Effect.andThen(timerSet(ms), TestClock.adjust(ms)), { discard: true }),
  };
});
