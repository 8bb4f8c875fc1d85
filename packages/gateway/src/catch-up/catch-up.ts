/**
 * Closes gaps. When messages may have been missed, a survey puts a gap on record for each place with something
 * new; each is then read on its own, and stays on record until it has been.
 */
import { Effect, FiberMap, Latch, Result, type Scope } from "effect";
import type { Cursor } from "../abilities.ts";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import * as Holds from "../receipts/holds.ts";
import { openedAt, placeKey } from "../store/open-since.ts";
import * as Reader from "./reader.ts";
import * as Watermark from "./watermark.ts";
import type { Accept, Intake } from "../intake/intake.ts";
import { OWNER_DM, type Receipt } from "../store/receipt.ts";
import type { Gap } from "../reports.ts";
import { cursorAt } from "../delivery/sending.ts";
import type { Recovery } from "../connection/recovery.ts";
import { Bots } from "../bots.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";

export interface CatchUp {
  /** For live messages. One that cannot be stored opens a gap. */
  readonly onMessage: Accept;
  readonly onGap: Effect.Effect<void>;
  /** How often messages may have been missed. */
  readonly gapCount: () => number;
  /** Takes in all that the owner has written in its chat since the receipt's message. Waits out passing faults. */
  readonly readSince: (
    receipt: Receipt,
    options: { readonly isFresh: boolean },
  ) => Effect.Effect<Reader.Reading>;
  readonly afterIntake: Intake["afterIntake"];
  /** Lets a question wait for older ones that are still in history. Undefined if it need not. */
  readonly admit: (receipt: Receipt) => Effect.Effect<void> | undefined;
}

const QUICK_TRIES = 3;
const QUICK_WAIT = 250;

type Fault = GatewayTransportError | StoreError;
type Where = Pick<Gap, "channelId" | "parentChannelId">;

export const make = Effect.fnUntraced(function* (
  sources: Reader.Sources,
  recovery: Recovery,
): Effect.fn.Return<CatchUp, StoreError, Bots | ChatAdapter | Store | Scope.Scope> {
  const {
    access,
    connection,
    attempts,
    intake: { onMessage: accept },
  } = sources;
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const bots = yield* Bots;
  const read = Reader.make(sources);
  const holds = yield* Holds.make;
  /** Open from when messages may have been missed until their gaps are on record. */
  const surveyDue = Latch.makeUnsafe(true);
  const surveyUrgent = Latch.makeUnsafe();
  /** The places that are being read, each with the latch that a waiting message opens. */
  const reading = new Map<string, Latch.Latch>();
  /** What has been read in each place for the sake of an agent's turn. */
  const readRanges = new Map<string, { readonly from: number; readonly end: Cursor }>();
  let breaks = 0;
  /** How far the survey that is due has got. Listing the channels can fail for long, which must not hold up the DM. */
  let surveyStage: "started" | "DM done" | "forbidden" = "started";
  const awaitsSurvey = (key: string): boolean =>
    surveyDue.isOpen() && (surveyStage === "started" || (surveyStage === "DM done" && key !== OWNER_DM));
  const releaseCaughtUp = holds.release((key) => !reading.has(key) && !awaitsSurvey(key));

  const onGap = Effect.sync(() => {
    breaks++;
    surveyStage = "started";
    surveyDue.openUnsafe();
  });
  const watermark = yield* Watermark.make(() => !surveyDue.isOpen(), onGap);
  const readers = yield* FiberMap.make<string>();

  /** Reading goes back further than `catchUpHours`, to tell the owner what was too old. Infinity for a closed place. */
  const startOf = (where: Where): number => Math.max(watermark.safeFrom(), openedAt(access.openSince, where));

  /**
   * Gives the wait after a failed read. While a message waits for that read, the first few are short. A live
   * message cuts a longer one short, unless the platform asked for it.
   */
  const waitsFor = (
    key: string,
    urgent: Latch.Latch,
    isAwaited: () => boolean,
  ): ((fault: Fault) => Effect.Effect<void>) => {
    const backoff = recovery.backoff();
    let quickTries = 0;
    return Effect.fnUntraced(function* (fault) {
      if (backoff.failures + quickTries === 0)
        yield* Effect.logWarning(`${adapter.label} cannot catch up yet: ${fault.message}`);
      const demanded = fault._tag === "GatewayTransportError" ? (fault.retryAfterMs ?? 0) : 0;
      urgent.closeUnsafe();
      if (isAwaited() && quickTries < QUICK_TRIES) {
        yield* Effect.sleep(Math.max(demanded, QUICK_WAIT * 2 ** quickTries++));
        return void urgent.openUnsafe();
      }
      yield* backoff.fail();
      yield* Effect.sleep(demanded);
      yield* Effect.raceFirst(urgent.await, backoff.wait(key));
      if (urgent.isOpen()) quickTries = 0;
    });
  };

  const isPermanent = (fault: Fault): boolean => fault._tag === "GatewayTransportError" && fault.permanent;

  const close = Effect.fnUntraced(function* (gap: Gap, urgent: Latch.Latch): Effect.fn.Return<void> {
    const key = gap.channelId;
    const since = Math.max(gap.since, openedAt(access.openSince, gap));
    const attempt = since === Infinity ? Effect.undefined : read(gap, { cursor: { at: since }, urgent });
    const wait = waitsFor(key, urgent, () => holds.has(key));
    for (;;) {
      const result = yield* Effect.result(Effect.andThen(attempt, store.closeGap(adapter.id, key)));
      if (Result.isSuccess(result)) break;
      yield* Effect.ignore(store.saveGap(adapter.id, { ...gap, reason: result.failure.message }));
      // The next survey tries again.
      if (isPermanent(result.failure)) break;
      yield* wait(result.failure);
    }
    reading.delete(key);
    yield* releaseCaughtUp;
  });

  const readSince: CatchUp["readSince"] = Effect.fnUntraced(function* (receipt, { isFresh }) {
    const { history, flushBacklog } = (yield* connection.session).connection;
    if (flushBacklog) yield* connection.whileOpen(flushBacklog);
    if (access.catchUpHours === 0) return "unreadable";
    if (isFresh || !history) return history || flushBacklog ? "read" : "unreadable";
    const key = placeKey(receipt);
    const urgent = Latch.makeUnsafe(true);
    const gap = { channelId: key, parentChannelId: receipt.parentChannelId };
    const at = receipt.sentAt ?? cursorAt(receipt.createdAt).at;
    // The messages of a queue would otherwise each read all those behind them.
    const earlier = readRanges.get(key);
    const range = earlier && earlier.from <= at && at <= earlier.end.at ? earlier : { from: at, end: { at } };
    const attempt = Effect.all([
      read(gap, { cursor: range.end, urgent }),
      read(gap, { cursor: { at }, urgent, onlyLookUntil: at }),
    ]);
    const wait = waitsFor(receipt.channelId, urgent, () => true);
    for (;;) {
      const result = yield* Effect.result(attempt);
      if (Result.isFailure(result)) {
        if (isPermanent(result.failure)) return "unreadable";
        yield* wait(result.failure);
        continue;
      }
      const [newer, around] = result.success;
      if (!newer || !around) return "unreadable";
      readRanges.set(key, { from: range.from, end: newer.end });
      return receipt.repeats !== null || around.messages.some(({ id }) => id === receipt.messageId)
        ? "read"
        : "message missing";
    }
  });

  /** Records gaps for these places, and starts on every gap on record that `which` picks. */
  const open = Effect.fnUntraced(function* (
    places: ReadonlyArray<Where>,
    which: (gap: Gap) => boolean,
  ): Effect.fn.Return<void, StoreError> {
    const record = (where: Where): Effect.Effect<void, StoreError> =>
      store.saveGap(adapter.id, {
        ...where,
        since: startOf(where),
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
      const direct = [{ channelId: OWNER_DM, parentChannelId: null }].filter((dm) => startOf(dm) < Infinity);
      yield* open(direct, (gap) => gap.channelId === OWNER_DM);
      if (surveyed === breaks && surveyStage === "started") surveyStage = "DM done";
      yield* releaseCaughtUp;
      const allowed = access.config.allowedChannelIds;
      const from = allowed.reduce(
        (first, channelId) => Math.min(first, startOf({ channelId, parentChannelId: null })),
        Infinity,
      );
      const channels =
        allowed.length > 0
          ? yield* attempts.once(OWNER_DM, ({ connection: now, call }) =>
              call(() => (now.history ?? history).channels(allowed, from)),
            )
          : [];
      const changed = channels.flatMap(({ channelId, parentChannelId = null, latestAt }) => {
        latest = Math.max(latest, latestAt ?? 0);
        const since = startOf({ channelId, parentChannelId });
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
    yield* releaseCaughtUp;
    if (surveyed === breaks) yield* watermark.advance(latest);
  });

  yield* Effect.gen(function* () {
    for (;;) {
      yield* surveyDue.await;
      const wait = waitsFor(OWNER_DM, surveyUrgent, () => !holds.isEmpty());
      for (;;) {
        const result = yield* Effect.result(survey);
        if (Result.isSuccess(result)) break;
        if (isPermanent(result.failure)) surveyStage = "forbidden";
        yield* Effect.andThen(releaseCaughtUp, wait(result.failure));
      }
    }
  }).pipe(Effect.forkScoped({ startImmediately: true }));

  return {
    onGap,
    gapCount: () => breaks,
    readSince,
    afterIntake: sources.intake.afterIntake,

    onMessage: (message) =>
      Effect.suspend(() => {
        if (message.sentAt === undefined) return accept(message);
        const handling = watermark.track(message.sentAt, accept(message));
        // Strangers cause no write.
        const isStranger = whyNotAllowed(access.config, message.senderId, message) !== undefined;
        return isStranger ? handling : Effect.andThen(handling, watermark.checkpoint);
      }),
    admit: (receipt) => {
      const key = placeKey(receipt);
      const urgent = reading.get(key);
      if (!urgent && !awaitsSurvey(key) && !holds.has(key)) return undefined;
      const hurry = Effect.all([
        urgent?.open ?? Effect.void,
        surveyDue.isOpen() ? surveyUrgent.open : Effect.void,
      ]);
      const hasDeadline = Effect.match(bots.list, {
        onSuccess: (known) => !known.some(({ id, hasSideEffects }) => hasSideEffects && id === receipt.botId),
        onFailure: () => true,
      });
      return Effect.andThen(hurry, holds.hold(receipt, { hasDeadline }));
    },
  };
});
