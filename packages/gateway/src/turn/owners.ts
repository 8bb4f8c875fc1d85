/** Gives each turn its way back to the owner: approvals, questions, files, and a later turn of the bot's own. */
import { hash, randomUUID } from "node:crypto";
import { Clock, Context, Effect, type Fiber, FiberSet, Layer } from "effect";
import { type Attachment, ChatAdapter } from "../adapter.ts";
import { type ApprovalRequest, BotsError, type Decision, type Owner, type OwnerReply } from "../bots.ts";
import { Inbox } from "../connection/inbox.ts";
import { Delivery } from "../delivery/delivery.ts";
import { MAX_SENT_BYTES, MAX_SENT_FILES, MEBIBYTE } from "../limits.ts";
import { pieceOf } from "../store/piece.ts";
import type { NewReceipt } from "../store/new-receipts.ts";
import { composeAttachment, whyNotSendable } from "../text/attachment.ts";
import { questionButtons, questionText } from "../text/question-text.ts";
import { Approvals } from "./approvals.ts";
import { OwnerWill, type Question } from "./owner-will.ts";
import { Requests } from "./requests.ts";
import { makeScheduleProposals } from "./schedule-proposals.ts";
import { Shutdown } from "./shutdown.ts";

export interface TurnOwner {
  readonly owner: Owner;
  /** False once `stillWanted` has found that the owner does not want the turn. */
  readonly isWanted: () => boolean;
  /** Call it when the turn is over. From then on nothing is allowed or asked in its name. */
  readonly end: () => void;
}

const notSent = (cause: string): BotsError =>
  new BotsError({ reason: "failed", message: cause, advice: `The file was not sent: ${cause}.` });

const TOO_MANY = notSent(
  `one turn can send ${MAX_SENT_FILES} files, of ${MAX_SENT_BYTES / MEBIBYTE} MiB in all`,
);

const make = Effect.gen(function* () {
  const [adapter, clock, inbox, delivery] = yield* Effect.all([ChatAdapter, Clock.Clock, Inbox, Delivery]);
  const [approvals, requests, will] = yield* Effect.all([Approvals, Requests, OwnerWill]);
  const [shutdown, proposeSchedule] = yield* Effect.all([Shutdown, makeScheduleProposals]);
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const add = (receipt: NewReceipt): Effect.Effect<void, BotsError> =>
    Effect.mapError(
      Effect.asVoid(inbox.put({ _tag: "Own", receipt })),
      ({ message }) =>
        new BotsError({ reason: "unavailable", message, advice: "The gateway could not store it." }),
    );

  const basicsOf = ({ ownerId, chat, botId, track }: Question, key: string) => ({
    adapterId: adapter.id,
    key,
    ownerId,
    chat,
    botId,
    track,
    createdAt: clock.currentTimeMillisUnsafe(),
  });

  const continueLater = (question: Question): Effect.Effect<void, BotsError> => {
    const { ownerId: senderId, chat } = question;
    const id = `continuation-${randomUUID()}`;
    const place = { ...chat, parentChannelId: chat.parentChannelId ?? undefined };
    return add({
      _tag: "Asking",
      ...basicsOf(question, id),
      origin: { _tag: "Continuation", sentAt: undefined },
      pieces: [pieceOf({ ...place, id, senderId, text: "", hasAttachments: false })],
      intent: "answer",
      text: "",
      words: "",
      files: [],
    });
  };

  /** `sent` holds the sizes of the turn's files, by their keys. */
  const sendFile = Effect.fnUntraced(function* (
    question: Question,
    file: Attachment,
    sent: Map<string, number>,
  ): Effect.fn.Return<void, BotsError> {
    const unsendable = whyNotSendable(adapter, file.bytes.length);
    if (unsendable) return yield* notSent(unsendable);
    const digest = hash(
      "sha256",
      JSON.stringify([question.requestId, file.name, hash("sha256", file.bytes)]),
    );
    const key = `file-${digest.slice(0, 32)}`;
    const total = sent.values().reduce((sum, size) => sum + size, file.bytes.length);
    if (!sent.has(key) && (sent.size >= MAX_SENT_FILES || total > MAX_SENT_BYTES)) return yield* TOO_MANY;
    sent.set(key, file.bytes.length);
    yield* add({
      _tag: "Sending",
      ...basicsOf(question, key),
      origin: { _tag: "Send" },
      ...composeAttachment(adapter, file),
    });
  });

  const decideNow = Effect.fnUntraced(function* (
    question: Question,
    request: ApprovalRequest,
  ): Effect.fn.Return<Decision> {
    const decision = yield* approvals.ask(question, "tool", request);
    // A `/stop` that came right behind the owner's Allow has to be seen before the tool runs.
    if (decision.isAllowed) yield* will.awaitIntake(question);
    return decision;
  });

  const askNow = Effect.fnUntraced(function* (
    question: Question,
    asked: Parameters<NonNullable<Owner["ask"]>>[0],
  ): Effect.fn.Return<OwnerReply> {
    const verdict = yield* requests.ask(question, { _tag: "Question", question: asked }, (open) =>
      requests.show(
        open,
        question.chat,
        questionText(question.botId, asked, open.code),
        questionButtons(asked, open.code),
      ),
    );
    return verdict._tag === "Chosen" || verdict._tag === "Written" ? verdict : { _tag: "None" };
  });

  const forTurn = (question: Question): TurnOwner => {
    let isOver = false;
    let isWanted = true;
    let explaining: Fiber.Fiber<void> | undefined;
    let sent: Map<string, number> | undefined;

    const decide = (request: ApprovalRequest): Effect.Effect<Decision> =>
      Effect.suspend(() =>
        isOver ? Effect.succeed<Decision>({ isAllowed: false }) : decideNow(question, request),
      );

    const owner: Owner = {
      decide,
      approve: (request) => Effect.map(decide(request), ({ isAllowed }) => isAllowed),
      ask: (asked) =>
        Effect.suspend(() => (isOver ? Effect.succeed({ _tag: "None" }) : askNow(question, asked))),
      sendFile: (file) =>
        Effect.suspend(() =>
          isOver ? notSent("the turn is over") : sendFile(question, file, (sent ??= new Map())),
        ),
      proposeSchedule: (time, prompt) => proposeSchedule(question, time, prompt, decide),
      continueLater: Effect.suspend(() => continueLater(question)),
      stillWanted: Effect.suspend(() =>
        Effect.map(
          shutdown.beforeBeginning(question.id, will.isWanted(question)),
          (verdict) => (isWanted = verdict),
        ),
      ),
      explainDelay: (text) =>
        Effect.sync(() => void (explaining ??= fork(delivery.explainDelay(question, text)))),
    };
    return {
      owner,
      isWanted: () => isWanted,
      end: () => {
        isOver = true;
        explaining?.interruptUnsafe();
      },
    };
  };

  return { forTurn };
});

export class Owners extends Context.Service<Owners>()("crumble/Owners", { make }) {
  static readonly layer = Layer.effect(this, make);
}
