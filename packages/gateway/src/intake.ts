/** Turns a message into a receipt, or into the reason why it gets none. */
import { Clock, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Access } from "./access.ts";
import { ChatAdapter, type GatewayMessage } from "./adapter.ts";
import { optionsFor, refusal } from "./authorization.ts";
import { type BotInfo, Bots } from "./bots.ts";
import type { Ignored } from "./ignored.ts";
import { Lanes } from "./lanes.ts";
import { MAX_INPUT_LENGTH, MAX_OVERLOAD_NOTICES, MAX_PENDING, RETENTION } from "./limits.ts";
import * as Notices from "./notices.ts";
import type { Pending } from "./pending.ts";
import type { Receipt } from "./receipt.ts";
import { type Route, route } from "./routing.ts";
import { split } from "./split.ts";
import { StoreError } from "./store-error.ts";
import { Store } from "./store.ts";

type IgnoredBecause = string;

export type Accept = (message: GatewayMessage) => Effect.Effect<void, StoreError>;

const noticeFor = (
  message: GatewayMessage,
  found: Route,
  bots: ReadonlyArray<BotInfo>,
): Notices.Notice | undefined => {
  if ("problem" in found) return Notices.noRecipient(found.problem, bots);
  if (message.hasAttachments) return Notices.unsupportedAttachment;
  if (message.text.length > MAX_INPUT_LENGTH) return Notices.inputTooLong;
  return message.text.trim() === "" ? Notices.emptyInput : undefined;
};

export const make = Effect.fnUntraced(function* (
  access: Access,
  pending: Pending,
  ignored: Ignored,
): Effect.fn.Return<Accept, never, ChatAdapter | Store | Bots | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const bots = yield* Bots;
  const clock = yield* Clock.Clock;
  const fork = yield* FiberSet.makeRuntime<never, unknown, StoreError>();
  const arrivals = new Lanes();

  const ignore = ({ channelId, id, senderId }: GatewayMessage, reason: string): void =>
    ignored.add(
      {
        adapterId: adapter.id,
        channelId,
        messageId: id,
        senderId,
        reason,
        at: clock.currentTimeMillisUnsafe(),
      },
      senderId === access.config.ownerId,
    );

  /** Runs inside the commit, where it also sees the messages that arrived just ahead of this one. */
  const record = Effect.fnUntraced(function* (
    message: GatewayMessage,
    known: ReadonlyArray<BotInfo>,
  ): Effect.fn.Return<Receipt | IgnoredBecause | undefined, StoreError> {
    const { config } = access;
    const now = clock.currentTimeMillisUnsafe();
    const where = { adapterId: adapter.id, channelId: message.channelId };
    const replied = message.replyTo
      ? yield* store.association({ ...where, messageId: message.replyTo }, now - RETENTION)
      : undefined;
    const options = optionsFor(config, message);
    const text = message.routingText ?? message.text;
    const found = route({
      text,
      bots: known,
      aliases: config.aliases,
      repliedBotId: replied?.botId,
      defaultBotId: options.defaultBotId ?? config.defaultBotId,
    });
    const addressed = (message.addressed ?? text !== message.text) || found.named || replied?.isOurs;
    if (options.requireMention && !addressed) return "this channel needs a mention, a handle or a reply";
    const waiting = pending.count();
    if (waiting >= MAX_PENDING + MAX_OVERLOAD_NOTICES) return Notices.overloaded.reason;
    const notice = waiting >= MAX_PENDING ? Notices.overloaded : noticeFor(message, found, known);
    return yield* store.insert({
      ...where,
      messageId: message.id,
      kind: "message",
      sentAt: message.sentAt ?? null,
      parentChannelId: message.parentChannelId ?? null,
      isDirectMessage: message.isDirectMessage,
      ownerId: message.senderId,
      botId: "bot" in found ? found.bot.id : null,
      input: notice ? null : message.text,
      parts: notice ? split(notice.text, adapter.maxMessageLength) : null,
      reason: notice?.reason ?? null,
      createdAt: now,
    });
  });

  const listBots = Effect.mapError(
    bots.list,
    (error) => new StoreError({ reason: "other", message: `The bots could not be listed: ${error.message}` }),
  );

  /** Forked, so that a receipt which is committed gets worked on even if its connection closes meanwhile. */
  const enqueue = (message: GatewayMessage): Effect.Effect<Fiber.Fiber<void, StoreError>, StoreError> =>
    Effect.map(listBots, (known) =>
      fork(
        Effect.map(store.atomically(record(message, known)), (result) => {
          if (typeof result === "string") ignore(message, result);
          else if (result) pending.start(result);
        }),
      ),
    );

  return (message) =>
    Effect.suspend(() => {
      const { config } = access;
      const refused = config.enabled ? refusal(config, message.senderId, message) : "the adapter is disabled";
      if (refused) return Effect.sync(() => ignore(message, refused));
      return Effect.flatMap(arrivals.run("", enqueue(message)), Fiber.join);
    });
});
