/** Puts a receipt's input to its bot, and gives the parts for the chat: those of the answer, or of a notice. */
import { Effect } from "effect";
import type { Access } from "./access.ts";
import { ChatAdapter } from "./adapter.ts";
import { type BotInfo, Bots, BotsError } from "./bots.ts";
import type { Lanes } from "./lanes.ts";
import { MAX_ANSWER_LENGTH, MAX_RESTARTS } from "./limits.ts";
import * as Notices from "./notices.ts";
import { type Receipt, requestIdOf, Stopped } from "./receipt.ts";
import { botsRetry } from "./schedules.ts";
import { split } from "./split.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";
import type { StoredAnswer } from "./store/receipts.ts";

export type Outcome = Omit<StoredAnswer, "queuePosition">;

export interface Turns {
  readonly run: (receipt: Receipt) => Effect.Effect<Outcome, Stopped>;
  /** The parts of an answer that was given earlier, read back from the transcript. */
  readonly recall: (receipt: Receipt, submissionId: string) => Effect.Effect<ReadonlyArray<string>, Stopped>;
  readonly cancel: (receipt: Receipt) => Effect.Effect<void>;
}

/** A turn that has been taken up this often may be what ends the process. */
const SUSPECT_AFTER = 2;

const headingOf = (bot: BotInfo, bots: ReadonlyArray<BotInfo>): string =>
  bots.some((other) => other.enabled && other !== bot) ? `**${Notices.plain(bot.name)}**\n` : "";

const isPassing = (error: BotsError | Stopped): boolean =>
  error._tag === "BotsError" && error.reason === "unavailable";

/** Waits out bots that are unavailable, and takes their defects for failures. */
const patiently = <A, E extends Stopped>(
  call: Effect.Effect<A, BotsError | E>,
): Effect.Effect<A, BotsError | E> =>
  call.pipe(
    Effect.catchIf(isPassing, () => Effect.retry(call, { while: isPassing, schedule: botsRetry })),
    Effect.catchDefect((defect) => Effect.fail(new BotsError({ reason: "failed", message: String(defect) }))),
  );

/** `suspects` is shared by all adapters, as the process is. */
export const make = Effect.fnUntraced(function* (
  access: Access,
  suspects: Lanes,
): Effect.fn.Return<Turns, never, Bots | ChatAdapter | Store> {
  const bots = yield* Bots;
  const store = yield* Store;
  const { maxMessageLength } = yield* ChatAdapter;

  const partsOf = (heading: string, answer: string): ReadonlyArray<string> =>
    split(heading + answer, maxMessageLength);

  const fromNotice = ({ text, reason }: Notices.Notice): Outcome => ({
    parts: split(text, maxMessageLength),
    submissionId: null,
    heading: "",
    reason,
  });

  const ask = Effect.fnUntraced(function* (receipt: Receipt): Effect.fn.Return<Outcome, BotsError | Stopped> {
    yield* access.permit(receipt);
    const known = yield* bots.list;
    const bot = known.find((candidate) => candidate.id === receipt.botId);
    if (!bot?.enabled) return fromNotice(Notices.noRecipient(bot ? "disabled" : "deleted", known));
    const submissionId = yield* bots.submit({
      requestId: requestIdOf(receipt),
      botId: bot.id,
      text: receipt.input ?? "",
      author: receipt.ownerId,
      destination: { adapterId: receipt.adapterId, channelId: receipt.channelId },
    });
    const answer = yield* bots.answer(submissionId);
    if (answer.length > MAX_ANSWER_LENGTH) return fromNotice(Notices.answerTooLong);
    const heading = headingOf(bot, known);
    const parts = answer.trim() === "" ? [] : partsOf(heading, answer);
    return parts.length > 0
      ? { parts, submissionId, heading, reason: null }
      : fromNotice(Notices.emptyAnswer);
  });

  const runOnce = (receipt: Receipt): Effect.Effect<Outcome, Stopped> =>
    Effect.catchTag(patiently(ask(receipt)), "BotsError", (error) =>
      Effect.as(
        Effect.logWarning(`Bot ${receipt.botId} did not answer receipt ${receipt.id}: ${error.message}`),
        fromNotice(Notices.turnFailed(error)),
      ),
    );

  /** Suspects run one at a time, and count a restart only when they run, so one cannot use up another's. */
  const runAgain = (receipt: Receipt): Effect.Effect<Outcome, Stopped> => {
    if (receipt.restarts >= MAX_RESTARTS) {
      const reason = `the server stopped during its turn, and during each of ${MAX_RESTARTS} further tries`;
      return Effect.fail(new Stopped({ state: "failed", reason }));
    }
    const counted = Effect.andThen(insist(store.countRestart(receipt.id)), runOnce(receipt));
    return Effect.andThen(
      access.permit(receipt),
      receipt.restarts < SUSPECT_AFTER ? counted : suspects.run("", counted),
    );
  };

  return {
    run: (receipt) => (receipt.resumed ? runAgain(receipt) : runOnce(receipt)),
    recall: (receipt, submissionId) =>
      patiently(bots.answer(submissionId)).pipe(
        Effect.map((answer) => partsOf(receipt.heading, answer)),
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
