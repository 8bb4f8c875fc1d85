/** The way of one receipt from its question to its last part, and the two queues that keep things in order. */
import { Effect } from "effect";
import { ChatAdapter } from "./adapter.ts";
import type { Deliver } from "./delivery.ts";
import { Lanes, type Ticket } from "./lanes.ts";
import type { Receipt, Stopped } from "./receipt.ts";
import { split } from "./split.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";
import type { Turns } from "./turns.ts";

export interface Pipeline {
  /** Takes the receipt's place in its queue as soon as it starts, so start receipts in order. */
  readonly run: (receipt: Receipt) => Effect.Effect<void, Stopped>;
  /** The position for text that is about to be queued. Stored, it restores the order after a restart. */
  readonly nextPosition: () => number;
}

export const make = Effect.fnUntraced(function* (
  turns: Turns,
  deliver: Deliver,
): Effect.fn.Return<Pipeline, never, ChatAdapter | Store> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  /** One for each bot in each destination: its answers keep the order of the questions. */
  const questions = new Lanes();
  /** One for each destination: the parts of two answers never mix. */
  const answers = new Lanes();
  let position = 0;

  const steps = Effect.fnUntraced(function* (
    receipt: Receipt,
    join: (lanes: Lanes, key: string) => Ticket,
  ): Effect.fn.Return<void, Stopped> {
    if (receipt.parts) {
      position = Math.max(position, receipt.queuePosition);
      yield* join(answers, receipt.channelId).wait;
      return yield* deliver(receipt, receipt.parts);
    }
    const asking = join(questions, `${receipt.channelId} ${receipt.botId}`);
    yield* asking.wait;
    const { text, ...outcome } = yield* turns.run(receipt);
    const parts = split(text, adapter.maxMessageLength);
    const sending = join(answers, receipt.channelId);
    yield* insist(store.saveAnswer(receipt.id, { ...outcome, parts, queuePosition: ++position }));
    asking.leave();
    yield* sending.wait;
    yield* deliver(receipt, parts);
  });

  return {
    nextPosition: () => ++position,
    run: (receipt) =>
      Effect.suspend(() => {
        const held: Array<Ticket> = [];
        const join = (lanes: Lanes, key: string): Ticket => {
          const ticket = lanes.join(key);
          held.push(ticket);
          return ticket;
        };
        return Effect.ensuring(
          steps(receipt, join),
          Effect.sync(() => held.forEach((ticket) => ticket.leave())),
        );
      }),
  };
});
