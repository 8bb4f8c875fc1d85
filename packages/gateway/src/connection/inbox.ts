/** The one way in: all that arrives, live or from history, waits here in order for intake. It also counts the gaps. */
import { Context, Deferred, Effect, Layer } from "effect";
import type { MessageRef } from "../abilities.ts";
import type { ChannelMove, GatewayMessage } from "../adapter.ts";
import { type Stored, StoreError } from "../store-error.ts";
import type { Piece } from "../store/piece.ts";
import type { Unrouted } from "../store/receipt.ts";
import type { NewReceipt } from "../store/new-receipts.ts";
import { Signal } from "../support/signal.ts";
import type { Notice } from "../text/notices.ts";

/** What came of transcribing a message's voice notes. */
export type Speech =
  | { readonly _tag: "Heard"; readonly heard: NonNullable<Piece["heard"]> }
  | { readonly _tag: "Failed"; readonly notice: Notice };

export type Arrival =
  /** `Missed` comes from history. So does `Answered`, which has a reply of ours already. */
  | { readonly _tag: "Live" | "Missed" | "Answered" | "Interaction"; readonly message: GatewayMessage }
  | { readonly _tag: "Deletion"; readonly message: MessageRef }
  | { readonly _tag: "Edit"; readonly message: GatewayMessage }
  | { readonly _tag: "Move"; readonly move: ChannelMove }
  /** A stored message has what it waited for. It has `speech` if that was a transcription. */
  | { readonly _tag: "Complete"; readonly receipt: Unrouted; readonly speech?: Speech | undefined }
  /** A receipt that no message has started, such as one for a bot's file. A repeat of its key does nothing. */
  | { readonly _tag: "Own"; readonly receipt: NewReceipt }
  /** Done once all that arrived before it has been committed. */
  | { readonly _tag: "Checkpoint" };

/** The response to an interaction, if there is one. */
export type Handled = string | undefined;

export interface Entry {
  readonly arrival: Arrival;
  readonly done: Deferred.Deferred<Handled, StoreError>;
}

const CLOSED = new StoreError({ reason: "other", message: "The gateway is stopping." });

const make = Effect.sync(() => {
  const entries: Array<Entry> = [];
  // Waking intake a moment later could cost a `/stop` its place in the next commit.
  const [arrived, gapReported] = [new Signal(), new Signal()];
  let isClosed = false;
  let gapCount = 0;

  return {
    /** Takes its place as soon as it starts, and ends once intake has dealt with it. */
    put: (arrival: Arrival): Stored<Handled> =>
      Effect.suspend(() => {
        if (isClosed) return CLOSED;
        const done = Deferred.makeUnsafe<Handled, StoreError>();
        entries.push({ arrival, done });
        arrived.notify();
        return Deferred.await(done);
      }),
    /** Intake has taken all that has arrived. */
    isDrained: (): boolean => entries.length === 0 && !isClosed,
    awaitEntry: arrived.until(() => entries.length > 0),
    takeAll: (): ReadonlyArray<Entry> => entries.splice(0),
    /** Refuses what is waiting and what comes later, so that an adapter does not take it for stored. */
    close: Effect.suspend(() => {
      isClosed = true;
      return Effect.forEach(entries.splice(0), ({ done }) => Deferred.fail(done, CLOSED));
    }),

    /** Messages may have been missed. Every new connection begins with this. */
    reportGap: Effect.sync(() => {
      gapCount++;
      gapReported.notify();
    }),
    gapCount: (): number => gapCount,
    /** Waits until there have been more gaps than that. */
    gapAfter: (count: number): Effect.Effect<void> => gapReported.until(() => gapCount > count),
  };
});

export class Inbox extends Context.Service<Inbox>()("crumble/Inbox", { make }) {
  static readonly layer = Layer.effect(this, make);
}
