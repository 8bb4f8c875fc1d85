/** Decides what a message becomes. It runs inside the commit, where it sees the messages just ahead of it. */
import { Clock, Context, Effect, Layer } from "effect";
import { ChatAdapter, type GatewayMessage } from "../adapter.ts";
import { optionsFor } from "../authorization.ts";
import type { BotInfo } from "../bots.ts";
import { channelOf } from "../chat.ts";
import { Access } from "../connection/access.ts";
import { MAX_INPUT_LENGTH, MAX_OVERLOAD_NOTICES, MAX_PENDING, RETENTION } from "../limits.ts";
import { Worker } from "../receipts/worker.ts";
import type { Stored, StoreError } from "../store-error.ts";
import { type Content, type Receipt, TOO_OLD } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { excerptOf } from "../text/alert-text.ts";
import * as Notices from "../text/notices.ts";
import { split } from "../text/split.ts";
import { noticeForFiles } from "../turn/files.ts";
import { STOPPED } from "./commands.ts";
import type { Control, Response } from "./control.ts";
import { route } from "./routing.ts";

export type Recorded =
  | { readonly _tag: "Accepted"; readonly receipt: Receipt | undefined; readonly response?: Response }
  | { readonly _tag: "Ignored"; readonly reason: string; readonly response?: Response }
  /** `AlreadyHandled` had been dealt with before, or has been stopped since. */
  | { readonly _tag: "AlreadyHandled" | "TooOld"; readonly response?: undefined };

type BotList = ReadonlyArray<BotInfo>;
export type RecordInput = (message: GatewayMessage, bots: BotList) => Stored<Recorded>;

export const ignoredBecause = (reason: string): Recorded => ({ _tag: "Ignored", reason });
const ALREADY_HANDLED: Recorded = { _tag: "AlreadyHandled" };

const noticeFor = (message: GatewayMessage, bot: BotInfo): Notices.Notice | undefined => {
  if (message.hasAttachments) return Notices.unsupportedAttachment;
  if (message.text.length > MAX_INPUT_LENGTH) return Notices.inputTooLong;
  if (message.files?.length) return noticeForFiles(message.files, bot);
  return message.text.trim() === "" ? Notices.emptyInput : undefined;
};

const make = Effect.gen(function* () {
  const { id: adapterId, maxMessageLength } = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const access = yield* Access;
  const worker = yield* Worker;
  const contentOf = (text: string): Content => ({ parts: split(text, maxMessageLength), file: null });

  const basicsOf = (message: GatewayMessage) => ({
    adapterId,
    key: message.id,
    ownerId: message.senderId,
    chat: channelOf(message),
    createdAt: clock.currentTimeMillisUnsafe(),
    origin: {
      _tag: "Message",
      messageId: message.id,
      sentAt: message.sentAt && Math.floor(message.sentAt),
    } as const,
  });

  const input: RecordInput = Effect.fnUntraced(function* (message, bots) {
    const config = access.config();
    const { channelId, replyTo } = message;
    const basics = basicsOf(message);
    const replied = replyTo
      ? yield* store.association({ adapterId, channelId, messageId: replyTo }, basics.createdAt - RETENTION)
      : undefined;
    // A reply to a message of ours that is not on record is most likely to the part whose send is in doubt.
    const mayBeInDoubt = replyTo && !replied && message.addressed !== false;
    const options = optionsFor(config, message);
    const text = message.routingText ?? message.text;
    const found = route({
      text,
      bots,
      aliases: config.aliases,
      repliedBotId: mayBeInDoubt ? yield* store.sendingBot({ adapterId, channelId }) : replied?.botId,
      defaultBotId: options.defaultBotId ?? config.defaultBotId,
    });
    const isAddressed =
      (message.addressed ?? text !== message.text) || found.named || (replied && replied.role !== "question");
    if (options.requireMention && !isAddressed)
      return ignoredBecause("this channel needs a mention, a handle or a reply");
    if (worker.count() >= MAX_PENDING + MAX_OVERLOAD_NOTICES)
      return ignoredBecause(Notices.overloaded.reason);

    const overloaded = worker.count() >= MAX_PENDING ? Notices.overloaded : undefined;
    const insertNotice = ({ text, reason }: Notices.Notice, botId?: string): Stored<Receipt | undefined> =>
      store.insert({ _tag: "Sending", ...basics, botId, content: contentOf(text), reason });
    const insertFor = (
      bot: BotInfo,
      notice = overloaded ?? noticeFor(message, bot),
    ): Stored<Receipt | undefined> =>
      notice
        ? insertNotice(notice, bot.id)
        : store.insert({
            _tag: "Asking",
            ...basics,
            botId: bot.id,
            text: message.text,
            files: message.files ?? [],
            unknownReplyTo: replied || found.named ? undefined : replyTo,
          });
    const receipt = yield* "bot" in found
      ? insertFor(found.bot)
      : insertNotice(overloaded ?? Notices.noRecipient(found.problem, bots));
    if (receipt && message.otherIds) yield* store.savePieces(receipt.id, message.otherIds);
    return receipt ? { _tag: "Accepted", receipt } : ALREADY_HANDLED;
  });

  /** Input that was written in a gap. The owner may have stopped it since, and past `catchUpHours` it reaches no bot. */
  const missedInput = (isTooOld: boolean): RecordInput =>
    Effect.fnUntraced(function* (message, bots) {
      const recorded = yield* input(message, bots);
      if (recorded._tag !== "Accepted" || !recorded.receipt) return recorded;
      const { id, createdAt } = recorded.receipt;
      const wasStopped = yield* store.wasStoppedAfter(
        { adapterId, channelId: message.channelId },
        message.sentAt,
      );
      if (wasStopped)
        return yield* Effect.as(store.finish(id, "refused", createdAt, STOPPED.reason), ALREADY_HANDLED);
      if (!isTooOld) return recorded;
      yield* Effect.andThen(
        store.finish(id, "refused", createdAt, TOO_OLD),
        store.saveLoss(id, excerptOf(message.text)),
      );
      return { _tag: "TooOld" };
    });

  /** Unless `inChat`, the receipt ends at once, and showing the response is left to the adapter. */
  const control = Effect.fnUntraced(function* (
    message: GatewayMessage,
    bots: BotList,
    { name, commit, isSilent }: Control,
    inChat: boolean,
  ): Effect.fn.Return<Recorded, StoreError> {
    if (yield* store.association({ adapterId, channelId: message.channelId, messageId: message.id }))
      return ALREADY_HANDLED;
    const response = yield* commit(bots, inChat);
    if (!response) return ignoredBecause(`it came too late for ${name}`);
    if (isSilent) return { _tag: "Ignored", reason: response.text, response };
    const [basics, content] = [basicsOf(message), contentOf(response.text)];
    const receipt = yield* store.insert({
      _tag: "Sending",
      ...basics,
      origin: { ...basics.origin, _tag: "Control", command: name },
      content,
    });
    if (inChat || !receipt) return { _tag: "Accepted", receipt, response };
    yield* store.finish(receipt.id, "delivered", receipt.createdAt);
    return { _tag: "Accepted", receipt: undefined, response: { ...response, text: content.parts[0] ?? "" } };
  });

  return { input, missedInput, control };
});

export class Recorder extends Context.Service<Recorder>()("crumble/Recorder", { make }) {
  static readonly layer = Layer.effect(this, make);
}
