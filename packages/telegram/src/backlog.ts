/** Knows whether Telegram may still hold messages that are not stored, and lets others wait until it holds none. */
import { Signal } from "@crumble/gateway/support/signal";
import { elapsed } from "@crumble/gateway/support/time";
import { type Clock, Effect, Latch } from "effect";

/** For this long after a poll has emptied the backlog, a flush needs no poll of its own. */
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
  /** Open while a flush needs a new poll. The poller then stops waiting for updates, and asks at once. */
  readonly flushWaiting: Latch.Latch = Latch.makeUnsafe();
  /** Wakes the waiting flushes when a poll empties the backlog. */
  readonly #emptied = new Signal();
  /** Also the number of the newest poll, since they are numbered from 1. */
  #pollsBegun = 0;
  /** The number of the first poll that begins after the newest flush. Earlier ones may miss what it waits for. */
  #pollNeeded = 0;
  /** The number of the last poll that emptied the backlog. */
  #lastEmptyPoll = 0;
  /** When that poll returned. Unset once a later poll has returned, since that may have brought more. */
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
    const number = ++this.#pollsBegun;
    const start = this.#now();
    let end = start;
    return {
      returned: () => {
        end = this.#now();
        this.#emptyAt = undefined;
      },
      emptied: () => {
        // If the machine slept during the poll, the answer may be old, so it does not count.
        const took = end.monotonic - start.monotonic;
        if (took > longestMs || Math.abs(end.wall - start.wall - took) > FRESH_MS) return;
        this.#emptyAt = end;
        this.#lastEmptyPoll = number;
        if (number >= this.#pollNeeded) this.flushWaiting.closeUnsafe();
        this.#emptied.notify();
      },
    };
  }

  /** Waits until everything that Telegram holds now is stored. */
  readonly flush: Effect.Effect<void> = Effect.suspend(() => {
    const nextPoll = this.#pollsBegun + 1;
    const isFlushed = (): boolean => this.#lastEmptyPoll >= nextPoll || this.#isFresh();
    if (isFlushed()) return Effect.void;
    this.#pollNeeded = nextPoll;
    this.flushWaiting.openUnsafe();
    return this.#emptied.until(isFlushed);
  });
}
