/** Decides what a message becomes. It runs inside the commit, where it sees the messages just ahead of it. */
import { Clock, Effect } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter, type GatewayMessage } from "../adapter.ts";
import { excerptOf } from "../text/alert-text.ts";
import { optionsFor } from "../authorization.ts";
import type { BotInfo } from "../bots.ts";
import { STOPPED } from "./commands.ts";
import type { Control, Response } from "./control.ts";
import { objectionTo } from "../turn/files.ts";
import { MAX_INPUT_LENGTH, MAX_OVERLOAD_NOTICES, MAX_PENDING, RETENTION } from "../limits.ts";
import * as Notices from "../text/notices.ts";
import { type Receipt, TOO_OLD } from "../store/receipt.ts";
import { type Route, route } from "./routing.ts";
import { split } from "../text/split.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { NewReceipt } from "../store/receipts.ts";

/** What was committed. With none of these, the message had been dealt with before. */
export interface Recorded {
  /** It is to be worked on. */
  readonly receipt?: Receipt | undefined;
  readonly ignoredBecause?: string | undefined;
  /** It has been stored as a loss. */
  readonly isTooOld?: boolean | undefined;
  readonly response?: Response | undefined;
}

type Bots = ReadonlyArray<BotInfo>;
type Record = Effect.Effect<Recorded, StoreError>;

export interface Recording {
  readonly input: (message: GatewayMessage, bots: Bots) => Record;
  /** Input out of history, which the owner may have stopped since. */
  readonly missedInput: (message: GatewayMessage, bots: Bots) => Record;
  /** Input that is past `catchUpHours`. It reaches no bot, and the owner is told. */
  readonly oldInput: (message: GatewayMessage, bots: Bots) => Record;
  /** Unless `inChat`, the receipt ends at once, and showing the response is the caller's business. */
  readonly control: (message: GatewayMessage, bots: Bots, control: Control, inChat: boolean) => Record;
}

const noticeFor = (message: GatewayMessage, found: Route, bots: Bots): Notices.Notice | undefined => {
  if ("problem" in found) return Notices.noRecipient(found.problem, bots);
  if (message.hasAttachments) return Notices.unsupportedAttachment;
  if (message.text.length > MAX_INPUT_LENGTH) return Notices.inputTooLong;
  if (message.files?.length) return objectionTo(message.files, found.bot);
  return message.text.trim() === "" ? Notices.emptyInput : undefined;
};

export const make = Effect.fnUntraced(function* (
  access: Access,
  countPending: () => number,
): Effect.fn.Return<Recording, never, ChatAdapter | Store> {
  const { id: adapterId, maxMessageLength } = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  const insert = (
    message: GatewayMessage,
    notice: Notices.Notice | undefined,
    { kind, botId, unknownReplyTo }: Pick<NewReceipt, "kind" | "botId" | "unknownReplyTo">,
  ): Effect.Effect<Receipt | undefined, StoreError> =>
    store.insert({
      adapterId,
      channelId: message.channelId,
      messageId: message.id,
      kind,
      sentAt: message.sentAt === undefined ? null : Math.floor(message.sentAt),
      parentChannelId: message.parentChannelId ?? null,
      isDirectMessage: message.isDirectMessage,
      ownerId: message.senderId,
      botId,
      unknownReplyTo,
      input: notice ? null : message.text,
      files: !notice && message.files?.length ? message.files : null,
      parts: notice ? split(notice.text, maxMessageLength) : null,
      file: null,
      reason: notice?.reason ?? null,
      createdAt: clock.currentTimeMillisUnsafe(),
    });

  const input: Recording["input"] = Effect.fnUntraced(function* (message, bots) {
    const { config } = access;
    const { channelId, replyTo } = message;
    const expiry = clock.currentTimeMillisUnsafe() - RETENTION;
    const replied = replyTo
      ? yield* store.association({ adapterId, channelId, messageId: replyTo }, expiry)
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
    const addressed = (message.addressed ?? text !== message.text) || found.named || replied?.isOurs;
    if (options.requireMention && !addressed)
      return { ignoredBecause: "this channel needs a mention, a handle or a reply" };
    const waiting = countPending();
    if (waiting >= MAX_PENDING + MAX_OVERLOAD_NOTICES) return { ignoredBecause: Notices.overloaded.reason };
    const notice = waiting >= MAX_PENDING ? Notices.overloaded : noticeFor(message, found, bots);
    const botId = "bot" in found ? found.bot.id : null;
    const unknownReplyTo = replied || found.named ? undefined : replyTo;
    const receipt = yield* insert(message, notice, { kind: "message", botId, unknownReplyTo });
    if (receipt && message.otherIds) yield* store.savePieces(receipt.id, message.otherIds);
    return { receipt };
  });

  const missedInput: Recording["missedInput"] = Effect.fnUntraced(function* (message, bots) {
    const recorded = yield* input(message, bots);
    const { receipt } = recorded;
    if (!receipt || (receipt.sentAt ?? Infinity) >= (yield* store.stoppedAt(receipt))) return recorded;
    yield* store.finish(receipt.id, { state: STOPPED.state, reason: STOPPED.reason, at: receipt.createdAt });
    return {};
  });

  const oldInput: Recording["oldInput"] = Effect.fnUntraced(function* (message, bots) {
    const { receipt, ...rest } = yield* missedInput(message, bots);
    if (!receipt) return rest;
    yield* store.finish(receipt.id, { state: "refused", reason: TOO_OLD, at: receipt.createdAt });
    yield* store.saveLoss(receipt.id, excerptOf(message.text));
    return { isTooOld: true };
  });

  const control: Recording["control"] = Effect.fnUntraced(function* (
    message,
    bots,
    { name, commit, isSilent },
    inChat,
  ) {
    if (yield* store.association({ adapterId, channelId: message.channelId, messageId: message.id }, 0))
      return {};
    const response = yield* commit(bots, inChat);
    if (!response) return { ignoredBecause: `it came too late for ${name}` };
    if (isSilent) return { response, ignoredBecause: response.text };
    const receipt = yield* insert(
      message,
      { text: response.text, reason: name },
      { kind: "control", botId: null },
    );
    if (inChat || !receipt) return { response, receipt };
    yield* store.finish(receipt.id, { state: "delivered", reason: null, at: receipt.createdAt });
    return { response: { ...response, text: receipt.parts?.[0] ?? "" } };
  });

  return { input, missedInput, oldInput, control };
});
