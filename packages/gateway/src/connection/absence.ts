/** For how long the gateway has been unable to hear the owner, because it was disconnected or its machine slept. */
import { Clock, Context, Effect, Layer } from "effect";
import { stopwatch } from "../support/time.ts";
import { Connection } from "./connection.ts";
import { Inbox } from "./inbox.ts";

const WATCH_INTERVAL = 30_000;

const make = Effect.gen(function* () {
  const [connection, inbox, clock] = yield* Effect.all([Connection, Inbox, Clock.Clock]);
  let slept = 0;
  let sinceWatchBegan: (() => number) | undefined;

  /** Nothing announces that a machine has slept. It shows only as a timer that is long overdue. */
  const checkForSleep = Effect.suspend(() => {
    const overdue = (sinceWatchBegan?.() ?? 0) - WATCH_INTERVAL;
    if (overdue < WATCH_INTERVAL) return Effect.void;
    slept += overdue;
    sinceWatchBegan = stopwatch(clock);
    return inbox.reportGap;
  });

  return {
    /** Milliseconds in all. */
    total: (): number => connection.downtime() + slept,
    checkForSleep,
    /** Watches for one interval. Repeat it while there is work, and not otherwise, so that an idle process stays idle. */
    watch: Effect.gen(function* () {
      sinceWatchBegan = stopwatch(clock);
      yield* Effect.delay(checkForSleep, WATCH_INTERVAL);
      sinceWatchBegan = undefined;
    }),
  };
});

export class Absence extends Context.Service<Absence>()("crumble/Absence", { make }) {
  static readonly layer = Layer.effect(this, make);
}
