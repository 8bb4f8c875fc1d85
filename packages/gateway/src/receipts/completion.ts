/** Waits until an `Unrouted` receipt says all that it has to say, and then hands it back to intake to be routed. */
import { Effect } from "effect";
import { ChatAdapter } from "../adapter.ts";
import { CatchUp } from "../catch-up/catch-up.ts";
import { Inbox } from "../connection/inbox.ts";
import { Waits } from "../connection/waits.ts";
import { Attempts } from "../delivery/attempts.ts";
import { HOLD_DEADLINE } from "../limits.ts";
import { retryStorage } from "../store-error.ts";
import { lastMessageOf } from "../store/piece.ts";
import { Stopped, UNREADABLE, type Unrouted } from "../store/receipt.ts";
import { Voice } from "../turn/voice.ts";

/** In milliseconds. Apps send pieces some tens of milliseconds apart, but a slow link adds a round trip. */
const WAIT_FOR_SEQUEL = { none: 0, possible: 250, likely: 1000 };

export const makeCompletion = Effect.gen(function* () {
  const [{ splitting }, inbox, waits] = yield* Effect.all([ChatAdapter, Inbox, Waits]);
  const [attempts, catchUp, voice] = yield* Effect.all([Attempts, CatchUp, Voice]);

  const readBacklog = (receipt: Unrouted): Effect.Effect<unknown> =>
    Effect.flatMap(attempts.sessionFor(receipt), ({ connection: { flushBacklog = Effect.void } }) =>
      Effect.timeoutOption(Effect.andThen(flushBacklog, catchUp.awaitRead(receipt.chat)), HOLD_DEADLINE),
    );

  return {
    /** A piece that comes meanwhile replaces the receipt, and so starts the wait again. */
    awaitSequel: Effect.fnUntraced(function* (receipt: Unrouted): Effect.fn.Return<void> {
      const message = lastMessageOf(receipt.pieces);
      const sequel = receipt.awaits === "pieces" && splitting ? splitting.sequel(message) : "none";
      if (sequel === "none") return;
      yield* waits.during(receipt.id, "pieces", Effect.sleep(WAIT_FOR_SEQUEL[sequel]));
      // The rest may be waiting at the platform, after a restart or behind a broken connection.
      if (sequel === "likely" || message.isBacklog || receipt.source !== "new")
        yield* waits.during(receipt.id, "pieces", readBacklog(receipt));
    }),

    /** Intake replaces the receipt, which interrupts this, unless it cannot read the receipt's row. */
    handBack: Effect.fnUntraced(function* (receipt: Unrouted): Effect.fn.Return<never, Stopped> {
      const speech = receipt.awaits === "transcription" ? yield* voice.listen(receipt) : undefined;
      yield* retryStorage(inbox.put({ _tag: "Complete", receipt, speech }));
      return yield* new Stopped({ state: "failed", reason: UNREADABLE });
    }),
  };
});
