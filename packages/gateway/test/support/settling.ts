/** Lets a test wait until the gateway has nothing left to do, and pass time without running ahead of it. */
import { Effect } from "effect";
import { TestClock } from "effect/testing";

/** Counts the tasks that fibers have queued. */
export const countingScheduler = (parent) => {
  let queued = 0;
  return {
    hasTasks: () => queued > 0,
    executionMode: parent.executionMode,
    shouldYield: (fiber) => parent.shouldYield(fiber),
    makeDispatcher() {
      const dispatcher = parent.makeDispatcher();
      return {
        flush: () => dispatcher.flush(),
        scheduleTask(task, priority) {
          queued++;
          dispatcher.scheduleTask(() => {
            queued--;
            task();
          }, priority);
        },
      };
    },
  };
};

export const settleOn = (scheduler, isSqlInFlight) =>
  Effect.gen(function* () {
    do yield* Effect.yieldNow;
    while ((yield* isSqlInFlight) || scheduler.hasTasks());
  });

/**
 * `TestClock.adjust` takes a fiber that waits for the server for one that has nothing to do, so a query would seem
 * to take hours. This stops at each timer, until all that it has set off is done.
 */
export const adjustInSteps = (settle) => (millis) =>
  TestClock.testClockWith(
    Effect.fnUntraced(function* (clock) {
      const end = clock.currentTimeMillisUnsafe() + millis;
      do {
        yield* settle;
        yield* clock.setTime(Math.min(end, clock.stateUnsafe().sleeps[0]?.[0] ?? end));
      } while (clock.currentTimeMillisUnsafe() < end);
      yield* settle;
    }),
  );
