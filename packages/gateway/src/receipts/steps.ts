/** The receipt's state machine: for each state, the queue that it waits in and the step that leads to the next. */
import { Context, Effect, Layer, Match } from "effect";
import { ChatAdapter } from "../adapter.ts";
import { channelKey } from "../chat.ts";
import { Backoff } from "../delivery/backoff.ts";
import { Delivery } from "../delivery/delivery.ts";
import { retryStorage } from "../store-error.ts";
import {
  isQueued,
  NOTHING_SENT,
  type Outcome,
  type Resending,
  type Sending,
  STOPPED,
  type Stopped,
  type Unaddressed,
  type Unrouted,
} from "../store/receipt.ts";
import type { EndState } from "../store/receipts.ts";
import { Store } from "../store/store.ts";
import { Files } from "../turn/files.ts";
import type { Question } from "../turn/owner-will.ts";
import { Turns } from "../turn/turns.ts";
import { makeCompletion } from "./completion.ts";
import { routingQueue, sendQueue, turnQueue } from "./queues.ts";

/** The bot has answered, and that is not stored yet. */
interface Answered extends Omit<Sending, "_tag"> {
  readonly _tag: "Answered";
  readonly outcome: Outcome;
}

interface Addressing extends Unaddressed, Pick<Question, "lastWord"> {}

/** A `/now` that no running turn has taken. It goes ahead of the questions that wait. */
interface Urgent extends Question {
  readonly isUrgent: true;
}

export type State = Unrouted | Addressing | Question | Urgent | Answered | Sending | Resending;
export type Run = Effect.Effect<State | { readonly _tag: "Ended"; readonly state: EndState }, Stopped>;

export interface Step {
  readonly span: "intake" | "turn" | "deliver";
  /** The response to a command waits in none. */
  readonly queue: string | undefined;
  readonly isUrgent?: boolean;
  /** Called if it has to wait in the queue. It gives the function to call when the wait ends. */
  readonly onQueued?: (queue: string) => (() => void) | undefined;
  /** What cannot wait for its place in the queue, such as storing the answer. Its result is the rest of the step. */
  readonly prepare: Effect.Effect<Run, Stopped>;
}

const make = Effect.gen(function* () {
  const [store, delivery, files, turns] = yield* Effect.all([Store, Delivery, Files, Turns]);
  const { id: adapterId } = yield* ChatAdapter;
  const completion = yield* makeCompletion;
  /** Stored before any send, so that a restart puts the same answer first. It only ever grows. */
  let lastPosition = 0;

  const complete = (receipt: Unrouted): Step => ({
    span: "intake",
    queue: routingQueue(receipt.chat),
    prepare: Effect.as(completion.awaitSequel(receipt), completion.handBack(receipt)),
  });

  const findDm = Effect.fnUntraced(function* (receipt: Addressing): Effect.fn.Return<Question, Stopped> {
    const chat = yield* delivery.findDm(receipt, new Backoff({ isStored: false }));
    const addressed = yield* retryStorage(store.address(receipt.id, chat.channelId));
    // Until now, a `/stop` in the DM could not find it.
    const channel = { adapterId, channelId: chat.channelId };
    if (yield* retryStorage(store.wasStoppedAfter(channel, receipt.createdAt, receipt.botId)))
      return yield* STOPPED;
    return { ...receipt, ...addressed, _tag: "Asking", chat };
  });

  const address = (receipt: Addressing): Step => ({
    span: "intake",
    queue: routingQueue(receipt.chat),
    prepare: Effect.succeed(findDm(receipt)),
  });

  /** Files are fetched at once, before their addresses can expire. */
  const ask = (question: Question | Urgent): Step => {
    const answered = (outcome: Outcome): Answered => ({
      ...question,
      ...NOTHING_SENT,
      _tag: "Answered",
      source: "new",
      content: outcome.content,
      outcome,
    });
    const checkBackup =
      question.source === "backup"
        ? Effect.flatMap(Backoff.of(question), (backoff) =>
            delivery.checkBackup(question, backoff, { isQuestion: true }),
          )
        : Effect.void;
    const isUrgent = "isUrgent" in question;
    // After a restart, a `/now` that was submitted has been dealt with by its bot, and must stop no other turn.
    if (question.intent === "now" && !isUrgent && !question.wasSubmitted) {
      const steering = Effect.map(Effect.andThen(checkBackup, turns.steer(question)), (outcome): State =>
        outcome ? answered(outcome) : { ...question, isUrgent: true },
      );
      return { span: "turn", queue: undefined, prepare: Effect.as(files.fetch(question), steering) };
    }
    return {
      span: "turn",
      queue: isQueued(question) ? turnQueue(question) : undefined,
      isUrgent,
      onQueued: (queue) => turns.showWaiting(question, queue),
      prepare: Effect.as(
        isUrgent ? turns.makeWayFor(question) : files.fetch(question),
        Effect.map(
          Effect.flatMap(checkBackup, () => turns.run(question)),
          answered,
        ),
      ),
    };
  };

  const send = Effect.fnUntraced(function* (
    receipt: Answered | Sending | Resending,
  ): Effect.fn.Return<Effect.Success<Run>, Stopped> {
    const { chat } = receipt;
    const backoff = yield* Backoff.of(receipt);
    if (chat._tag === "OwnerDm")
      return { ...receipt, chat: yield* delivery.findDm(receipt, backoff), failures: backoff.failures };
    const content = receipt._tag === "Resending" ? yield* turns.recall(receipt) : receipt.content;
    return { _tag: "Ended", state: yield* delivery.deliver({ ...receipt, chat }, backoff, content) };
  });

  const inSendQueue = ({ chat }: State, prepare: Step["prepare"]): Step => ({
    span: "deliver",
    queue: sendQueue(chat),
    prepare,
  });

  const saveAndSend = (receipt: Answered): Step => {
    const saving = store.saveAnswer(receipt.id, receipt.outcome, ++lastPosition);
    return inSendQueue(
      receipt,
      Effect.as(retryStorage(store.atomically(saving, channelKey(receipt.chat))), send(receipt)),
    );
  };

  const sendStored = (receipt: Sending | Resending): Step => {
    const { id, chat, origin, position } = receipt;
    if (origin._tag === "Control")
      return { span: "deliver", queue: undefined, prepare: Effect.succeed(send(receipt)) };
    lastPosition = Math.max(lastPosition, position ?? 0);
    if (position !== undefined || chat._tag === "OwnerDm")
      return inSendQueue(receipt, Effect.succeed(send(receipt)));
    const saving = retryStorage(store.savePosition(id, chat.channelId, ++lastPosition));
    return inSendQueue(
      receipt,
      Effect.map(saving, (requestId = receipt.requestId) => send({ ...receipt, requestId })),
    );
  };

  return {
    next: Match.typeTags<State, Step>()({
      Unrouted: complete,
      Unaddressed: address,
      Asking: ask,
      Answered: saveAndSend,
      Sending: sendStored,
      Resending: sendStored,
    }),
  };
});

export class Steps extends Context.Service<Steps>()("crumble/Steps", { make }) {
  static readonly layer = Layer.effect(this, make);
}
