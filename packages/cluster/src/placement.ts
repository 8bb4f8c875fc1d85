/** Which group an account is in, and when it may start. */
import { crc32 } from "node:zlib";
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect, Semaphore } from "effect";

/** A cluster deals accounts out by the group. Each account's row has its number, so neither of these may change. */
export const GROUPS = 512;
export const groupOf = (accountId: string): number => crc32(accountId) % GROUPS;

/** Gives the wait for a turn to start. Turns are evenly spaced, so that a thousand accounts do not connect at once. */
export const startQueue = (perSecond: number): Effect.Effect<void> => {
  let nextAt = -Infinity;
  return Effect.gen(function* () {
    const clock = yield* Clock.Clock;
    const wait = nextAt - elapsed(clock);
    if (wait > 0) yield* Effect.sleep(wait);
    nextAt = elapsed(clock) + 1000 / perSecond;
  }).pipe(Semaphore.makeUnsafe(1).withPermit);
};
