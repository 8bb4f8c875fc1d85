/** Knows whether Telegram may still hold messages that are not stored, and lets others wait until it holds none. */
import { elapsed } from "@crumble/gateway/support/time";
import { type Clock, Deferred, Effect, Latch } from "effect";

/** For this long, a poll that left nothing behind spares the next caller one of their own. */
const FRESH_MS = 2000;

/** A point in time by both clocks: one of them may be set, and the other may stand still while the machine sleeps. */
interface Moment {
  readonly wall: number;
  readonly monotonic: number;
}

export interface Poll {
  /** Its answer has come, or it has failed. Whatever it brought is not stored yet. */
  readonly returned: () => void;
  /** All that it brought is stored, and Telegram had no more. */
  readonly emptied: () => void;
}

export class Backlog {
  readonly #clock: Clock.Clock;
  /** Open while someone waits for a poll that begins from now on. */
  readonly wanted: Latch.Latch = Latch.makeUnsafe();
  #progress = Deferred.makeUnsafe<void>();
  /** Polls are numbered from 1. */
  #begun = 0;
  #wantedAfter = 0;
  #emptiedBy = 0;
  #emptyAt: Moment | undefined;

  constructor(clock: Clock.Clock) {
    this.#clock = clock;
  }

  #now(): Moment {
    return { wall: this.#clock.currentTimeMillisUnsafe(), monotonic: elapsed(this.#clock) };
  }

  #isFresh(): boolean {
    const [then, now] = [this.#emptyAt, this.#now()];
    return !!then && Math.max(Math.abs(now.wall - then.wall), now.monotonic - then.monotonic) <= FRESH_MS;
  }

  /** `longestMs` is the most that the poll can take in a process that keeps running. */
  begin(longestMs: number): Poll {
    const number = ++this.#begun;
    const start = this.#now();
    let end = start;
    return {
      returned: () => {
        end = this.#now();
        this.#emptyAt = undefined;
      },
      emptied: () => {
        // An answer that lay in the socket while the machine slept says nothing about the present.
        const took = end.monotonic - start.monotonic;
        if (took > longestMs || Math.abs(end.wall - start.wall - took) > FRESH_MS) return;
        this.#emptyAt = end;
        this.#emptiedBy = number;
        if (number > this.#wantedAfter) this.wanted.closeUnsafe();
        const progress = this.#progress;
        this.#progress = Deferred.makeUnsafe();
        Deferred.doneUnsafe(progress, Effect.void);
      },
    };
  }

  readonly flush: Effect.Effect<void> = Effect.suspend(() => {
    const after = this.#begun;
    const wait: Effect.Effect<void> = Effect.suspend(() => {
      if (this.#emptiedBy > after || this.#isFresh()) return Effect.void;
      this.#wantedAfter = Math.max(this.#wantedAfter, after);
      const progress = Deferred.await(this.#progress);
      this.wanted.openUnsafe();
      return Effect.andThen(progress, wait);
    });
    return wait;
  });
}
