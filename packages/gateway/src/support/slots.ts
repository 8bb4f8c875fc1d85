/**
 * Keeps to a limit of so many requests a second as the platform counts them, which is on arrival.
 *
 * Each request takes a slot, and the requests of one slot arrive at least a second apart, so no window can overflow
 * wherever it starts. A request arrived no later than its answer minus the way back. The next will arrive no sooner
 * than its sending plus the way there. So a slot is free a second after its answer, less the quickest round trip.
 */
import { Clock, Effect } from "effect";
import { makeRoundTrips } from "./round-trips.ts";
import { elapsed } from "./time.ts";

export const WINDOW_MS = 1000;
/** Clocks round, and timers can fire a little early. */
const MARGIN_MS = 2;
/** However steady the link has been, this much of a request's own round trip stays in hand, in case it speeds up. */
const RESERVE_MS = 20;
/** With a whole window of credit, a slot would be free before its request had ended. */
const MAX_CREDIT_MS = WINDOW_MS / 2;

/** One of the requests that a second has room for. */
export interface Slot {
  readonly sentAt: number;
  /** Infinity while the request is under way. */
  endedAt: number;
}

export interface Slots {
  /** Gives 0 if a slot is free, or else the milliseconds until one may be. */
  readonly delay: () => number;
  /** Waits for a free slot, in no order. `waitMs` can add reasons of its own to `delay`. */
  readonly take: (waitMs?: () => number) => Effect.Effect<Slot>;
  /** Only a success is timed, since a failure may never have left this machine. */
  readonly end: (slot: Slot, succeeded: boolean) => void;
  /** For a request that was not made after all. */
  readonly giveBack: (slot: Slot) => void;
  /** For when the platform says that the limit was broken. For a while, no round trip is taken off. */
  readonly distrust: () => void;
}

const freeAt = (sentAt: number, endedAt: number, leastRoundTrip: number): number => {
  const credit = Math.max(0, Math.min(leastRoundTrip, endedAt - sentAt - RESERVE_MS, MAX_CREDIT_MS));
  // The slot frees itself even if the request hangs, so that other channels are not held up.
  return Math.min(endedAt - credit + WINDOW_MS + MARGIN_MS, sentAt + 2 * WINDOW_MS);
};

export const makeSlots = Effect.fnUntraced(function* (perSecond: number): Effect.fn.Return<Slots> {
  const clock = yield* Clock.Clock;
  const roundTrips = makeRoundTrips(perSecond);
  /** Oldest first. */
  const taken: Array<Slot> = [];

  const now = (): number => elapsed(clock);

  const giveBack = (slot: Slot): void => {
    if (taken.includes(slot)) taken.splice(taken.indexOf(slot), 1);
  };

  const delay = (): number => {
    const time = now();
    while (taken[0] && freeAt(taken[0].sentAt, taken[0].endedAt, 0) <= time) taken.shift();
    if (taken.length < perSecond) return 0;
    const least = roundTrips.least(time);
    let soonest = Infinity;
    for (const slot of taken) {
      // One that is still under way could end now.
      const wait = freeAt(slot.sentAt, Math.min(slot.endedAt, time), least) - time;
      if (wait <= 0) {
        giveBack(slot);
        return 0;
      }
      soonest = Math.min(soonest, wait);
    }
    return soonest;
  };

  const take = (waitMs = delay): Effect.Effect<Slot> =>
    Effect.suspend(() => {
      const wait = waitMs();
      if (wait > 0) return Effect.delay(take(waitMs), Math.ceil(wait));
      const slot = { sentAt: now(), endedAt: Infinity };
      taken.push(slot);
      return Effect.succeed(slot);
    });

  return {
    delay,
    take,
    giveBack,
    end: (slot, succeeded) => {
      slot.endedAt = now();
      if (succeeded) roundTrips.add(slot.sentAt, slot.endedAt);
    },
    distrust: () => roundTrips.distrust(now()),
  };
});
