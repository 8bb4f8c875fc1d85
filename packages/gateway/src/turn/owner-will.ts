/**
 * Whether the owner still wants a message to be run by an agent. A `/stop` may be waiting in a gap, so the chat is
 * read up to the present first. Where that leaves a doubt, or the message is late, the owner is asked.
 */
import { Clock, Effect, Latch, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import type { CatchUp } from "../catch-up/catch-up.ts";
import { placeKey } from "../store/open-since.ts";
import type { Reading } from "../catch-up/reader.ts";
import type { Connection } from "../connection/connection.ts";
import type { Approvals } from "./approvals.ts";
import type { Delivery } from "../delivery/delivery.ts";
import { LATE_INPUT } from "../limits.ts";
import { ago } from "../text/notices.ts";
import type { Receipt } from "../store/receipt.ts";
import { elapsed } from "../support/time.ts";

/** What was known when the gateway last had the owner's word on a message: on its arrival, or on its confirmation. */
export interface Arrival {
  /** How many gaps there had been. Undefined if it was before this process started. */
  gaps: number | undefined;
  at: number;
  /** How late the message is, less the total time for which the gateway has been away. */
  lateness: number;
  /** When its chat was last known to hold nothing unseen, by the time of day and by elapsed time. */
  checkedAt: readonly [number, number];
  isFromBackup: boolean;
  isConfirmed: boolean;
}

export interface OwnerWill {
  readonly arrivalOf: (receipt: Receipt) => Effect.Effect<Arrival>;
  /** Waits until the chat is caught up. A receipt that turns out to be stopped is interrupted, here or later. */
  readonly catchUp: (receipt: Receipt, arrival: Arrival) => Effect.Effect<Reading>;
  /** Waits until what has arrived so far has taken effect, and for ever if that has ended the receipt. */
  readonly afterIntake: (receipt: Receipt) => Effect.Effect<void>;
  /** Waits for a chat to be read. That makes the message later, and the owner is told if it takes long. */
  readonly whileUnread: <A>(
    receipt: Receipt,
    arrival: Arrival,
    reading: Effect.Effect<A>,
  ) => Effect.Effect<A>;
  readonly isWanted: (receipt: Receipt, arrival: Arrival) => Effect.Effect<boolean>;
}

/** A message that has only just come cannot have been stopped yet, so the usual turn costs no request. */
const FRESH_FOR = 2000;
const EXPLAIN_AFTER = "10 seconds";
const UNREAD = "The agent waits: I cannot yet read what else you wrote here.";
const SLEEP_CHECK = 30_000;

export const make = Effect.fnUntraced(function* (
  access: Access,
  connection: Connection,
  approvals: Approvals,
  delivery: Delivery,
  history: () => CatchUp,
  isBusy: () => boolean,
): Effect.fn.Return<OwnerWill, never, Scope.Scope> {
  const clock = yield* Clock.Clock;
  const now = (): number => clock.currentTimeMillisUnsafe();
  let slept = 0;
  let awakeAt = 0;
  const watching = Latch.makeUnsafe();
  const timeAway = (): number => connection.downtime() + slept;

  const checkForSleep = Effect.suspend(() => {
    const overdue = watching.isOpen() ? now() - awakeAt - SLEEP_CHECK : 0;
    awakeAt = now();
    if (overdue < SLEEP_CHECK) return Effect.void;
    slept += overdue;
    return history().onGap;
  });
  // Nothing announces that the machine has slept, so a timer looks for it, but only while there is work.
  const tick = Effect.map(checkForSleep, () => isBusy() || watching.closeUnsafe());
  yield* watching.whenOpen(Effect.delay(tick, SLEEP_CHECK)).pipe(Effect.forever, Effect.forkScoped);

  const heardNow = (lateBy: number): Arrival => ({
    gaps: history().gapCount(),
    at: now(),
    lateness: lateBy - timeAway(),
    checkedAt: [now(), elapsed(clock)],
    isFromBackup: false,
    isConfirmed: false,
  });

  const whileUnread: OwnerWill["whileUnread"] = Effect.fnUntraced(function* (receipt, arrival, reading) {
    const [startedAt, awayBefore] = [elapsed(clock), timeAway()];
    const explain = Effect.delay(delivery.explainDelay(receipt, UNREAD), EXPLAIN_AFTER);
    const result = yield* Effect.raceFirst(
      reading,
      connection.session.pipe(Effect.andThen(explain), Effect.andThen(Effect.never)),
    );
    arrival.lateness += Math.max(0, elapsed(clock) - startedAt - (timeAway() - awayBefore));
    return result;
  });

  const catchUp: OwnerWill["catchUp"] = Effect.fnUntraced(function* (receipt, arrival) {
    for (;;) {
      yield* connection.session;
      yield* checkForSleep;
      const gaps = history().gapCount();
      const [time, ticks] = arrival.checkedAt;
      const isFresh = arrival.gaps === gaps && Math.max(now() - time, elapsed(clock) - ticks) < FRESH_FOR;
      const reading = yield* whileUnread(receipt, arrival, history().readSince(receipt, { isFresh }));
      yield* history().afterIntake(receipt);
      yield* checkForSleep;
      if (gaps !== history().gapCount() || !connection.current()) continue;
      if (!isFresh) arrival.checkedAt = [now(), elapsed(clock)];
      return reading;
    }
  });

  const doubtOf = (receipt: Receipt, arrival: Arrival, reading: Reading): string | undefined => {
    const question = `Run this message, which you wrote ${ago(now() - (receipt.sentAt ?? receipt.createdAt))}?`;
    // The original of a backup may have run or stopped it without leaving a reply.
    if (arrival.isFromBackup || arrival.lateness + timeAway() > LATE_INPUT) return question;
    if (reading === "message missing" && !arrival.isConfirmed)
      return `${question} It seems to have been deleted.`;
    if (arrival.gaps === history().gapCount()) return undefined;
    const isReadWhole =
      reading !== "unreadable" &&
      arrival.at >= access.earliest({ ...receipt, channelId: placeKey(receipt) }, now());
    return isReadWhole ? undefined : `${question} I was away, and cannot see whether you stopped it.`;
  };

  return {
    catchUp,
    whileUnread,
    afterIntake: (receipt) => history().afterIntake(receipt),

    arrivalOf: (receipt) =>
      Effect.map(checkForSleep, () => {
        watching.openUnsafe();
        const writtenAt = receipt.sentAt ?? receipt.createdAt;
        // A question that is asked again is read from the store too, but while the gateway runs.
        const isFromEarlierRun = receipt.resumed && (receipt.repeats === null || history().gapCount() === 0);
        if (!isFromEarlierRun) return heardNow(receipt.createdAt - writtenAt);
        const lateBy = Math.max(now(), receipt.createdAt) - writtenAt;
        return {
          ...heardNow(lateBy),
          gaps: undefined,
          at: receipt.createdAt,
          isFromBackup: receipt.restored,
        };
      }),

    isWanted: Effect.fnUntraced(function* (receipt, arrival) {
      for (;;) {
        const title = doubtOf(receipt, arrival, yield* catchUp(receipt, arrival));
        if (title === undefined) {
          // The gaps so far have been read, so they are no reason to look again.
          arrival.gaps = history().gapCount();
          return true;
        }
        if (!(yield* approvals.confirm(receipt, { title, detail: receipt.input ?? "" }))) return false;
        Object.assign(arrival, heardNow(0), { isConfirmed: true });
      }
    }),
  };
});
