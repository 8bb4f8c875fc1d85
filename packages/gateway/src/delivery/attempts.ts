/** Makes requests to the platform, within a receipt's permission, its backoff and the platform's limits. */
import { Clock, Context, Effect, Latch, Layer, Result } from "effect";
import type { Request } from "../abilities.ts";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import { type Chat, channelKey } from "../chat.ts";
import { Access } from "../connection/access.ts";
import { Connection } from "../connection/connection.ts";
import { Cooldowns, isCooldown } from "../connection/cooldowns.ts";
import { reasonToEnd } from "../connection/permission.ts";
import { Recovery } from "../connection/recovery.ts";
import type { Session } from "../connection/session.ts";
import { Waits } from "../connection/waits.ts";
import {
  BLIND_DRAIN_DEADLINE,
  DRAIN_DEADLINE,
  MAX_FAILURES,
  MAX_LIVE_REQUESTS,
  RECEIPT_LIFETIME,
} from "../limits.ts";
import { retryStorage } from "../store-error.ts";
import { ConfirmClaim } from "../store/accounts.ts";
import { type BaseReceipt, Stopped } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { countFailedAttempt } from "../support/metrics.ts";
import { elapsed } from "../support/time.ts";
import type { Backoff } from "./backoff.ts";

const exhausted = (lastError: string): Stopped =>
  new Stopped({
    state: "failed",
    reason: `${MAX_FAILURES} attempts failed: ${lastError}`,
    platformError: "kept failing",
  });

const make = Effect.gen(function* () {
  const [adapter, store, clock] = yield* Effect.all([ChatAdapter, Store, Clock.Clock]);
  const access = yield* Access;
  const connection = yield* Connection;
  const cooldowns = yield* Cooldowns;
  const recovery = yield* Recovery;
  const waits = yield* Waits;
  const confirmClaim = yield* ConfirmClaim;
  const quiet = Latch.makeUnsafe(true);
  let underWay = 0;
  let isDraining = false;
  let drainDeadline = DRAIN_DEADLINE;
  /** How many requests each channel has waiting or under way. */
  const demand = new Map<string, number>();
  /** When the latest requests were made, oldest first: those for receipts, and the extras that were let through. */
  const latest: Array<number> = Array.from({ length: MAX_LIVE_REQUESTS }, () => -Infinity);

  const noteRequest = (): void => {
    latest.shift();
    latest.push(elapsed(clock));
  };

  /** For requests that do not go through `awaitClearance`, which has the same check. */
  const fenced = (session: Session): Session => ({
    ...session,
    call: (...request) => Effect.flatMap(confirmClaim, () => session.call(...request)),
  });

  const sessionFor = ({ id }: BaseReceipt): Effect.Effect<Session> =>
    connection.current() ? connection.session : waits.during(id, "connection", connection.session);

  const isPermitted = (receipt: BaseReceipt): boolean =>
    access.config().enabled && !reasonToEnd(access.config(), receipt, clock.currentTimeMillisUnsafe());

  /** Any wait can outdate the checks before it, so they are all made again until none has to wait. */
  const awaitClearance = Effect.fnUntraced(function* (
    receipt: BaseReceipt,
    backoff: Backoff,
  ): Effect.fn.Return<Session, Stopped> {
    const retry = backoff.wait(clock, recovery, receipt.chat);
    if (retry) yield* waits.during(receipt.id, "retry", retry);
    for (;;) {
      const session = yield* sessionFor(receipt);
      yield* access.permit(receipt);
      yield* confirmClaim;
      if (isDraining) return yield* Effect.never;
      const wait = cooldowns.remaining(receipt.chat);
      if (wait > 0)
        yield* waits.during(receipt.id, "cooldown", Effect.sleep(Math.min(wait, RECEIPT_LIFETIME)));
      else if (!session.hasEnded() && isPermitted(receipt)) return session;
    }
  });

  const countFailure = Effect.fnUntraced(function* (
    { id }: BaseReceipt,
    backoff: Backoff,
    error: GatewayTransportError,
  ): Effect.fn.Return<void, Stopped> {
    const { message, permanent, rateLimit, retryAfterMs = 0 } = error;
    yield* countFailedAttempt(adapter.id, rateLimit || isCooldown(error) ? "rate_limit" : "error");
    if (isCooldown(error)) return;
    if (permanent) return yield* new Stopped({ state: "failed", reason: message, platformError: "refused" });
    if (!(yield* backoff.fail(clock))) return;
    const delay = Math.max(backoff.remaining(clock), retryAfterMs);
    if (backoff.isStored)
      yield* retryStorage(
        store.saveRetry(id, backoff.failures, clock.currentTimeMillisUnsafe() + delay, message),
      );
    if (backoff.failures >= MAX_FAILURES) return yield* exhausted(message);
    yield* Effect.annotateLogs(
      Effect.logWarning(`Receipt ${id} will be tried again in ${Math.round(delay / 1000)} s: ${message}`),
      { receipt: id },
    );
  });

  const addDemand = (chat: Chat, change: number): Effect.Effect<void> =>
    Effect.sync(() => {
      const count = (demand.get(channelKey(chat)) ?? 0) + change;
      if (count > 0) demand.set(channelKey(chat), count);
      else demand.delete(channelKey(chat));
    });

  const requestEnded = Effect.suspend(() => {
    noteRequest();
    return --underWay === 0 ? quiet.open : Effect.void;
  });

  /** For the error of a request that is no answer. A limit on its channel may be for that kind of request alone, so it holds up no answer. */
  const noteAdapterLimit = (error: GatewayTransportError, chat: Chat): Effect.Effect<void> =>
    error.rateLimit?.scope === "adapter" ? cooldowns.observe(error, chat) : Effect.void;

  const once = <A>(chat: Chat, request: (session: Session) => Request<A>): Request<A> =>
    Effect.flatMap(connection.session, (session) => {
      const wait = cooldowns.remaining(chat);
      return wait > 0
        ? Effect.delay(once(chat, request), wait)
        : Effect.tapError(request(fenced(session)), (error) => noteAdapterLimit(error, chat));
    });

  return {
    /** Repeats a request until it succeeds, or the receipt has to stop. */
    untilDone: Effect.fnUntraced(
      function* <A>(
        receipt: BaseReceipt,
        backoff: Backoff,
        request: (session: Session) => Request<A>,
      ): Effect.fn.Return<A, Stopped> {
        if (backoff.failures >= MAX_FAILURES) return yield* exhausted("the platform kept failing");
        for (;;) {
          const session = yield* awaitClearance(receipt, backoff);
          underWay++;
          quiet.closeUnsafe();
          drainDeadline = session.connection.history ? DRAIN_DEADLINE : BLIND_DRAIN_DEADLINE;
          const result = yield* Effect.ensuring(Effect.result(request(session)), requestEnded);
          if (Result.isSuccess(result)) return result.success;
          yield* cooldowns.observe(result.failure, receipt.chat);
          // A dead token or a replaced connection is not this message's fault, and a foreseen limit was no request.
          if (!session.hasEnded() && !result.failure.rateLimit?.foreseen)
            yield* countFailure(receipt, backoff, result.failure);
        }
      },
      (attempting, { chat }) =>
        Effect.acquireUseRelease(
          addDemand(chat, 1),
          () => attempting,
          () => addDemand(chat, -1),
        ),
    ),

    /** One request that no receipt waits for, made once there is a connection and no cooldown. */
    once,
    /** Waits until the adapter is connected, and shows the receipt as waiting for that. */
    sessionFor,
    noteAdapterLimit,

    /**
     * A session for one request that can be done without, such as typing, if answers leave room for it. They use up
     * the same allowance, so an adapter that answers steadily makes no extras at all.
     */
    sessionForExtra: (receipt: BaseReceipt): Session | undefined => {
      const isNeeded =
        underWay >= MAX_LIVE_REQUESTS ||
        elapsed(clock) - (latest[0] ?? -Infinity) < 1000 ||
        demand.has(channelKey(receipt.chat)) ||
        cooldowns.remaining(receipt.chat) > 0;
      const session = isNeeded || isDraining || !isPermitted(receipt) ? undefined : connection.current();
      if (!session) return undefined;
      noteRequest();
      return fenced(session);
    },

    /** Waits until no receipt has a request under way. */
    quiet: quiet.await,

    /** Starts no more requests, and gives those under way a moment to end, so that they are not left in doubt. */
    drain: Effect.suspend(() => {
      isDraining = true;
      return Effect.ignore(Effect.timeout(Effect.interruptible(quiet.await), drainDeadline));
    }),
  };
});

export class Attempts extends Context.Service<Attempts>()("crumble/Attempts", { make }) {
  static readonly layer = Layer.effect(this, make);
}
