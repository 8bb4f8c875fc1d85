/** Puts a receipt's input to its bot, and gives the parts for the chat: those of the answer, or of a notice. */
import { Effect, type Fiber, FiberSet, Result, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter } from "../adapter.ts";
import { type BotInfo, Bots, BotsError, type Owner } from "../bots.ts";
import { type Composed, compose } from "../text/compose.ts";
import type { Approvals } from "./approvals.ts";
import type { Delivery } from "../delivery/delivery.ts";
import type { Arrival, OwnerWill } from "./owner-will.ts";
import type { Files } from "./files.ts";
import type { Lanes } from "../support/lanes.ts";
import { MAX_ANSWER_LENGTH, MAX_RESTARTS } from "../limits.ts";
import type { During } from "./live.ts";
import * as Notices from "../text/notices.ts";
import { questionIdOf, type Receipt, requestIdOf, Stopped } from "../store/receipt.ts";
import { botsRetry } from "../support/schedules.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { StoredAnswer } from "../store/receipts.ts";

export type Outcome = Omit<StoredAnswer, "queuePosition">;

export interface Turns {
  /** To be called as soon as the receipt is taken up, before it waits for anything. */
  readonly arrivalOf: OwnerWill["arrivalOf"];
  readonly whileUnread: OwnerWill["whileUnread"];
  /** The words by which the owner would know it. */
  readonly textOf: (receipt: Receipt) => Effect.Effect<string | undefined>;
  readonly run: (receipt: Receipt, arrival: Arrival) => Effect.Effect<Outcome, Stopped>;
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
  readonly delivery: Delivery;
  readonly will: OwnerWill;
  readonly during: During;
  /** Shared by all adapters, as the process is. */
  readonly suspects: Lanes;
}

/** A turn that has been taken up this often may be what ends the process. */
const SUSPECT_AFTER = 2;

const AGAIN_HINT = " `/again` asks it again.";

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

export const make = Effect.fnUntraced(function* ({
  access,
  approvals,
  files,
  delivery,
  will,
  during,
  suspects,
}: Parts): Effect.fn.Return<Turns, never, Bots | ChatAdapter | Store | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const bots = yield* Bots;
  const store = yield* Store;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const refuse: Turns["refuse"] = ({ text, reason }) => ({
    ...compose(adapter, text),
    submissionId: null,
    heading: "",
    reason,
    turnFailed: false,
  });

  /** What the bot had said, if anything, and then the notice. */
  const failureText = (notice: Notices.Notice, partial = ""): string =>
    [partial.slice(0, MAX_ANSWER_LENGTH).trimEnd(), notice.text + (bots.question ? AGAIN_HINT : "")]
      .filter(Boolean)
      .join("\n\n");

  const failed = (notice: Notices.Notice): Outcome => ({
    ...refuse({ ...notice, text: failureText(notice) }),
    turnFailed: true,
  });

  const outcomeOfError = (
    receipt: Receipt,
    error: BotsError,
    submissionId: string | null = null,
    heading = "",
  ): Effect.Effect<Outcome> => {
    const notice = Notices.turnFailed(error, receipt.botId);
    const outcome =
      error.reason === "cancelled"
        ? refuse(notice)
        : error.partial?.trim()
          ? {
              ...failed(notice),
              ...compose(adapter, failureText(notice, error.partial), heading),
              submissionId,
              heading,
            }
          : failed(notice);
    return Effect.as(
      Effect.logWarning(`Bot ${receipt.botId} did not answer receipt ${receipt.id}: ${error.message}`),
      outcome,
    );
  };

  const ask = Effect.fnUntraced(function* (
    receipt: Receipt,
    arrival: Arrival,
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
    let isDeclined = false;
    let explaining: Fiber.Fiber<void> | undefined;
    const owner: Owner = {
      // A `/stop` that came right behind the owner's Allow has to be seen before the tool runs.
      approve: (request) =>
        Effect.tap(approvals.ask(receipt, request), (isAllowed) =>
          isAllowed ? will.afterIntake(receipt) : Effect.void,
        ),
      stillWanted: Effect.map(will.isWanted(receipt, arrival), (isWanted) => !(isDeclined = !isWanted)),
      explainDelay: (text) =>
        Effect.sync(() => void (explaining ??= fork(delivery.explainDelay(receipt, text)))),
    };
    yield* access.permit(receipt);
    const submissionId = yield* bots.submit(input, owner);
    if (bot.hasSideEffects) yield* retryStorage(store.markSubmitted(receipt.id));
    const answered = yield* Effect.ensuring(
      Effect.result(during({ receipt, submissionId, heading }, bots.answer(submissionId))),
      Effect.sync(() => explaining?.interruptUnsafe()),
    );
    if (isDeclined) return refuse(Notices.notConfirmed);
    if (Result.isFailure(answered)) {
      const error = answered.failure;
      return yield* isPassing(error) ? error : outcomeOfError(receipt, error, submissionId, heading);
    }
    const answer = answered.success;
    if (answer.length > MAX_ANSWER_LENGTH) return refuse(Notices.answerTooLong);
    const composed = compose(adapter, answer, heading);
    if (answer.trim() === "" || composed.parts.length === 0) return failed(Notices.emptyAnswer);
    return { ...composed, submissionId, heading, reason: null, turnFailed: false };
  });

  /** Suspects run one at a time, and count a restart only when they run, so one cannot use up another's. */
  const afterRestart = <A, E>(receipt: Receipt, turn: Effect.Effect<A, E>): Effect.Effect<A, E | Stopped> => {
    if (receipt.restarts >= MAX_RESTARTS) {
      const reason = `the server stopped during its turn, and during each of ${MAX_RESTARTS} further tries`;
      return Effect.fail(new Stopped({ state: "failed", reason }));
    }
    // Only a death leaves the count standing. Stopping does not wait for the write.
    const takenBack = Effect.onInterrupt(turn, () =>
      Effect.forkDetach(Effect.ignore(store.countRestart(receipt.id, -1)), { startImmediately: true }),
    );
    const counted = Effect.andThen(retryStorage(store.countRestart(receipt.id, 1)), takenBack);
    return receipt.restarts < SUSPECT_AFTER ? counted : suspects.run("", counted);
  };

  const questionOf = (receipt: Receipt): Effect.Effect<string | undefined, BotsError> =>
    bots.question?.(requestIdOf({ ...receipt, messageId: questionIdOf(receipt) })) ?? Effect.undefined;

  /** One that was submitted before may have begun, and then there is nothing to confirm. Its bot asks if need be. */
  const ifWanted = Effect.fnUntraced(function* (
    receipt: Receipt,
    arrival: Arrival,
    turn: Effect.Effect<Outcome, BotsError | Stopped>,
  ): Effect.fn.Return<Outcome, BotsError | Stopped> {
    if (receipt.submitted) yield* will.catchUp(receipt, arrival);
    else if (!(yield* will.isWanted(receipt, arrival))) return refuse(Notices.notConfirmed);
    return yield* turn;
  });

  const run = Effect.fnUntraced(function* (
    stored: Receipt,
    arrival: Arrival,
  ): Effect.fn.Return<Outcome, BotsError | Stopped> {
    yield* access.permit(stored);
    const known = yield* patiently(bots.list);
    const bot = known.find((candidate) => candidate.id === stored.botId);
    if (!bot?.enabled) return refuse(Notices.noRecipient(bot ? "disabled" : "deleted", known));
    const input = stored.repeats === null ? stored.input : yield* patiently(questionOf(stored));
    if (input === undefined) return refuse(Notices.questionGone);
    const receipt = input === stored.input ? stored : { ...stored, input };
    const asking = patiently(ask(receipt, arrival, bot, headingOf(bot, known)));
    const turn = receipt.resumed ? afterRestart(receipt, asking) : asking;
    return yield* bot.hasSideEffects ? ifWanted(receipt, arrival, turn) : turn;
  });

  return {
    refuse,
    arrivalOf: will.arrivalOf,
    whileUnread: will.whileUnread,
    run: (receipt, arrival) =>
      Effect.catchTag(run(receipt, arrival), "BotsError", (error) => outcomeOfError(receipt, error)),
    recall: (receipt, submissionId) =>
      patiently<string>(bots.answer(submissionId)).pipe(
        Effect.catch((error) =>
          error.partial
            ? Effect.succeed(failureText(Notices.turnFailed(error, receipt.botId), error.partial))
            : new Stopped({ state: "failed", reason: "the answer is no longer in the transcript" }),
        ),
        Effect.map((answer) => compose(adapter, answer, receipt.heading)),
      ),
    textOf: (receipt) =>
      receipt.kind === "message" && !receipt.input
        ? Effect.orElseSucceed(questionOf(receipt), () => undefined)
        : Effect.succeed(
            receipt.kind === "control"
              ? (receipt.reason ?? undefined)
              : (receipt.input ?? receipt.parts?.[0]),
          ),
    cancel: (receipt) =>
      Effect.catch(patiently(bots.cancel(requestIdOf(receipt))), (error) =>
        Effect.logWarning(`The turn of receipt ${receipt.id} could not be cancelled: ${error.message}`),
      ),
  };
});
