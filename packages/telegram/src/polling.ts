/**
 * Long polling. Telegram forgets an update once a poll names a later offset, so Telegram's own queue is the
 * cursor: no offset is stored, and none is named beyond what the gateway has on disk.
 */
import type { GatewayHost } from "@crumble/gateway/adapter";
import { delayAfter } from "@crumble/gateway/schedules";
import { Clock, Effect, Option, Result, Schedule, Schema } from "effect";
import { type Client, within } from "./client.ts";
import { explain, type Failure, isOutage, isSecondPoller } from "./errors.ts";
import type { Accept } from "./inbound.ts";
import { Contents, decoder, Updates } from "./payloads.ts";
import { Unconfirmed, type Update } from "./unconfirmed.ts";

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
const decodeContents = Schema.decodeUnknownOption(Contents);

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
    const contents = Option.getOrUndefined(decodeContents(update));
    if (!contents)
      yield* Effect.logWarning(`Telegram's update ${update.update_id} cannot be read, and is skipped.`);
    updates.push({ ...contents, id: update.update_id, isBacklog });
  }
  return updates;
});

/** Ends when the token is dead. */
export const poll = Effect.fnUntraced(function* (
  host: Pick<GatewayHost, "onStatus" | "onInvalidated">,
  client: Client,
  accept: Accept,
): Effect.fn.Return<void> {
  const clock = yield* Clock.Clock;
  const unconfirmed = new Unconfirmed();
  let offset: number | undefined;
  let isBacklog = true;
  let status: "down" | "troubled" | "well" = "down";
  let rivalSeenAt = -Infinity;
  let failures = 0;

  const backOff = (atLeast = 0): Effect.Effect<void> =>
    Effect.flatMap(delayAfter(backoff, Math.min(++failures, MAX_COUNTED_FAILURES)), (delay) =>
      Effect.sleep(Math.max(delay, atLeast)),
    );

  for (;;) {
    const startedAt = clock.currentTimeMillisUnsafe();
    const hasRival = startedAt - rivalSeenAt < RIVAL_MEMORY_MS;
    // While there is something to find out, an empty answer is news too.
    const isUrgent: boolean = isBacklog || (status !== "well" && !(hasRival && status === "troubled"));
    const served: Result.Result<ReadonlyArray<Update>, Failure> = yield* Effect.result(
      getUpdates(client, offset, isUrgent ? 0 : POLL_SECONDS, isBacklog),
    );

    if (Result.isFailure(served)) {
      const failure: Failure = served.failure;
      const error = explain(failure);
      if (failure.status === 401) return yield* host.onInvalidated(error);
      if (isSecondPoller(failure)) rivalSeenAt = clock.currentTimeMillisUnsafe();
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
    if (served.success.length < BATCH_SIZE) isBacklog = false;
    let isRefused = false;
    // All at once, so that they share commits.
    yield* Effect.forEach(
      unconfirmed.receive(served.success),
      (input) =>
        Effect.match(accept(input), {
          onSuccess: () => unconfirmed.markStored(input),
          onFailure: () => void (isRefused = true),
        }),
      { concurrency: "unbounded", discard: true },
    );
    offset = unconfirmed.offset;
    if (isRefused) yield* backOff();
    else {
      failures = 0;
      // A proxy that does not let a poll wait must not cause a busy loop.
      const isCutShort =
        !isUrgent && served.success.length === 0 && clock.currentTimeMillisUnsafe() - startedAt < PAUSE_MS;
      if (isCutShort || !unconfirmed.isAllStored) yield* Effect.sleep(PAUSE_MS);
    }
  }
});
