/** The way of one receipt from its question to its last part, and the queues that keep things in order. */
import { Effect } from "effect";
import type { Delivery } from "../delivery/delivery.ts";
import type { Files } from "../turn/files.ts";
import { awaitFirst, Lanes, type Ticket } from "../support/lanes.ts";
import { OWNER_DM, type Receipt, Stopped } from "../store/receipt.ts";
import type { Recovery } from "../connection/recovery.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { Turns } from "../turn/turns.ts";

export interface Observer {
  readonly onAnswered: () => void;
  /** A turn that failed counts as failed, even though its notice has arrived. */
  readonly onDelivered: (state: "delivered" | "failed") => Effect.Effect<void>;
  /** The receipt keeps its place until this ends. A restart before then would put it first again. */
  readonly onStopped: (stopped: Stopped) => Effect.Effect<void>;
}

export interface Pipeline {
  /** Takes the receipt's place in its queue as soon as it starts, so start receipts in order. */
  readonly run: (receipt: Receipt, observer: Observer) => Effect.Effect<void>;
}

type Join = (lanes: Lanes, key: string) => Ticket;

/** `admit` lets a question wait for older ones that are still being read from history. */
export const make = Effect.fnUntraced(function* (
  admit: (receipt: Receipt) => Effect.Effect<void> | undefined,
  files: Files,
  turns: Turns,
  delivery: Delivery,
  recovery: Recovery,
): Effect.fn.Return<Pipeline, never, Store> {
  const store = yield* Store;
  /** Keeps the order of questions while some are being reconsidered. */
  const admitted = new Lanes();
  /** One for each bot in each destination: its answers keep the order of the questions. */
  const questions = new Lanes();
  /** One for each destination: the parts of two answers never mix. */
  const answers = new Lanes();
  /** Stored on joining `answers` and before any send, so that a restart puts the same answer first. */
  let position = 0;

  /** History can hold a `/new` from before the question, or the message that it replies to. */
  const reconsider = (receipt: Receipt): Effect.Effect<Receipt> =>
    Effect.map(retryStorage(store.reconsider(receipt.id)), (changes) => ({ ...receipt, ...changes }));

  const answer = Effect.fnUntraced(function* (
    stored: Receipt,
    join: Join,
    onAnswered: () => void,
  ): Effect.fn.Return<"failed" | void, Stopped> {
    const backoff = yield* recovery.backoffOf(stored);
    const arrival = yield* turns.arrivalOf(stored);
    const hold = admit(stored);
    const wasHeld = hold !== undefined;
    if (hold) yield* turns.whileUnread(stored, arrival, hold);
    const entering =
      wasHeld || admitted.isBusy(stored.channelId) ? join(admitted, stored.channelId) : undefined;
    const receipt = wasHeld ? yield* reconsider(stored) : stored;
    if (entering) yield* awaitFirst(entering);
    const asking = join(questions, `${receipt.channelId} ${receipt.botId}`);
    entering?.leave();
    const objection = receipt.files ? yield* files.fetch(receipt) : undefined;
    yield* awaitFirst(asking);
    if (receipt.restored) yield* delivery.checkRestored(receipt, backoff);
    const outcome = objection ? turns.refuse(objection) : yield* turns.run(receipt, arrival);
    onAnswered();
    const sending = join(answers, receipt.channelId);
    yield* retryStorage(store.saveAnswer(receipt.id, { ...outcome, queuePosition: ++position }));
    asking.leave();
    yield* awaitFirst(sending);
    yield* delivery.deliver(receipt, backoff, outcome);
    if (outcome.turnFailed) return "failed";
  });

  const send = Effect.fnUntraced(function* (stored: Receipt, join: Join): Effect.fn.Return<void, Stopped> {
    const backoff = yield* recovery.backoffOf(stored);
    if (stored.kind === "control")
      return yield* delivery.deliver(stored, backoff, { parts: stored.parts ?? [], file: null });
    const addressing = stored.channelId === OWNER_DM ? join(answers, OWNER_DM) : undefined;
    const receipt = addressing
      ? yield* Effect.andThen(awaitFirst(addressing), delivery.address(stored, backoff))
      : stored;
    const sending = join(answers, receipt.channelId);
    if (receipt.queuePosition !== null) position = Math.max(position, receipt.queuePosition);
    else yield* retryStorage(store.saveQueued(receipt.id, receipt.channelId, ++position));
    addressing?.leave();
    yield* awaitFirst(sending);
    if (receipt.restored) yield* delivery.checkRestored(receipt, backoff);
    const { parts, file, submissionId } = receipt;
    yield* delivery.deliver(
      receipt,
      backoff,
      parts ? { parts, file } : yield* turns.recall(receipt, submissionId ?? ""),
    );
  });

  return {
    run: (receipt, { onAnswered, onDelivered, onStopped }) =>
      Effect.suspend(() => {
        const held: Array<Ticket> = [];
        const join: Join = (lanes, key) => {
          const ticket = lanes.join(key);
          held.push(ticket);
          return ticket;
        };
        return (receipt.input === null ? send(receipt, join) : answer(receipt, join, onAnswered)).pipe(
          Effect.catchDefect((defect) =>
            Effect.fail(
              new Stopped({ state: "failed", reason: `the gateway broke down: ${String(defect)}` }),
            ),
          ),
          Effect.matchEffect({
            onFailure: onStopped,
            onSuccess: (state) => onDelivered(state ?? "delivered"),
          }),
          Effect.ensuring(Effect.sync(() => held.forEach((ticket) => ticket.leave()))),
        );
      }),
  };
});
