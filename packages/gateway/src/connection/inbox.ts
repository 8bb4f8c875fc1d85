/** The one way in: all that arrives, live or from history, waits here in order for intake. It also counts the gaps. */
import { Context, Deferred, Effect, Layer, Queue } from "effect";
import type { MessageRef } from "../abilities.ts";
import type { GatewayMessage } from "../adapter.ts";
import type { Stored, StoreError } from "../store-error.ts";

export type Arrival =
  /** `Missed` comes from history. So does `Answered`, which has a reply of ours already. */
  | { readonly _tag: "Live" | "Missed" | "Answered" | "Interaction"; readonly message: GatewayMessage }
  | { readonly _tag: "Deletion"; readonly message: MessageRef }
  /** Done once all that arrived before it has been committed. */
  | { readonly _tag: "Checkpoint" };

/** The response to an interaction, if there is one. */
export type Handled = string | undefined;

export interface Entry {
  readonly arrival: Arrival;
  readonly done: Deferred.Deferred<Handled, StoreError>;
}

const make = Effect.gen(function* () {
  const queue = yield* Queue.unbounded<Entry>();
  let gapCount = 0;
  let nextGap = Deferred.makeUnsafe<void>();

  return {
    /** Takes its place as soon as it starts, and ends once intake has dealt with it. */
    put: (arrival: Arrival): Stored<Handled> =>
      Effect.suspend(() => {
        const done = Deferred.makeUnsafe<Handled, StoreError>();
        Queue.offerUnsafe(queue, { arrival, done });
        return Deferred.await(done);
      }),
    takeAll: Queue.takeAll(queue),

    /** Messages may have been missed. Every new connection begins with this. */
    reportGap: Effect.suspend(() => {
      const reported = nextGap;
      nextGap = Deferred.makeUnsafe();
      gapCount++;
      return Effect.asVoid(Deferred.succeed(reported, undefined));
    }),
    gapCount: (): number => gapCount,
    /** Waits until there have been more gaps than that. */
    gapAfter: (count: number): Effect.Effect<void> =>
      Effect.suspend(() => (gapCount > count ? Effect.void : Deferred.await(nextGap))),
  };
});

export class Inbox extends Context.Service<Inbox>()("crumble/Inbox", { make }) {
  static readonly layer = Layer.effect(this, make);
}
