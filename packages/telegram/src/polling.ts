/**
 * Long polling. Telegram forgets an update once a poll names a later offset, so Telegram's own queue is the
 * cursor: no offset is stored, and none is named beyond what the gateway has on disk.
 */
import type { GatewayHost } from "@crumble/gateway/adapter";
import { delayAfter } from "@crumble/gateway/support/schedules";
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect, Result, Schedule } from "effect";
import type { Backlog } from "./backlog.ts";
import { type Client, within } from "./client.ts";
import { explain, type Failure, isOutage, isSecondPoller } from "./errors.ts";
import type { Inbound } from "./inbound.ts";
import { contentsOf, decoder, Updates } from "./payloads.ts";
import { type Input, Unconfirmed, type Update } from "./unconfirmed.ts";

const BATCH_SIZE = 100;
const POLL_SECONDS = 25;
/** How much longer than it was asked to wait a request may take. */
export const GRACE_SECONDS = 10;
/** Before asking again for updates that Telegram still holds, which it would serve at once. */
const PAUSE_MS = 600;
/** Two pollers take turns, so a poll that works does not show that the other has gone. */
const RIVAL_MEMORY_MS = 30_000;

export const backoff: Schedule.Schedule<unknown> = Schedule.min([
  Schedule.exponential(PAUSE_MS),
  Schedule.spaced("15 seconds"),
]);
/** From here on, the delay is at its longest. */
const MAX_COUNTED_FAILURES = 6;

const decodeUpdates = decoder(Updates);

const getUpdates = Effect.fnUntraced(function* (
  client: Client,
  offset: number | undefined,
  timeout: number,
  isBacklog: boolean,
): Effect.fn.Return<ReadonlyArray<Update>, Failure> {
  const request = client.call((api, signal) =>
    api.getUpdates(
      { offset, timeout, limit: BATCH_SIZE, allowed_updates: ["message", "callback_query"] },
      signal,
    ),
  );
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
  let status: "down" | "troubled" | "well" = "down";
  let rivalUntil = -Infinity;
  /** A poll that was given up can still reach Telegram after the next one, and end that as a rival would. */
  let ownPollUntil = -Infinity;
  let failures = 0;

  const backOff = (atLeast = 0): Effect.Effect<void> =>
    Effect.flatMap(delayAfter(backoff, Math.min(++failures, MAX_COUNTED_FAILURES)), (delay) =>
      Effect.sleep(Math.max(delay, atLeast)),
    );

  for (;;) {
    const startedAt = elapsed(clock);
    const hasRival = startedAt < rivalUntil;
    // While there is something to find out, an empty answer is news too. Only a poll that waits meets a rival.
    const isUrgent: boolean =
      isBacklog || status === "down" || (!hasRival && (status === "troubled" || backlog.wanted.isOpen()));
    const timeout = isUrgent ? 0 : POLL_SECONDS;
    const progress = backlog.begin((timeout + GRACE_SECONDS) * 1000);
    const request = Effect.result(getUpdates(client, offset, timeout, isBacklog));
    const cutShort = hasRival
      ? Effect.delay(backlog.wanted.await, rivalUntil - startedAt)
      : backlog.wanted.await;
    const served: Result.Result<ReadonlyArray<Update>, Failure> | void = yield* isUrgent
      ? request
      : Effect.raceFirst(request, cutShort);
    if (!served) {
      ownPollUntil = elapsed(clock) + GRACE_SECONDS * 1000;
      continue;
    }
    progress.returned();

    if (Result.isFailure(served)) {
      const failure: Failure = served.failure;
      const error = explain(failure);
      if (failure.status === 401) return yield* host.onInvalidated(error);
      if (isSecondPoller(failure) && elapsed(clock) < ownPollUntil) {
        // A real rival comes back.
        ownPollUntil = -Infinity;
        continue;
      }
      if (isSecondPoller(failure)) rivalUntil = elapsed(clock) + RIVAL_MEMORY_MS;
      // A refusal shows that Telegram is there, so answers can go out.
      if (status === "down" && !isOutage(failure)) yield* host.onStatus("connected");
      status = isOutage(failure) ? "down" : "troubled";
      yield* host.onStatus(status === "down" ? "disconnected" : "error", error);
      // After a quiet week Telegram numbers its updates anew, and an old offset would discard them.
      offset = undefined;
      yield* backOff(failure.retryAfterMs);
      continue;
    }

    if (status === "down" || (status === "troubled" && !hasRival)) {
      status = "well";
      yield* host.onStatus("connected");
    }
    const isLastBatch = served.success.length < BATCH_SIZE;
    if (isLastBatch) isBacklog = false;
    const isTaken = yield* store(inbound, unconfirmed, unconfirmed.receive(served.success));
    offset = unconfirmed.offset;
    if (!isTaken) yield* backOff();
    else {
      failures = 0;
      // What a rival takes is never seen here.
      if (isLastBatch && unconfirmed.isAllStored && !hasRival) progress.emptied();
      // A proxy that does not let a poll wait must not cause a busy loop.
      const isHasty = !isUrgent && served.success.length === 0 && elapsed(clock) - startedAt < PAUSE_MS;
      if (isHasty || !unconfirmed.isAllStored) yield* Effect.sleep(PAUSE_MS);
    }
  }
});
