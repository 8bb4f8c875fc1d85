/** Removes what the gateway no longer has to remember, in batches small enough to go unnoticed. */
import { Clock, Effect, Schedule } from "effect";
import { RETENTION } from "../limits.ts";
import { cleanup } from "../support/schedules.ts";
import { Store } from "../store/store.ts";

const BATCH = 50;
/** Without it, every commit of a long cleanup would carry a batch. */
const BETWEEN_BATCHES = Schedule.spaced("20 millis");

const pass = Effect.gen(function* () {
  const store = yield* Store;
  const now = yield* Clock.currentTimeMillis;
  yield* Effect.repeat(store.prune(now - RETENTION, BATCH), {
    while: (removed) => removed === BATCH,
    schedule: BETWEEN_BATCHES,
  });
  yield* store.pruneCooldowns(now);
  yield* store.emptyLog;
});

/** Starts with a pass, or a server that is restarted often would never get one. */
export const run: Effect.Effect<unknown, never, Store> = pass.pipe(
  Effect.catch((error) => Effect.logWarning(`Cleanup will be tried again in an hour: ${error.message}`)),
  Effect.repeat(cleanup),
);
