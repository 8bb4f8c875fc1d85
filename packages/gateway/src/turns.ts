/** Puts a receipt's input to its bot, and gives the text for the chat: the answer, or a notice. */
import { Effect } from "effect";
import type { Access } from "./access.ts";
import { type BotInfo, Bots, BotsError } from "./bots.ts";
import * as Notices from "./notices.ts";
import { type Receipt, requestIdOf, type Stopped } from "./receipt.ts";
import { botsRetry } from "./schedules.ts";

export interface Outcome {
  readonly text: string;
  /** Set when the text is an answer. */
  readonly submissionId: string | null;
  /** Set when the text is a notice. */
  readonly reason: string | null;
}

export interface Turns {
  readonly run: (receipt: Receipt) => Effect.Effect<Outcome, Stopped>;
  readonly cancel: (receipt: Receipt) => Effect.Effect<void>;
}

const fromNotice = (notice: Notices.Notice): Outcome => ({ ...notice, submissionId: null });

const heading = (bot: BotInfo, bots: ReadonlyArray<BotInfo>): string =>
  bots.some((other) => other.enabled && other !== bot) ? `**${Notices.plain(bot.name)}**\n` : "";

const isPassing = (error: BotsError | Stopped): boolean =>
  error._tag === "BotsError" && error.reason === "unavailable";

export const make = Effect.fnUntraced(function* (access: Access): Effect.fn.Return<Turns, never, Bots> {
  const bots = yield* Bots;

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
    if (answer.trim() === "") return fromNotice(Notices.emptyAnswer);
    return { text: heading(bot, known) + answer, submissionId, reason: null };
  });

  return {
    run: (receipt) =>
      ask(receipt).pipe(
        Effect.catchIf(isPassing, () =>
          Effect.retry(ask(receipt), { while: isPassing, schedule: botsRetry }),
        ),
        Effect.catchDefect((defect) =>
          Effect.fail(new BotsError({ reason: "failed", message: String(defect) })),
        ),
        Effect.catchTag("BotsError", (error) =>
          Effect.as(
            Effect.logWarning(`Bot ${receipt.botId} did not answer receipt ${receipt.id}: ${error.message}`),
            fromNotice(Notices.turnFailed(error)),
          ),
        ),
      ),
    cancel: (receipt) =>
      bots.cancel(requestIdOf(receipt)).pipe(
        Effect.retry({ while: isPassing, schedule: botsRetry }),
        Effect.catchCause((cause) =>
          Effect.logWarning(`Could not cancel the turn of receipt ${receipt.id}`, cause),
        ),
      ),
  };
});
