/**
 * Keeps requests under Discord's limits by waiting, as long as the wait is short.
 *
 * The SDK counts the global limit in windows of its own, which drift against Discord's and earn 429s at the
 * edges. So the count is made here.
 */
import { makeSlots, type Slot, WINDOW_MS } from "@crumble/gateway/support/slots";
import { Effect, Result, Schedule, Semaphore } from "effect";
import { Failure } from "./client.ts";

/** Just over a channel's window. A longer wait goes back to the gateway, which stores it. */
const MAX_WAIT_MS = 6000;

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
  const slots = yield* makeSlots(perSecond);
  const queue = yield* Semaphore.make(1);
  const takeSlot = slots.take();
  let waiting = 0;

  const enter: Effect.Effect<Slot, Failure> = Effect.suspend(() => {
    if (waiting === 0 && slots.delay() === 0) return takeSlot;
    const waitMs = Math.floor(waiting / perSecond) * WINDOW_MS;
    if (waitMs >= MAX_WAIT_MS) return Effect.fail(Failure.Limited({ waitMs, global: true, foreseen: true }));
    return Effect.acquireUseRelease(
      Effect.sync(() => waiting++),
      () => queue.withPermit(takeSlot),
      () => Effect.sync(() => waiting--),
    );
  });

  /** Never joins the queue, so nothing waits behind it. */
  const enterInBackground = slots.take(() => (waiting > 0 ? WINDOW_MS : slots.delay()));

  const attempt = <A>(
    entry: typeof enter,
    request: Effect.Effect<A, Failure>,
    waitLeftMs: number,
  ): Effect.Effect<A, Failure> =>
    Effect.flatMap(entry, (slot) =>
      Effect.flatMap(Effect.result(request), (result) => {
        slots.end(slot, Result.isSuccess(result));
        if (Result.isSuccess(result)) return Effect.succeed(result.success);
        const { failure } = result;
        if (failure._tag !== "Limited") return Effect.fail(failure);
        if (!failure.foreseen) {
          if (failure.global) slots.distrust();
          return Effect.fail(failure);
        }
        slots.giveBack(slot);
        if (failure.waitMs > waitLeftMs) return Effect.fail(failure);
        return Effect.delay(attempt(entry, request, waitLeftMs - failure.waitMs), failure.waitMs);
      }),
    );

  return (request, inBackground) => attempt(inBackground ? enterInBackground : enter, request, MAX_WAIT_MS);
});
