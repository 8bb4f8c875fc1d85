/**
 * Discord allows about 1,000 new sessions a day, and resets the token of a bot that asks for more.
 *
 * The pace depends on Discord's own count alone. Nothing is remembered here, so restarting the process makes
 * a wait neither shorter nor longer.
 */
import { Effect } from "effect";
import { Failure, type Requester } from "./client.ts";
import { decoder, GatewayInfo, type SessionLimit } from "./payloads.ts";

const DAY_MS = 24 * 60 * 60_000;
/** The share of the daily sessions that is used without waiting, and the share that is never used. */
const FREE_SHARE = 0.5;
const RESERVE_SHARE = 0.05;
/** A longer wait goes back to the gateway, which shows it. */
const MAX_WAIT_MS = 20_000;
/** Prevents a tight loop when Discord's count does not change. */
const MIN_WAIT_MS = 1000;

const decodeInfo = decoder(GatewayInfo, "socket address");

/**
 * How long until the next session may start. What is neither free nor reserved is released evenly over the day,
 * so the fewer are left, the closer to the reset the next one comes.
 */
export const identifyDelay = ({ total, remaining, reset_after }: SessionLimit): number => {
  const reserve = Math.ceil(total * RESERVE_SHARE);
  const rationed = total * (1 - FREE_SHARE) - reserve;
  const leftAfterThis = remaining - 1 - reserve;
  if (leftAfterThis >= rationed) return 0;
  if (leftAfterThis < 0) return Math.max(reset_after, MIN_WAIT_MS);
  return Math.max(0, Math.ceil(reset_after - (leftAfterThis / rationed) * DAY_MS));
};

/** Succeeds when Discord's count, just read, has room for one more session. */
export const awaitBudget = Effect.fnUntraced(function* (
  request: Requester,
): Effect.fn.Return<GatewayInfo, Failure> {
  for (let waited = 0; ;) {
    const info = yield* decodeInfo(yield* request({ method: "GET", path: "/gateway/bot" }));
    const delay = identifyDelay(info.session_start_limit);
    if (delay === 0) return info;
    const waitMs = Math.max(delay, MIN_WAIT_MS);
    waited += waitMs;
    if (waited > MAX_WAIT_MS)
      return yield* Effect.fail(Failure.Rationed({ waitMs, remaining: info.session_start_limit.remaining }));
    yield* Effect.sleep(waitMs);
  }
});
