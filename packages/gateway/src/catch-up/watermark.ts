/**
 * The time up to which every message has been dealt with, or lies in a gap on record. It follows live messages
 * only while none can have been missed. Storing it late is safe: more is read again, and receipts drop duplicates.
 */
import { Effect, Exit } from "effect";
import { ChatAdapter } from "../adapter.ts";
import { Inbox } from "../connection/inbox.ts";
import { REORDERING } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import { Store } from "../store/store.ts";

const SAVE_EVERY = 30_000;

export const makeWatermark = Effect.fnUntraced(function* (areGapsOnRecord: () => boolean) {
  const [adapter, store, inbox] = yield* Effect.all([ChatAdapter, Store, Inbox]);
  let saved = (yield* store.watermark(adapter.id)) ?? 0;
  let through = saved;
  let newest = saved;
  let inFlight = 0;
  const isSettled = (): boolean => inFlight === 0 && inbox.isDrained();

  const save = Effect.suspend(() => {
    if (through === saved) return Effect.void;
    saved = through;
    return Effect.ignore(store.saveWatermark(adapter.id, through));
  });
  yield* Effect.addFinalizer(() => save);

  return {
    /** Where reading has to start, if messages were missed. */
    safeFrom: (): number => through - REORDERING,

    /** Stores it, if it has moved far enough to be worth a write. */
    saveIfDue: Effect.suspend(() => (through - saved >= SAVE_EVERY ? save : Effect.void)),

    /** To be called once every gap up to `time` is on record. */
    advance: (time: number): Effect.Effect<void> =>
      Effect.suspend(() => {
        if (isSettled()) through = Math.max(through, time);
        return save;
      }),

    /** Follows the handling of a live message. One that cannot be stored opens a gap. */
    follow: <A>(sentAt: number, handling: Stored<A>): Stored<A> =>
      Effect.suspend(() => {
        inFlight++;
        newest = Math.max(newest, sentAt);
        return Effect.onExit(handling, (exit) => {
          inFlight--;
          if (Exit.isFailure(exit)) {
            through = Math.min(through, sentAt);
            return inbox.reportGap;
          }
          if (isSettled() && areGapsOnRecord()) through = Math.max(through, newest);
          return Effect.void;
        });
      }),
  };
});
