/**
 * The failed attempts of one receipt, and the wait after each. A sign of recovery ends the wait with an extra attempt.
 * If that one fails, it is not counted and the wait goes on, so no amount of traffic can use up a receipt's attempts.
 */
import { Clock, Effect, Option } from "effect";
import type { Chat } from "../chat.ts";
import type { Recovery } from "../connection/recovery.ts";
import type { BaseReceipt } from "../store/receipt.ts";
import { delayAfter, deliveryRetry } from "../support/schedules.ts";
import { elapsed } from "../support/time.ts";

export class Backoff {
  failures = 0;
  /** Failures of an answer are stored with its receipt. Those of a note or a request for approval are not. */
  readonly isStored: boolean;
  #dueAt = 0;
  #isWoken = false;
  /** A success in another chat says little about this one, so it earns only one extra attempt in each wait. */
  #listensElsewhere = true;

  constructor({ isStored }: { readonly isStored: boolean }) {
    this.isStored = isStored;
  }

  /** Goes on from the failures that are stored with the receipt. A clock that was set back cannot lengthen the wait. */
  static of({ failures, retryAt }: BaseReceipt): Effect.Effect<Backoff> {
    const backoff = new Backoff({ isStored: true });
    if (failures === 0) return Effect.succeed(backoff);
    return Clock.clockWith((clock) =>
      Effect.as(backoff.#plan(clock, failures, retryAt - clock.currentTimeMillisUnsafe()), backoff),
    );
  }

  /** Milliseconds until the next attempt that counts. */
  remaining(clock: Clock.Clock): number {
    return this.failures === 0 ? 0 : Math.max(0, Math.ceil(this.#dueAt - elapsed(clock)));
  }

  /** The wait before the next attempt, if there has to be one. */
  wait(clock: Clock.Clock, recovery: Recovery["Service"], chat: Chat): Effect.Effect<void> | undefined {
    const remaining = this.remaining(clock);
    if (remaining === 0 || this.#isWoken) return undefined;
    const sign = recovery.nextSign(chat, { fromElsewhere: this.#listensElsewhere });
    return Effect.map(Effect.timeoutOption(sign, remaining), (given) => {
      this.#isWoken = true;
      if (Option.contains(given, "elsewhere")) this.#listensElsewhere = false;
    });
  }

  /** Notes a failed attempt, and gives whether it counts. */
  fail(clock: Clock.Clock): Effect.Effect<boolean> {
    this.#isWoken = false;
    if (this.remaining(clock) > 0) return Effect.succeed(false);
    this.#listensElsewhere = true;
    return Effect.as(this.#plan(clock, this.failures + 1, Infinity), true);
  }

  #plan(clock: Clock.Clock, failures: number, atMost: number): Effect.Effect<void> {
    return Effect.map(delayAfter(deliveryRetry, failures), (delay) => {
      this.failures = failures;
      this.#dueAt = elapsed(clock) + Math.min(delay, atMost);
    });
  }
}
