/** Sends a receipt's parts in order, recording each, until they are all out or it has to give up. */
import { Clock, Effect, Result } from "effect";
import type { Access } from "./access.ts";
import type { GatewayTransportError } from "./adapter.ts";
import type { Connection, Session } from "./connection.ts";
import type { Cooldowns } from "./cooldowns.ts";
import { MAX_FAILURES, RECEIPT_LIFETIME } from "./limits.ts";
import { nonceOf, type Receipt, Stopped } from "./receipt.ts";
import { delayAfter, deliveryRetry } from "./schedules.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";

export type Deliver = (receipt: Receipt, parts: ReadonlyArray<string>) => Effect.Effect<void, Stopped>;

interface Backoff {
  failures: number;
  retryAt: number;
}

export const make = Effect.fnUntraced(function* (
  access: Access,
  connection: Connection,
  cooldowns: Cooldowns,
): Effect.fn.Return<Deliver, never, Store> {
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  /** Any wait can outdate the checks before it, so they are all made again until none has to wait. */
  const clearance = Effect.fnUntraced(function* (
    receipt: Receipt,
    retryAt: number,
  ): Effect.fn.Return<Session, Stopped> {
    for (;;) {
      const session = yield* connection.session;
      yield* access.permit(receipt);
      const now = clock.currentTimeMillisUnsafe();
      const wait = Math.max(retryAt - now, cooldowns.remaining(receipt.channelId, now));
      if (wait > 0) yield* Effect.sleep(Math.min(wait, RECEIPT_LIFETIME));
      else if (!session.hasEnded()) return session;
    }
  });

  const countFailure = Effect.fnUntraced(function* (
    receipt: Receipt,
    backoff: Backoff,
    error: GatewayTransportError,
  ): Effect.fn.Return<void, Stopped> {
    const failures = ++backoff.failures;
    const delay = Math.max(yield* delayAfter(deliveryRetry, failures), error.retryAfterMs ?? 0);
    backoff.retryAt = clock.currentTimeMillisUnsafe() + delay;
    if (error.permanent) return yield* new Stopped({ state: "failed", reason: error.message });
    yield* insist(store.saveRetry(receipt.id, { ...backoff, reason: error.message }));
    if (failures >= MAX_FAILURES) return yield* exhausted(error.message);
    yield* Effect.logWarning(
      `Receipt ${receipt.id} will be tried again in ${delay / 1000} s: ${error.message}`,
    );
  });

  /** Repeats one request to the platform until it succeeds. */
  const persevere = Effect.fnUntraced(function* <A>(
    receipt: Receipt,
    backoff: Backoff,
    request: (session: Session) => Effect.Effect<A, GatewayTransportError>,
  ): Effect.fn.Return<A, Stopped> {
    for (;;) {
      const session = yield* clearance(receipt, backoff.retryAt);
      const result = yield* Effect.result(request(session));
      if (Result.isSuccess(result)) return result.success;
      const error = result.failure;
      yield* cooldowns.observe(error, receipt.channelId, clock.currentTimeMillisUnsafe());
      // A dead token or a replaced connection is not this message's fault.
      if (!session.hasEnded() && !error.rateLimit?.foreseen) yield* countFailure(receipt, backoff, error);
    }
  });

  return Effect.fnUntraced(function* (receipt, parts) {
    if (receipt.failures >= MAX_FAILURES) return yield* exhausted("the platform kept failing");
    const backoff = { failures: receipt.failures, retryAt: receipt.retryAt };
    for (const [part, text] of parts.entries()) {
      if (part < receipt.sentParts) continue;
      const message = {
        channelId: receipt.channelId,
        replyTo: part === 0 ? receipt.messageId : undefined,
        text,
        nonce: nonceOf(receipt, part),
      };
      const messageId = yield* persevere(receipt, backoff, (session) =>
        session.call(() => session.connection.send(message)),
      );
      const sent = store.saveSent(receipt.id, part, messageId);
      const ending = { state: "delivered", reason: null, at: clock.currentTimeMillisUnsafe() } as const;
      const isLast = part === parts.length - 1;
      yield* insist(isLast ? store.atomically(Effect.andThen(sent, store.finish(receipt.id, ending))) : sent);
    }
  });
});

const exhausted = (lastError: string): Stopped =>
  new Stopped({ state: "failed", reason: `gave up after ${MAX_FAILURES} attempts: ${lastError}` });
