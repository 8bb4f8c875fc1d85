/** The unfinished receipts of one adapter: a fiber for each, and the means to end one early. */
import { Clock, Effect, Fiber, FiberSet, Latch, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter } from "../adapter.ts";
import { RECEIPT_LIFETIME } from "../limits.ts";
import { countReceipt } from "../support/metrics.ts";
import { excerptOf } from "../text/alert-text.ts";
import type { Alerts } from "./alerts.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Receipt, Stopped } from "../store/receipt.ts";
import { retryStorage, type StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { Turns } from "../turn/turns.ts";

export interface Pending {
  readonly start: (receipt: Receipt) => void;
  /** Takes up stored receipts that nothing works on, and ends those that may not go on. */
  readonly resume: Effect.Effect<void, StoreError>;
  /** Ends every receipt that has lost its permission or run out of time. */
  readonly review: Effect.Effect<void>;
  readonly stop: (which: (receipt: Receipt) => boolean, stopped: Stopped) => Effect.Effect<void>;
  /** Those whose bot has not answered yet. */
  readonly turns: () => ReadonlyArray<Receipt>;
  readonly count: () => number;
  readonly idle: Effect.Effect<void>;
}

interface Work {
  readonly receipt: Receipt;
  fiber?: Fiber.Fiber<void>;
  isAnswered: boolean;
  ending?: boolean;
}

export const make = Effect.fnUntraced(function* (
  access: Access,
  pipeline: Pipeline,
  turns: Turns,
  alerts: Alerts,
): Effect.fn.Return<Pending, never, ChatAdapter | Store | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();
  const active = new Map<number, Work>();
  const empty = Latch.makeUnsafe(true);
  const busy = Latch.makeUnsafe();

  const forget = (work: Work, stopped?: Stopped): Effect.Effect<void> =>
    Effect.suspend(() => {
      active.delete(work.receipt.id);
      alerts.onEnded(work.receipt, stopped);
      if (active.size === 0) {
        busy.closeUnsafe();
        empty.openUnsafe();
      }
      // The hourly cleanup does it too, should this fail.
      return work.receipt.files ? Effect.ignore(store.emptyLog) : Effect.void;
    });

  const conclude = Effect.fnUntraced(function* (work: Work, stopped: Stopped): Effect.fn.Return<void> {
    const { receipt } = work;
    const { reason } = stopped;
    work.ending = true;
    // In this order, a crash in between cannot leave a turn running for a receipt that is gone.
    if (!work.isAnswered) yield* turns.cancel(receipt);
    // The failure that an alert is about is on record already, and should not be buried under its alerts.
    const state = receipt.kind === "alert" ? "refused" : stopped.state;
    const text = state === "failed" ? yield* turns.textOf(receipt) : undefined;
    const finish = Effect.tap(
      store.finish(receipt.id, { state, reason, at: clock.currentTimeMillisUnsafe() }),
      (ended) => (ended === "failed" ? store.saveLoss(receipt.id, text && excerptOf(text)) : Effect.void),
    );
    yield* retryStorage(store.atomically(finish));
    yield* countReceipt(adapter.id, state);
    yield* Effect.logWarning(`Receipt ${receipt.id} ${state}: ${reason}`);
    yield* forget(work, stopped);
  });

  const start = (receipt: Receipt): void => {
    if (active.has(receipt.id)) return;
    const work: Work = { receipt, isAnswered: receipt.input === null };
    active.set(receipt.id, work);
    alerts.onStarted(receipt);
    empty.closeUnsafe();
    busy.openUnsafe();
    work.fiber = fork(
      pipeline.run(receipt, {
        onAnswered: () => (work.isAnswered = true),
        onDelivered: (state) => Effect.andThen(countReceipt(adapter.id, state), forget(work)),
        onStopped: (stopped) => conclude(work, stopped),
      }),
    );
  };

  const stop = (work: Work, stopped: Stopped): void => {
    if (work.ending || !work.fiber) return;
    work.ending = true;
    fork(Effect.andThen(Fiber.interrupt(work.fiber), conclude(work, stopped)));
  };

  const review = Effect.sync(() => {
    const now = clock.currentTimeMillisUnsafe();
    for (const work of active.values()) {
      const objection = access.objection(work.receipt, now);
      if (objection) stop(work, objection);
    }
  });

  // One timer serves all receipts, since a new one never expires before an older one.
  const expireOldest = Effect.suspend(() => {
    const now = clock.currentTimeMillisUnsafe();
    let first = now + RECEIPT_LIFETIME;
    for (const { receipt, ending } of active.values())
      if (!ending) first = Math.min(first, receipt.expiresAt);
    return Effect.delay(review, first - now);
  });
  yield* busy.whenOpen(expireOldest).pipe(Effect.forever, Effect.forkScoped);

  return {
    start,
    review,
    stop: (which, stopped) =>
      Effect.sync(() => {
        for (const work of active.values()) if (which(work.receipt)) stop(work, stopped);
      }),
    turns: () =>
      [...active.values()].flatMap(({ receipt, isAnswered, ending }) =>
        isAnswered || ending ? [] : [receipt],
      ),
    count: () => active.size,
    idle: empty.await,
    resume: Effect.gen(function* () {
      // One that finishes during the read must not be taken for abandoned.
      const known = new Set(active.keys());
      for (const receipt of yield* store.pending(adapter.id)) if (!known.has(receipt.id)) start(receipt);
      yield* review;
    }),
  };
});
