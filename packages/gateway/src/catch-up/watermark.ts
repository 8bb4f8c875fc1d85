/**
 * The time up to which every message has been dealt with, or lies in a gap on record. It follows live messages
 * only while none can have been missed. Storing it late is safe: more is read again, and receipts drop duplicates.
 */
import { Effect, Exit, type Scope } from "effect";
import { ChatAdapter } from "../adapter.ts";
import { REORDERING } from "../limits.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";

const SAVE_EVERY = 30_000;

export interface Watermark {
  /** Where reading has to start, if messages were missed. */
  readonly safeFrom: () => number;
  /** Follows the handling of a live message. */
  readonly track: (
    sentAt: number,
    handling: Effect.Effect<void, StoreError>,
  ) => Effect.Effect<void, StoreError>;
  /** Stores it, if it has moved far enough to be worth a write. */
  readonly checkpoint: Effect.Effect<void>;
  /** To be called once every gap up to `time` is on record. */
  readonly advance: (time: number) => Effect.Effect<void>;
}

export const make = Effect.fnUntraced(function* (
  isUnbroken: () => boolean,
  onMissed: Effect.Effect<void>,
): Effect.fn.Return<Watermark, StoreError, ChatAdapter | Store | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  let saved = yield* store.readThrough(adapter.id);
  let through = saved;
  let newest = saved;
  let inFlight = 0;

  const save = Effect.suspend(() => {
    if (through === saved) return Effect.void;
    saved = through;
    return Effect.ignore(store.saveReadThrough(adapter.id, through));
  });
  yield* Effect.addFinalizer(() => save);

  return {
    safeFrom: () => through - REORDERING,
    checkpoint: Effect.suspend(() => (through - saved >= SAVE_EVERY ? save : Effect.void)),
    advance: (time) =>
      Effect.suspend(() => {
        if (inFlight === 0) through = Math.max(through, time);
        return save;
      }),
    track: (sentAt, handling) =>
      Effect.suspend(() => {
        inFlight++;
        newest = Math.max(newest, sentAt);
        return Effect.onExit(handling, (exit) => {
          inFlight--;
          if (Exit.isFailure(exit)) {
            through = Math.min(through, sentAt);
            return onMissed;
          }
          if (inFlight === 0 && isUnbroken()) through = Math.max(through, newest);
          return Effect.void;
        });
      }),
  };
});
