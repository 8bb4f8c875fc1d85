/**
 * Long polling. Telegram forgets an update once a poll names a later offset, so Telegram's own queue is the
 * cursor: no offset is stored, and none is named beyond what the gateway has on disk.
 */
import type { GatewayHost } from "@crumble/gateway/adapter";
import { elapsed } from "@crumble/gateway/support/time";
import { doubling, keepingStatedWaits } from "@crumble/gateway/support/schedules";
import { Clock, Effect, Result, type Schedule } from "effect";
import type { Backlog } from "./backlog.ts";
import { type Client, within } from "./client.ts";
import { explain, Failure, isOutage, isSecondPoller } from "./errors.ts";
import type { Inbound } from "./inbound.ts";
import { contentsOf, decoder, Updates } from "./payloads.ts";
import { type Input, Unconfirmed, type Update } from "./unconfirmed.ts";

const BATCH_SIZE = 100;
const POLL_SECONDS = 25;
/** How much longer than it was asked to wait a request may take. */
export const GRACE_SECONDS = 10;
/** Before asking again for updates that Telegram still holds, which it would serve at once. */
const PAUSE_MS = 600;
/** A rival is another program that polls with the same token. The two take turns, so one good poll proves nothing. */
const RIVAL_MEMORY_MS = 30_000;

export const backoff: Schedule.Schedule<unknown> = doubling(PAUSE_MS, "15 seconds");
const pollRetries = keepingStatedWaits<Failure>(backoff);

const isDeadToken = ({ status }: Failure): boolean => status === 401;
const decodeUpdates = decoder(Updates);

const getUpdates = Effect.fnUntraced(function* (
  client: Client,
  offset: number | undefined,
  timeout: number,
  isBacklog: boolean,
): Effect.fn.Return<ReadonlyArray<Update>, Failure> {
  const request = client.call("getUpdates", {
    offset,
    timeout,
    limit: BATCH_SIZE,
    allowed_updates: ["message", "callback_query"],
  });
  const updates: Array<Update> = [];
  for (const update of yield* decodeUpdates(yield* within(timeout + GRACE_SECONDS)(request))) {
    const contents = contentsOf(update, yield* Clock.currentTimeMillis);
    if (!contents)
      yield* Effect.logWarning(`Telegram's update ${update.update_id} cannot be read, and is skipped.`);
    updates.push({ ...contents, id: update.update_id, isBacklog });
  }
  return updates;
});

/** Gives whether the gateway took them all. */
const store = (
  inbound: Inbound,
  unconfirmed: Unconfirmed,
  inputs: ReadonlyArray<Input>,
): Effect.Effect<boolean> =>
  Effect.forEach(inputs, (input) => Effect.map(inbound.unstored(input), (rest) => ({ input, rest }))).pipe(
    // In order, and all at once, so that they share commits.
    Effect.flatMap(
      Effect.forEach(
        ({ input, rest }) =>
          Effect.isSuccess(Effect.map(inbound.accept(rest), () => unconfirmed.markStored(input))),
        { concurrency: "unbounded" },
      ),
    ),
    Effect.match({ onSuccess: (taken) => taken.every(Boolean), onFailure: () => false }),
  );

/** Ends when the token is dead. */
export const poll = Effect.fnUntraced(function* (
  host: Pick<GatewayHost, "onStatus" | "onInvalidated">,
  client: Client,
  inbound: Inbound,
  backlog: Backlog,
): Effect.fn.Return<void> {
  const clock = yield* Clock.Clock;
  const unconfirmed = new Unconfirmed();
  let offset: number | undefined;
  let isBacklog = true;
  /** `refused` means that Telegram can be reached, but answers polls with an error. */
  let status: "unreachable" | "refused" | "working" = "unreachable";
  let rivalUntil = -Infinity;
  /** A poll that we abandoned can still reach Telegram after the next one, and cause a conflict as a rival would. */
  let abandonedUntil = -Infinity;

  const onFailure = Effect.fnUntraced(function* (failure: Failure): Effect.fn.Return<void, Failure> {
    if (isDeadToken(failure)) return yield* failure;
    if (isSecondPoller(failure) && elapsed(clock) < abandonedUntil) {
      // Only one conflict is overlooked. A real rival will cause another.
      abandonedUntil = -Infinity;
      return yield* pollOnce;
    }
    if (isSecondPoller(failure)) rivalUntil = elapsed(clock) + RIVAL_MEMORY_MS;
    // A refusal shows that Telegram is there, so answers can go out.
    if (status === "unreachable" && !isOutage(failure)) yield* host.onStatus("connected");
    status = isOutage(failure) ? "unreachable" : "refused";
    yield* host.onStatus(isOutage(failure) ? "disconnected" : "error", explain(failure));
    // After a quiet week Telegram numbers its updates anew, and an old offset would discard them.
    offset = undefined;
    return yield* failure;
  });

  const pollOnce: Effect.Effect<void, Failure> = Effect.gen(function* () {
    const startedAt = elapsed(clock);
    const hasRival = startedAt < rivalUntil;
    const isRecovering = status === "unreachable" || (status === "refused" && !hasRival);
    // An urgent poll does not wait for updates, because even an empty answer tells us something.
    // With a rival about, polls do wait: only a waiting poll shows whether the rival is still there.
    const isUrgent = isBacklog || isRecovering || (!hasRival && backlog.flushWaiting.isOpen());
    const timeout = isUrgent ? 0 : POLL_SECONDS;
    const progress = backlog.begin((timeout + GRACE_SECONDS) * 1000);
    const request = Effect.result(getUpdates(client, offset, timeout, isBacklog));
    const flushed = backlog.flushWaiting.await;
    const served = yield* isUrgent
      ? request
      : Effect.raceFirst(request, hasRival ? Effect.delay(flushed, rivalUntil - startedAt) : flushed);
    if (!served) {
      abandonedUntil = elapsed(clock) + GRACE_SECONDS * 1000;
      return yield* pollOnce;
    }
    progress.returned();
    if (Result.isFailure(served)) return yield* onFailure(served.failure);

    if (isRecovering) {
      status = "working";
      yield* host.onStatus("connected");
    }
    const isLastBatch = served.success.length < BATCH_SIZE;
    if (isLastBatch) isBacklog = false;
    const isTaken = yield* store(inbound, unconfirmed, unconfirmed.receive(served.success));
    offset = unconfirmed.offset;
    if (!isTaken) return yield* new Failure({ description: "an update could not be stored" });
    // A rival may have taken updates that we never saw.
    if (isLastBatch && unconfirmed.isAllStored && !hasRival) progress.emptied();
    // A proxy that does not let a poll wait must not cause a busy loop.
    const endedEarly = !isUrgent && served.success.length === 0 && elapsed(clock) - startedAt < PAUSE_MS;
    if (endedEarly || !unconfirmed.isAllStored) yield* Effect.sleep(PAUSE_MS);
  });

  yield* pollOnce.pipe(
    Effect.retry({ schedule: pollRetries, until: isDeadToken }),
    Effect.forever({ disableYield: true }),
    Effect.catch((failure) => host.onInvalidated(explain(failure))),
  );
});
