/** Keeps questions back while older ones may still come out of history, then lets them all go in the order written. */
import { Deferred, Effect, FiberMap, type Scope } from "effect";
import { HOLD_DEADLINE } from "../limits.ts";
import type { Receipt } from "../store/receipt.ts";
import { placeKey } from "../store/open-since.ts";

export interface Holds {
  /** Ends when its place is released or, if it has a deadline, after a few seconds. */
  readonly hold: (
    receipt: Receipt,
    options: { readonly hasDeadline: Effect.Effect<boolean> },
  ) => Effect.Effect<void>;
  readonly isEmpty: () => boolean;
  readonly has: (key: string) => boolean;
  readonly release: (which: (key: string) => boolean) => Effect.Effect<void>;
}

interface Held {
  readonly receipt: Receipt;
  hasDeadline: boolean;
  readonly released: Deferred.Deferred<void>;
}

const byWriting = ({ receipt: a }: Held, { receipt: b }: Held): number => {
  if (a.sentAt === null || b.sentAt === null) return a.id - b.id;
  return (
    a.sentAt - b.sentAt || a.messageId.length - b.messageId.length || (a.messageId < b.messageId ? -1 : 1)
  );
};

export const make: Effect.Effect<Holds, never, Scope.Scope> = Effect.gen(function* () {
  const places = new Map<string, Array<Held>>();
  const deadlines = yield* FiberMap.make<string>();

  const letGo = (key: string, which: (held: Held) => boolean): void => {
    const held = places.get(key) ?? [];
    const staying = held.filter((one) => !which(one));
    if (staying.length > 0) places.set(key, staying);
    else places.delete(key);
    for (const { released } of held.filter(which).toSorted(byWriting))
      Deferred.doneUnsafe(released, Effect.void);
  };

  return {
    isEmpty: () => places.size === 0,
    has: (key) => places.has(key),
    hold: Effect.fnUntraced(function* (receipt, { hasDeadline }) {
      const key = placeKey(receipt);
      const held = { receipt, hasDeadline: false, released: Deferred.makeUnsafe<void>() };
      if (places.get(key)?.push(held) === undefined) places.set(key, [held]);
      held.hasDeadline = yield* hasDeadline;
      if (held.hasDeadline) {
        const expire = Effect.sync(() => letGo(key, (one) => one.hasDeadline));
        yield* FiberMap.run(deadlines, key, Effect.delay(expire, HOLD_DEADLINE), { onlyIfMissing: true });
      }
      yield* Effect.onInterrupt(Deferred.await(held.released), () =>
        Effect.sync(() => letGo(key, (one) => one === held)),
      );
    }),
    release: (which) =>
      Effect.sync(() => {
        for (const key of [...places.keys()].filter(which)) {
          FiberMap.getUnsafe(deadlines, key).valueOrUndefined?.interruptUnsafe();
          letGo(key, () => true);
        }
      }),
  } satisfies Holds;
});
