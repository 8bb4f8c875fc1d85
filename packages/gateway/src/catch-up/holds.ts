/** Keeps questions back while older ones may still come out of history, then lets them all go in the order written. */
import { Deferred, Effect, FiberMap, type Scope } from "effect";
import { HOLD_DEADLINE } from "../limits.ts";
import type { Receipt } from "../receipt.ts";
import { placeKey } from "./open-since.ts";

export interface Holds {
  /** Ends when its place is released, or after a few seconds. */
  readonly hold: (receipt: Receipt) => Effect.Effect<void>;
  readonly has: (key: string) => boolean;
  readonly release: (which: (key: string) => boolean) => Effect.Effect<void>;
}

interface Held {
  readonly receipt: Receipt;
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

  const letGo = (key: string): void => {
    const held = places.get(key) ?? [];
    places.delete(key);
    for (const { released } of held.toSorted(byWriting)) Deferred.doneUnsafe(released, Effect.void);
  };

  return {
    has: (key) => places.has(key),
    hold: Effect.fnUntraced(function* (receipt) {
      const key = placeKey(receipt);
      const held = { receipt, released: Deferred.makeUnsafe<void>() };
      if (places.get(key)?.push(held) === undefined) {
        places.set(key, [held]);
        yield* FiberMap.run(
          deadlines,
          key,
          Effect.delay(
            Effect.sync(() => letGo(key)),
            HOLD_DEADLINE,
          ),
        );
      }
      yield* Deferred.await(held.released);
    }),
    release: (which) =>
      Effect.sync(() => {
        for (const key of [...places.keys()].filter(which)) {
          FiberMap.getUnsafe(deadlines, key).valueOrUndefined?.interruptUnsafe();
          letGo(key);
        }
      }),
  } satisfies Holds;
});
