/** Puts a receipt's input to its bot, and gives the parts for the chat: those of the answer, or of a notice. */
import { Clock, Effect } from "effect";
import type { Access } from "./access.ts";
import { ChatAdapter } from "./adapter.ts";
import { type BotInfo, Bots, BotsError } from "./bots.ts";
import { type Composed, compose } from "./compose.ts";
import type { Approvals } from "./control/approvals.ts";
import type { Files } from "./files.ts";
import type { Lanes } from "./lanes.ts";
import { LATE_INPUT, MAX_ANSWER_LENGTH, MAX_RESTARTS } from "./limits.ts";
import type { During } from "./live.ts";
import * as Notices from "./notices.ts";
import { type Receipt, requestIdOf, Stopped } from "./receipt.ts";
import { botsRetry } from "./schedules.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";
import type { StoredAnswer } from "./store/receipts.ts";

export type Outcome = Omit<StoredAnswer, "queuePosition">;

export interface Turns {
  readonly run: (receipt: Receipt) => Effect.Effect<Outcome, Stopped>;
  /** A notice in place of a turn. */
  readonly refuse: (notice: Notices.Notice) => Outcome;
  /** The parts of an answer that was given earlier, read back from the transcript. */
  readonly recall: (receipt: Receipt, submissionId: string) => Effect.Effect<Composed, Stopped>;
  readonly cancel: (receipt: Receipt) => Effect.Effect<void>;
}

export interface Parts {
  readonly access: Access;
  readonly approvals: Approvals;
  readonly files: Files;
  readonly during: During;
  /** Shared by all adapters, as the process is. */
  readonly suspects: Lanes;
}

/** A turn that has been taken up this often may be what ends the process. */
const SUSPECT_AFTER = 2;

const headingOf = (bot: BotInfo, bots: ReadonlyArray<BotInfo>): string =>
  bots.some((other) => other.enabled && other !== bot) ? `**${Notices.plain(bot.name)}**\n` : "";

const isPassing = (error: BotsError | Stopped): boolean =>
  error._tag === "BotsError" && error.reason === "unavailable";

/** Waits out bots that are unavailable, and takes their defects for failures. */
const patiently = <A, E extends Stopped = never>(
  call: Effect.Effect<A, BotsError | E>,
): Effect.Effect<A, BotsError | E> =>
  call.pipe(
    Effect.catchIf(isPassing, () => Effect.retry(call, { while: isPassing, schedule: botsRetry })),
    Effect.catchDefect((defect) => Effect.fail(new BotsError({ reason: "failed", message: String(defect) }))),
  );

const minutesText = (millis: number): string =>
  millis < 120 * 60_000
    ? `${Math.round(millis / 60_000)} minutes`
    : `${Math.round(millis / 3_600_000)} hours`;

export const make = Effect.fnUntraced(function* ({
  access,
  approvals,
  files,
  during,
  suspects,
}: Parts): Effect.fn.Return<Turns, never, Bots | ChatAdapter | Store> {
  const adapter = yield* ChatAdapter;
  const bots = yield* Bots;
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  const refuse: Turns["refuse"] = ({ text, reason }) => ({
    ...compose(adapter, text),
    submissionId: null,
    heading: "",
    reason,
  });

  const ask = Effect.fnUntraced(function* (
    receipt: Receipt,
    bot: BotInfo,
    heading: string,
  ): Effect.fn.Return<Outcome, BotsError | Stopped> {
    const input = {
      requestId: requestIdOf(receipt),
      botId: bot.id,
      text: receipt.input ?? "",
      author: receipt.ownerId,
      destination: { adapterId: receipt.adapterId, channelId: receipt.channelId },
      conversation: receipt.conversation ?? undefined,
      files: receipt.files ? yield* files.load(receipt) : undefined,
    };
    yield* access.permit(receipt);
    const submissionId = yield* bots.submit(input, { approve: (request) => approvals.ask(receipt, request) });
    if (bot.hasSideEffects) yield* insist(store.markSubmitted(receipt.id));
    const answer = yield* during({ receipt, submissionId, heading }, bots.answer(submissionId));
    if (answer.length > MAX_ANSWER_LENGTH) return refuse(Notices.answerTooLong);
    const composed = compose(adapter, answer, heading);
    if (answer.trim() === "" || composed.parts.length === 0) return refuse(Notices.emptyAnswer);
    return { ...composed, submissionId, heading, reason: null };
  });

  /** Waiting behind another turn is not being late: the owner can see that, and can stop it. */
  const isWanted = (receipt: Receipt): Effect.Effect<boolean> => {
    const now = clock.currentTimeMillisUnsafe();
    const writtenAt = receipt.sentAt ?? receipt.createdAt;
    const wasAway = receipt.resumed || access.openedAt(receipt) > receipt.createdAt;
    // The original of a backup may have run or stopped it without leaving a reply.
    const isDoubtful = receipt.restored || (wasAway ? now : receipt.createdAt) - writtenAt > LATE_INPUT;
    if (receipt.submitted || !isDoubtful) return Effect.succeed(true);
    const title = `Run this message, which you wrote ${minutesText(now - writtenAt)} ago?`;
    return approvals.ask(receipt, { title, detail: receipt.input ?? "" });
  };

  /** Suspects run one at a time, and count a restart only when they run, so one cannot use up another's. */
  const again = <A, E>(receipt: Receipt, turn: Effect.Effect<A, E>): Effect.Effect<A, E | Stopped> => {
    if (receipt.restarts >= MAX_RESTARTS) {
      const reason = `the server stopped during its turn, and during each of ${MAX_RESTARTS} further tries`;
      return Effect.fail(new Stopped({ state: "failed", reason }));
    }
    // Only a death leaves the count standing. Stopping does not wait for the write.
    const takenBack = Effect.onInterrupt(turn, () =>
      Effect.forkDetach(Effect.ignore(store.countRestart(receipt.id, -1)), { startImmediately: true }),
    );
    const counted = Effect.andThen(insist(store.countRestart(receipt.id, 1)), takenBack);
    return receipt.restarts < SUSPECT_AFTER ? counted : suspects.run("", counted);
  };

  const run = Effect.fnUntraced(function* (receipt: Receipt): Effect.fn.Return<Outcome, BotsError | Stopped> {
    yield* access.permit(receipt);
    const known = yield* patiently(bots.list);
    const bot = known.find((candidate) => candidate.id === receipt.botId);
    if (!bot?.enabled) return refuse(Notices.noRecipient(bot ? "disabled" : "deleted", known));
    if (bot.hasSideEffects && !(yield* isWanted(receipt))) return refuse(Notices.notConfirmed);
    const turn = patiently(ask(receipt, bot, headingOf(bot, known)));
    return yield* receipt.resumed ? again(receipt, turn) : turn;
  });

  return {
    refuse,
    run: (receipt) =>
      Effect.catchTag(run(receipt), "BotsError", (error) =>
        Effect.as(
          Effect.logWarning(`Bot ${receipt.botId} did not answer receipt ${receipt.id}: ${error.message}`),
          refuse(Notices.turnFailed(error, receipt.botId)),
        ),
      ),
    recall: (receipt, submissionId) =>
      patiently(bots.answer(submissionId)).pipe(
        Effect.map((answer) => compose(adapter, answer, receipt.heading)),
        Effect.mapError(
          () => new Stopped({ state: "failed", reason: "the answer is no longer in the transcript" }),
        ),
      ),
    cancel: (receipt) =>
      Effect.catch(patiently(bots.cancel(requestIdOf(receipt))), (error) =>
        Effect.logWarning(`The turn of receipt ${receipt.id} could not be cancelled: ${error.message}`),
      ),
  };
});
