/**
 * Keeps requests under Discord's limits by waiting, as long as the wait is short.
 *
 * The SDK counts the global limit in windows of its own, which drift against Discord's and earn 429s at the
 * edges. Here a request holds its slot until a second after its answer, the latest that Discord can have
 * counted it, so no window can overflow wherever it starts.
 */
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect, Result, Schedule, Semaphore } from "effect";
import { Failure } from "./client.ts";

const WINDOW_MS = 1000;
/** Clocks round, and timers can fire a little early. */
const MARGIN_MS = 2;
/** Just over a channel's window. A longer wait goes back to the gateway, which stores it. */
const MAX_WAIT_MS = 6000;

/** One of the requests that a second has room for. */
interface Slot {
  freeAt: number;
}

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
  const slots: Array<Slot> = [];
  let waiting = 0;

  const now = (): number => elapsed(clock);

  /** How long until a slot may be free. One still in flight can end now, and be free a window later. */
  const delay = (): number => {
    const time = now();
    while (slots[0] && slots[0].freeAt <= time) slots.shift();
    return slots[0] && slots.length >= perSecond ? Math.min(slots[0].freeAt - time, WINDOW_MS) : 0;
  };

  const occupy = (): Slot => {
    // The slot frees itself even if the request hangs, so that other channels are not held up.
    const slot = { freeAt: now() + 2 * WINDOW_MS };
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
        slot.freeAt = Math.min(slot.freeAt, now() + WINDOW_MS + MARGIN_MS);
        if (Result.isSuccess(result)) return Effect.succeed(result.success);
        const { failure } = result;
        if (failure._tag !== "Limited" || !failure.foreseen) return Effect.fail(failure);
        // Nothing went out, so the slot goes back.
        if (slots.includes(slot)) slots.splice(slots.indexOf(slot), 1);
        if (failure.waitMs > waitLeftMs) return Effect.fail(failure);
        return Effect.delay(attempt(entry, request, waitLeftMs - failure.waitMs), failure.waitMs);
      }),
    );

  return (request, inBackground) => attempt(inBackground ? enterInBackground : enter, request, MAX_WAIT_MS);
});
