/**
 * Closes gaps. When messages may have been missed, a survey puts a gap on record for each place with something
 * new; each is then read on its own, and stays on record until it has been.
 */
import { Clock, Effect, FiberMap, Latch, Result, type Scope } from "effect";
import { ChatAdapter, type GatewayTransportError } from "./adapter.ts";
import { refusal } from "./authorization.ts";
import * as Holds from "./catch-up/holds.ts";
import { placeKey } from "./catch-up/open-since.ts";
import * as Reader from "./catch-up/reader.ts";
import * as Watermark from "./catch-up/watermark.ts";
import type { Accept } from "./intake.ts";
import { OWNER_DM, type Receipt } from "./receipt.ts";
import type { Gap } from "./reports.ts";
import { delayAfter, deliveryRetry } from "./schedules.ts";
import type { StoreError } from "./store-error.ts";
import { Store } from "./store.ts";

export interface CatchUp {
  /** For live messages. One that cannot be stored opens a gap. */
  readonly onMessage: Accept;
  readonly onGap: Effect.Effect<void>;
  /** Lets a question wait, briefly, for older ones that are still in history. Gives whether it had to. */
  readonly admit: (receipt: Receipt) => Effect.Effect<boolean>;
}

type Fault = GatewayTransportError | StoreError;
type Where = Pick<Gap, "channelId" | "parentChannelId">;

export const make = Effect.fnUntraced(function* (
  sources: Reader.Sources,
): Effect.fn.Return<CatchUp, StoreError, ChatAdapter | Store | Scope.Scope> {
  const {
    access,
    connection,
    attempts,
    intake: { onMessage: accept },
  } = sources;
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const read = Reader.make(sources);
  const holds = yield* Holds.make;
  /** Open from when messages may have been missed until their gaps are on record. */
  const surveyDue = Latch.makeUnsafe(true);
  const surveyUrgent = Latch.makeUnsafe();
  /** The places that are being read, each with the latch that a waiting message opens. */
  const reading = new Map<string, Latch.Latch>();
  let breaks = 0;

  const onGap = Effect.sync(() => {
    breaks++;
    surveyDue.openUnsafe();
  });
  const watermark = yield* Watermark.make(() => !surveyDue.isOpen(), onGap);
  const readers = yield* FiberMap.make<string>();

  const earliest = (where: Where): number => access.earliest(where, clock.currentTimeMillisUnsafe());

  /** A live message cuts the wait short, unless the platform asked for it. */
  const backOff = Effect.fnUntraced(function* (
    fault: Fault,
    failures: number,
    urgent: Latch.Latch,
  ): Effect.fn.Return<void> {
    if (failures === 1) yield* Effect.logWarning(`${adapter.label} cannot catch up yet: ${fault.message}`);
    const demanded = fault._tag === "GatewayTransportError" ? (fault.retryAfterMs ?? 0) : 0;
    const delay = yield* delayAfter(deliveryRetry, failures);
    yield* Effect.sleep(demanded);
    yield* Effect.timeoutOption(urgent.await, Math.max(0, delay - demanded));
  });

  const close = Effect.fnUntraced(function* (gap: Gap, urgent: Latch.Latch): Effect.fn.Return<void> {
    const key = gap.channelId;
    const release = holds.release((held) => held === key && !surveyDue.isOpen());
    const attempt = earliest(gap) === Infinity ? Effect.void : read(gap, urgent, () => earliest(gap));
    for (let failures = 1; ; failures++) {
      const result = yield* Effect.result(Effect.andThen(attempt, store.closeGap(adapter.id, key)));
      if (Result.isSuccess(result)) break;
      const fault = result.failure;
      yield* Effect.ignore(store.saveGap(adapter.id, { ...gap, reason: fault.message }));
      // The next survey tries again.
      if (fault._tag === "GatewayTransportError" && fault.permanent) break;
      urgent.closeUnsafe();
      yield* release;
      yield* backOff(fault, failures, urgent);
    }
    reading.delete(key);
    yield* release;
  });

  /** Records gaps for these places, and starts on every gap on record that `which` picks. */
  const open = Effect.fnUntraced(function* (
    places: ReadonlyArray<Where>,
    which: (gap: Gap) => boolean,
  ): Effect.fn.Return<void, StoreError> {
    const record = (where: Where): Effect.Effect<void, StoreError> =>
      store.saveGap(adapter.id, {
        ...where,
        since: Math.max(watermark.safeFrom(), earliest(where)),
        reason: null,
      });
    // Stopped first, or a reader that is about to finish would close the new gap with its own.
    yield* Effect.forEach(places, ({ channelId }) => FiberMap.remove(readers, channelId), { discard: true });
    if (places.length > 0) yield* store.atomically(Effect.forEach(places, record, { discard: true }));
    for (const gap of (yield* store.gaps(adapter.id)).filter(which)) {
      const urgent = Latch.makeUnsafe(holds.has(gap.channelId));
      yield* FiberMap.remove(readers, gap.channelId);
      reading.set(gap.channelId, urgent);
      yield* FiberMap.run(readers, gap.channelId, close(gap, urgent));
    }
  });

  const survey = Effect.gen(function* () {
    const session = yield* connection.session;
    const surveyed = breaks;
    const { history } = session.connection;
    let latest = 0;
    if (history && access.catchUpHours > 0) {
      // The DM goes first and alone, since listing the channels can fail or take a while.
      const direct = [{ channelId: OWNER_DM, parentChannelId: null }].filter((dm) => earliest(dm) < Infinity);
      yield* open(direct, (gap) => gap.channelId === OWNER_DM);
      const allowed = access.config.allowedChannelIds;
      const channels =
        allowed.length > 0
          ? yield* attempts.once(OWNER_DM, ({ connection: now, call }) =>
              call(() => (now.history ?? history).channels(allowed)),
            )
          : [];
      const changed = channels.flatMap(({ channelId, parentChannelId = null, latestAt }) => {
        latest = Math.max(latest, latestAt ?? 0);
        const since = Math.max(watermark.safeFrom(), earliest({ channelId, parentChannelId }));
        return since < Infinity && (latestAt ?? Infinity) >= since ? [{ channelId, parentChannelId }] : [];
      });
      yield* open(changed, (gap) => gap.channelId !== OWNER_DM);
    } else {
      yield* FiberMap.clear(readers);
      reading.clear();
      for (const gap of yield* store.gaps(adapter.id)) yield* store.closeGap(adapter.id, gap.channelId);
    }
    if (surveyed !== breaks) return;
    surveyDue.closeUnsafe();
    yield* holds.release((key) => !reading.has(key));
    if (surveyed === breaks) yield* watermark.advance(latest);
  });

  yield* Effect.gen(function* () {
    for (let failures = 0; ;) {
      yield* surveyDue.await;
      const result = yield* Effect.result(survey);
      failures = Result.isSuccess(result) ? 0 : failures + 1;
      surveyUrgent.closeUnsafe();
      if (Result.isFailure(result)) yield* backOff(result.failure, failures, surveyUrgent);
    }
  }).pipe(Effect.forkScoped({ startImmediately: true }));

  return {
    onGap,

    onMessage: (message) =>
      Effect.suspend(() => {
        if (message.sentAt === undefined) return accept(message);
        const handling = watermark.track(message.sentAt, accept(message));
        // Strangers cause no write.
        const isStranger = refusal(access.config, message.senderId, message) !== undefined;
        return isStranger ? handling : Effect.andThen(handling, watermark.checkpoint);
      }),
    admit: (receipt) =>
      Effect.suspend(() => {
        const key = placeKey(receipt);
        const urgent = reading.get(key);
        if (!urgent && !surveyDue.isOpen() && !holds.has(key)) return Effect.succeed(false);
        const hurry = Effect.all([
          urgent?.open ?? Effect.void,
          surveyDue.isOpen() ? surveyUrgent.open : Effect.void,
        ]);
        return Effect.as(Effect.andThen(hurry, holds.hold(receipt)), true);
      }),
  };
});
