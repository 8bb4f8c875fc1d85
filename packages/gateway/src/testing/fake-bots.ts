/** Bots in memory. Their submissions outlive any gateway, as a transcript would. */
import { Effect } from "effect";
import { type BotInfo, type BotInput, type Bots, BotsError } from "../bots.ts";

export class FakeBots {
  bots: ReadonlyArray<BotInfo>;
  /** One entry for each request ID, in the order of first submission. */
  readonly submissions: Array<BotInput> = [];
  readonly cancelled: Array<string> = [];
  /** How many turns have begun, those cut off included. */
  turns = 0;
  reply: (input: BotInput) => Effect.Effect<string, BotsError> = ({ botId, text }) =>
    Effect.succeed(`${botId} heard: ${text}`);
  readonly #answers = new Map<string, string>();

  constructor(...ids: ReadonlyArray<string>) {
    this.bots = ids.map((id) => ({ id, name: id, enabled: true }));
  }

  readonly service: Bots["Service"] = {
    list: Effect.sync(() => this.bots),
    submit: (input) =>
      Effect.sync(() => {
        const known = this.submissions.findIndex((other) => other.requestId === input.requestId);
        return String(known >= 0 ? known : this.submissions.push(input) - 1);
      }),
    answer: (submissionId) =>
      Effect.suspend(() => {
        const input = this.submissions[Number(submissionId)];
        if (!input) return Effect.fail(new BotsError({ reason: "failed", message: "No such submission." }));
        const answer = this.#answers.get(submissionId);
        if (answer !== undefined) return Effect.succeed(answer);
        this.turns++;
        return Effect.tap(this.reply(input), (text) =>
          Effect.sync(() => this.#answers.set(submissionId, text)),
        );
      }),
    cancel: (requestId) => Effect.sync(() => void this.cancelled.push(requestId)),
  };
}
