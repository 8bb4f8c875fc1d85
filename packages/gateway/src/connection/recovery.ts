/**
 * The waits after failed requests, and the signs that end them early. An early attempt is an extra one: if it
 * fails, it is not counted and the wait goes on. So no amount of traffic can use up a receipt's attempts.
 */
import { type Clock, Effect, Latch } from "effect";
import type { Receipt } from "../store/receipt.ts";
import { delayAfter, deliveryRetry } from "../support/schedules.ts";
import { elapsed } from "../support/time.ts";

export class Backoff {
  failures = 0;
  /** Its failures are stored with a receipt. Those of previews, approvals and reads are not. */
  isStored = false;
  #dueAt = 0;
  /** A success elsewhere says little about this request, so it earns only one early attempt in each wait. */
  #trustsOthers = true;
  readonly #woken = Latch.makeUnsafe();
  readonly #clock: Clock.Clock;
  readonly #waiting: Map<Backoff, string>;

  constructor(clock: Clock.Clock, waiting: Map<Backoff, string>) {
    this.#clock = clock;
    this.#waiting = waiting;
  }

  /** Milliseconds until the next attempt that counts. */
  get remaining(): number {
    return this.failures === 0 ? 0 : Math.max(0, Math.ceil(this.#dueAt - elapsed(this.#clock)));
  }

  /** Ends when the next attempt may be made. */
  wait(channelId: string): Effect.Effect<void> {
    return Effect.suspend(() => {
      const { remaining } = this;
      if (remaining === 0) return Effect.void;
      this.#waiting.set(this, channelId);
      return Effect.ensuring(
        // The yield lets a `/stop` take effect that was committed together with the message that woke this.
        Effect.andThen(Effect.timeoutOption(this.#woken.await, remaining), Effect.yieldNow),
        Effect.sync(() => this.#waiting.delete(this)),
      );
    });
  }

  /** Notes a failed attempt, and gives whether it counts. */
  fail(): Effect.Effect<boolean> {
    return Effect.suspend(() => {
      this.#woken.closeUnsafe();
      if (this.remaining > 0) return Effect.succeed(false);
      this.#trustsOthers = true;
      return Effect.as(this.resume(this.failures + 1, Infinity), true);
    });
  }

  /** Waits as long as that many failures call for, but no more than `atMost`. */
  resume(failures: number, atMost: number): Effect.Effect<void> {
    return Effect.map(delayAfter(deliveryRetry, failures), (delay) => {
      this.failures = failures;
      this.#dueAt = elapsed(this.#clock) + Math.min(delay, atMost);
    });
  }

  wake(isAboutOthers: boolean): void {
    if (isAboutOthers && !this.#trustsOthers) return;
    if (isAboutOthers) this.#trustsOthers = false;
    this.#woken.openUnsafe();
  }
}

export class Recovery {
  /** Each with the channel that it waits for. */
  readonly #waiting = new Map<Backoff, string>();
  readonly #clock: Clock.Clock;

  constructor(clock: Clock.Clock) {
    this.#clock = clock;
  }

  backoff(): Backoff {
    return new Backoff(this.#clock, this.#waiting);
  }

  /** Goes on from the failures that are stored with the receipt. */
  backoffOf({ failures, retryAt }: Receipt): Effect.Effect<Backoff> {
    const backoff = this.backoff();
    backoff.isStored = true;
    if (failures === 0) return Effect.succeed(backoff);
    return Effect.as(backoff.resume(failures, retryAt - this.#clock.currentTimeMillisUnsafe()), backoff);
  }

  /** The owner has written in the channel, or a send there has arrived. */
  channelWorks(channelId: string): void {
    if (this.#waiting.size > 0) this.#wake((waitsFor) => waitsFor !== channelId);
  }

  reconnected(): void {
    this.#wake(() => false);
  }

  #wake(isAboutOthers: (channelId: string) => boolean): void {
    // A copy, since a woken request can fail and wait again before this loop goes on.
    for (const [backoff, channelId] of new Map(this.#waiting)) backoff.wake(isAboutOthers(channelId));
  }
}
