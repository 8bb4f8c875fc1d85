/**
 * Keeps requests under Discord's limits by waiting, as long as the wait is short.
 *
 * The SDK counts the global limit in windows of its own, which drift against Discord's and earn 429s at the
 * edges. Here each request takes a slot, and Discord counts the requests of one slot at least a second apart, so no
 * window can overflow wherever it starts.
 *
 * A request was counted no later than its answer minus the way back. The next will be counted no sooner than its
 * sending plus the way there. So a slot is free a second after its answer, less the quickest round trip.
 */
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect, Result, Schedule, Semaphore } from "effect";
import { Failure } from "./client.ts";
import { makeRoundTrips } from "./round-trips.ts";

const WINDOW_MS = 1000;
/** Clocks round, and timers can fire a little early. */
const MARGIN_MS = 2;
/** However steady the link has been, this much of a request's own round trip stays in hand, in case it speeds up. */
const RESERVE_MS = 20;
/** With a whole window of credit, a slot would be free before its request had ended. */
const MAX_CREDIT_MS = WINDOW_MS / 2;
/** Just over a channel's window. A longer wait goes back to the gateway, which stores it. */
const MAX_WAIT_MS = 6000;

/** One of the requests that a second has room for. */
interface Slot {
  readonly sentAt: number;
  /** Infinity while the request is under way. */
  endedAt: number;
}

/** When the slot can be used again, if its request ends at `endedAt`. */
const freeAt = (sentAt: number, endedAt: number, leastRoundTrip: number): number => {
  const credit = Math.max(0, Math.min(leastRoundTrip, endedAt - sentAt - RESERVE_MS, MAX_CREDIT_MS));
  // The slot frees itself even if the request hangs, so that other channels are not held up.
  return Math.min(endedAt - credit + WINDOW_MS + MARGIN_MS, sentAt + 2 * WINDOW_MS);
};

/** Tries again after the wait that a rate limit asks for, unless that is longer than `maxWaitMs`. */
export const retryWhenLimited = <A>(
  request: Effect.Effect<A, Failure>,
  times: number,
  maxWaitMs = Infinity,
): Effect.Effect<A, Failure> =>
  Effect.retry(request, {
    while: (failure) => failure._tag === "Limited" && failure.waitMs <= maxWaitMs,
    schedule: Schedule.addDelay(Schedule.setInputType<Failure>()(Schedule.recurs(times)), ({ input }) =>
      Effect.succeed(input._tag === "Limited" ? input.waitMs : 0),
    ),
  });

export type Pace = <A>(
  request: Effect.Effect<A, Failure>,
  inBackground?: boolean,
) => Effect.Effect<A, Failure>;

export const makePacer = Effect.fnUntraced(function* (perSecond: number): Effect.fn.Return<Pace> {
  const clock = yield* Clock.Clock;
  const queue = yield* Semaphore.make(1);
  const roundTrips = makeRoundTrips(perSecond);
  /** Oldest first. */
  const slots: Array<Slot> = [];
  let waiting = 0;

  const now = (): number => elapsed(clock);

  /** Makes room for one request and gives 0, or gives how long until it may be worth asking again. */
  const delay = (): number => {
    const time = now();
    while (slots[0] && freeAt(slots[0].sentAt, slots[0].endedAt, 0) <= time) slots.shift();
    if (slots.length < perSecond) return 0;
    const least = roundTrips.least(time);
    let soonest = Infinity;
    for (const [index, { sentAt, endedAt }] of slots.entries()) {
      // One that is still under way could end now.
      const wait = freeAt(sentAt, Math.min(endedAt, time), least) - time;
      if (wait <= 0) {
        slots.splice(index, 1);
        return 0;
      }
      soonest = Math.min(soonest, wait);
    }
    return soonest;
  };

  const occupy = (): Slot => {
    const slot = { sentAt: now(), endedAt: Infinity };
    slots.push(slot);
    return slot;
  };

  const occupyAfter = (waitMs: () => number): Effect.Effect<Slot> =>
    Effect.suspend(() => {
      const wait = waitMs();
      return wait === 0 ? Effect.succeed(occupy()) : Effect.delay(occupyAfter(waitMs), Math.ceil(wait));
    });

  const enter: Effect.Effect<Slot, Failure> = Effect.suspend(() => {
    if (waiting === 0 && delay() === 0) return Effect.succeed(occupy());
    const waitMs = Math.floor(waiting / perSecond) * WINDOW_MS;
    if (waitMs >= MAX_WAIT_MS) return Effect.fail(Failure.Limited({ waitMs, global: true, foreseen: true }));
    return Effect.acquireUseRelease(
      Effect.sync(() => waiting++),
      () => queue.withPermit(occupyAfter(delay)),
      () => Effect.sync(() => waiting--),
    );
  });

  /** Never joins the queue, so nothing waits behind it. */
  const enterInBackground = occupyAfter(() => (waiting > 0 ? WINDOW_MS : delay()));

  const attempt = <A>(
    entry: typeof enter,
    request: Effect.Effect<A, Failure>,
    waitLeftMs: number,
  ): Effect.Effect<A, Failure> =>
    Effect.flatMap(entry, (slot) =>
      Effect.flatMap(Effect.result(request), (result) => {
        slot.endedAt = now();
        if (Result.isSuccess(result)) {
          roundTrips.add(slot.sentAt, slot.endedAt);
          return Effect.succeed(result.success);
        }
        const { failure } = result;
        if (failure._tag === "Limited" && failure.global && !failure.foreseen)
          roundTrips.distrust(slot.endedAt);
        if (failure._tag !== "Limited" || !failure.foreseen) return Effect.fail(failure);
        // Nothing went out, so the slot goes back.
        if (slots.includes(slot)) slots.splice(slots.indexOf(slot), 1);
        if (failure.waitMs > waitLeftMs) return Effect.fail(failure);
        return Effect.delay(attempt(entry, request, waitLeftMs - failure.waitMs), failure.waitMs);
      }),
    );

  return (request, inBackground) => attempt(inBackground ? enterInBackground : enter, request, MAX_WAIT_MS);
});
