/** Makes a receipt's requests to the platform, within its permission, its backoff and the platform's limits. */
import { Clock, Effect, Latch, Result } from "effect";
import type { Request } from "../abilities.ts";
import type { Access } from "../connection/access.ts";
import type { GatewayTransportError } from "../adapter.ts";
import type { Connection, Session } from "../connection/connection.ts";
import { type Cooldowns, isCooldown } from "../connection/cooldowns.ts";
import {
  BLIND_DRAIN_DEADLINE,
  DRAIN_DEADLINE,
  MAX_FAILURES,
  MAX_LIVE_REQUESTS,
  RECEIPT_LIFETIME,
} from "../limits.ts";
import { countFailedAttempt } from "../support/metrics.ts";
import { type Receipt, Stopped } from "../store/receipt.ts";
import type { Backoff } from "../connection/recovery.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";
import { elapsed } from "../support/time.ts";

export interface Attempts {
  /** Repeats a request until it succeeds, or the receipt has to stop. */
  readonly persevere: <A>(
    receipt: Receipt,
    backoff: Backoff,
    request: (session: Session) => Request<A>,
  ) => Effect.Effect<A, Stopped>;
  /** A session for one request that can be done without, if there is room for it beside the answers. */
  readonly spare: (receipt: Receipt) => Session | undefined;
  /** Takes note of such a request's error. A limit on a channel may be the request's own, so it holds up no answer. */
  readonly heed: (error: GatewayTransportError) => Effect.Effect<void>;
  /** One request that no receipt waits for, made once there is a connection and no cooldown. */
  readonly once: <A>(channelId: string, request: (session: Session) => Request<A>) => Request<A>;
  /** Waits until no request is under way. */
  readonly quiet: Effect.Effect<void>;
  /** Starts no more requests, and gives those under way a moment to end, so that they are not left in doubt. */
  readonly drain: Effect.Effect<void>;
}

export const make = Effect.fnUntraced(function* (
  access: Access,
  connection: Connection,
  cooldowns: Cooldowns,
): Effect.fn.Return<Attempts, never, Store> {
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const quiet = Latch.makeUnsafe(true);
  let underWay = 0;
  let draining = false;
  let drainDeadline = DRAIN_DEADLINE;
  /** How many requests each channel has waiting or under way. */
  const demand = new Map<string, number>();
  const spent = { second: 0, requests: 0 };

  /** Any wait can outdate the checks before it, so they are all made again until none has to wait. */
  const clearance = Effect.fnUntraced(function* (
    receipt: Receipt,
    backoff: Backoff,
  ): Effect.fn.Return<Session, Stopped> {
    if (backoff.failures > 0) yield* backoff.wait(receipt.channelId);
    for (;;) {
      const session = yield* connection.session;
      yield* access.permit(receipt);
      if (draining) return yield* Effect.never;
      const wait = cooldowns.remaining(receipt.channelId);
      if (wait > 0) yield* Effect.sleep(Math.min(wait, RECEIPT_LIFETIME));
      else if (!session.hasEnded()) return session;
    }
  });

  const countFailure = Effect.fnUntraced(function* (
    receipt: Receipt,
    backoff: Backoff,
    { message, permanent, rateLimit, retryAfterMs = 0 }: GatewayTransportError,
  ): Effect.fn.Return<void, Stopped> {
    yield* countFailedAttempt(receipt.adapterId, rateLimit ? "rate_limit" : "error");
    if (permanent)
      return yield* new Stopped({ state: "failed", reason: message, byPlatform: true, isChatDown: true });
    if (!(yield* backoff.fail())) return;
    const { failures } = backoff;
    const delay = Math.max(backoff.remaining, retryAfterMs);
    const retryAt = clock.currentTimeMillisUnsafe() + delay;
    if (backoff.isStored)
      yield* retryStorage(store.saveRetry(receipt.id, { failures, retryAt, lastError: message }));
    if (failures >= MAX_FAILURES) return yield* exhausted(message);
    yield* Effect.logWarning(
      `Receipt ${receipt.id} will be tried again in ${Math.round(delay / 1000)} s: ${message}`,
    );
  });

  const addDemand = (channelId: string, change: number): Effect.Effect<void> =>
    Effect.sync(() => {
      const count = (demand.get(channelId) ?? 0) + change;
      if (count > 0) demand.set(channelId, count);
      else demand.delete(channelId);
    });

  const heed: Attempts["heed"] = (error) =>
    error.rateLimit?.scope === "adapter" ? cooldowns.observe(error, "") : Effect.void;

  const once: Attempts["once"] = (channelId, request) =>
    Effect.flatMap(connection.session, (session) => {
      const wait = cooldowns.remaining(channelId);
      return wait > 0
        ? Effect.delay(once(channelId, request), wait)
        : Effect.tapError(request(session), heed);
    });

  const ended = Effect.suspend(() => (--underWay === 0 ? quiet.open : Effect.void));

  return {
    quiet: quiet.await,
    spare: (receipt) => {
      const now = clock.currentTimeMillisUnsafe();
      const isNeeded =
        underWay >= MAX_LIVE_REQUESTS ||
        demand.has(receipt.channelId) ||
        cooldowns.remaining(receipt.channelId) > 0;
      if (isNeeded || draining || !access.config.enabled || access.objection(receipt, now)) return undefined;
      if (elapsed(clock) - spent.second >= 1000)
        Object.assign(spent, { second: elapsed(clock), requests: 0 });
      return ++spent.requests <= MAX_LIVE_REQUESTS ? connection.current() : undefined;
    },
    heed,
    once,

    drain: Effect.suspend(() => {
      draining = true;
      return Effect.ignore(Effect.timeout(Effect.interruptible(quiet.await), drainDeadline));
    }),
    persevere: Effect.fnUntraced(
      function* (receipt, backoff, request) {
        if (backoff.failures >= MAX_FAILURES) return yield* exhausted("the platform kept failing");
        for (;;) {
          const session = yield* clearance(receipt, backoff);
          underWay++;
          drainDeadline = session.connection.history ? DRAIN_DEADLINE : BLIND_DRAIN_DEADLINE;
          quiet.closeUnsafe();
          const result = yield* Effect.ensuring(Effect.result(request(session)), ended);
          if (Result.isSuccess(result)) return result.success;
          const error = result.failure;
          yield* cooldowns.observe(error, receipt.channelId);
          // A dead token or a replaced connection is not this message's fault.
          if (session.hasEnded() || error.rateLimit?.foreseen) continue;
          yield* isCooldown(error)
            ? countFailedAttempt(receipt.adapterId, "rate_limit")
            : countFailure(receipt, backoff, error);
        }
      },
      (attempting, { channelId }) =>
        Effect.acquireUseRelease(
          addDemand(channelId, 1),
          () => attempting,
          () => addDemand(channelId, -1),
        ),
    ),
  };
});

const exhausted = (lastError: string): Stopped =>
  new Stopped({ state: "failed", reason: `${MAX_FAILURES} attempts failed: ${lastError}`, isChatDown: true });
