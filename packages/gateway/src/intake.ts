/** Turns a message into a receipt, or into the reason why it gets none. */
import { Clock, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Access } from "./access.ts";
import { ChatAdapter, type GatewayHost, type GatewayMessage } from "./adapter.ts";
import { optionsFor, refusal } from "./authorization.ts";
import { type BotInfo, Bots } from "./bots.ts";
import { placeKey } from "./catch-up/open-since.ts";
import type { Control } from "./control/control.ts";
import { objectionTo } from "./files.ts";
import type { Ignored } from "./ignored.ts";
import { Lanes } from "./lanes.ts";
import { MAX_INPUT_LENGTH, MAX_OVERLOAD_NOTICES, MAX_PENDING, RETENTION } from "./limits.ts";
import { countMessage } from "./metrics.ts";
import * as Notices from "./notices.ts";
import type { Pending } from "./pending.ts";
import { type Receipt, Stopped } from "./receipt.ts";
import { type Route, route } from "./routing.ts";
import { split } from "./split.ts";
import { StoreError } from "./store-error.ts";
import { Store } from "./store.ts";
import type { NewReceipt } from "./store/receipts.ts";

export type Intake = Pick<GatewayHost, "onMessage" | "onInteraction" | "onDeleted">;
export type Accept = Intake["onMessage"];

export interface Parts {
  readonly access: Access;
  readonly pending: Pending;
  readonly ignored: Ignored;
  /** Sees every message first, and authorizes what it takes. */
  readonly fromAnyone: (message: GatewayMessage) => Control | undefined;
  readonly fromOwner: (message: GatewayMessage) => Control | undefined;
}

/** For an interaction, the text to show. */
type Response = string | void;

/** What is left to do once a commit is on disk. */
interface Sequel {
  readonly next: Effect.Effect<Response, StoreError>;
}

const DELETED = new Stopped({ state: "refused", reason: "the message was deleted" });

const noticeFor = (
  message: GatewayMessage,
  found: Route,
  bots: ReadonlyArray<BotInfo>,
): Notices.Notice | undefined => {
  if ("problem" in found) return Notices.noRecipient(found.problem, bots);
  if (message.hasAttachments) return Notices.unsupportedAttachment;
  if (message.text.length > MAX_INPUT_LENGTH) return Notices.inputTooLong;
  if (message.files?.length) return objectionTo(message.files, found.bot);
  return message.text.trim() === "" ? Notices.emptyInput : undefined;
};

export const make = Effect.fnUntraced(function* ({
  access,
  pending,
  ignored,
  fromAnyone,
  fromOwner,
}: Parts): Effect.fn.Return<Intake, never, ChatAdapter | Store | Bots | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const bots = yield* Bots;
  const clock = yield* Clock.Clock;
  const fork = yield* FiberSet.makeRuntime<never, unknown, StoreError>();
  const arrivals = new Lanes();
  const duplicate = countMessage(adapter.id, "duplicate");
  const accepted = countMessage(adapter.id, "accepted");

  const ignore = ({ channelId, id, senderId }: GatewayMessage, reason: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const at = clock.currentTimeMillisUnsafe();
      const isOwner = senderId === access.config.ownerId;
      ignored.add({ adapterId: adapter.id, channelId, messageId: id, senderId, reason, at }, isOwner);
      return countMessage(adapter.id, "ignored");
    });

  const begin = (receipt: Receipt | undefined): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (receipt) pending.start(receipt);
      return receipt ? accepted : duplicate;
    });

  const insert = (
    message: GatewayMessage,
    { kind, botId, notice }: Pick<NewReceipt, "kind" | "botId"> & { notice?: Notices.Notice | undefined },
  ): Effect.Effect<Receipt | undefined, StoreError> =>
    store.insert({
      adapterId: adapter.id,
      channelId: message.channelId,
      messageId: message.id,
      kind,
      sentAt: message.sentAt ?? null,
      parentChannelId: message.parentChannelId ?? null,
      isDirectMessage: message.isDirectMessage,
      ownerId: message.senderId,
      botId,
      input: notice ? null : message.text,
      files: !notice && message.files?.length ? message.files : null,
      file: null,
      parts: notice ? split(notice.text, adapter.maxMessageLength) : null,
      reason: notice?.reason ?? null,
      createdAt: clock.currentTimeMillisUnsafe(),
    });

  /** Runs inside the commit, where it also sees the messages that arrived just ahead of this one. */
  const recordInput = Effect.fnUntraced(function* (
    message: GatewayMessage,
    known: ReadonlyArray<BotInfo>,
  ): Effect.fn.Return<Sequel, StoreError> {
    const { config } = access;
    const replied = message.replyTo
      ? yield* store.association(
          { adapterId: adapter.id, channelId: message.channelId, messageId: message.replyTo },
          clock.currentTimeMillisUnsafe() - RETENTION,
        )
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
    if (options.requireMention && !addressed)
      return { next: ignore(message, "this channel needs a mention, a handle or a reply") };
    const waiting = pending.count();
    if (waiting >= MAX_PENDING + MAX_OVERLOAD_NOTICES)
      return { next: ignore(message, Notices.overloaded.reason) };
    const notice = waiting >= MAX_PENDING ? Notices.overloaded : noticeFor(message, found, known);
    const botId = "bot" in found ? found.bot.id : null;
    return { next: begin(yield* insert(message, { kind: "message", botId, notice })) };
  });

  const recordControl = Effect.fnUntraced(function* (
    message: GatewayMessage,
    control: Control,
    known: ReadonlyArray<BotInfo>,
    responding: "in the chat" | "directly",
  ): Effect.fn.Return<Sequel, StoreError> {
    const key = { adapterId: adapter.id, channelId: message.channelId, messageId: message.id };
    if (yield* store.association(key, 0)) return { next: duplicate };
    const response = yield* control.commit(known);
    if (!response) return { next: ignore(message, `it came too late for ${control.name}`) };
    const { text, config, after = Effect.void } = response;
    if (control.isSilent) return { next: Effect.andThen(ignore(message, text), after) };
    const receipt = yield* insert(message, {
      kind: "control",
      botId: null,
      notice: { text, reason: control.name },
    });
    if (receipt && responding === "directly") {
      yield* store.finish(receipt.id, { state: "delivered", reason: null, at: receipt.createdAt });
      return { next: Effect.as(Effect.andThen(accepted, after), receipt.parts?.[0]) };
    }
    const respond = Effect.suspend(() => {
      if (config) access.config = config;
      return begin(receipt);
    });
    return { next: Effect.andThen(respond, after) };
  });

  const listBots = Effect.mapError(
    bots.list,
    (error) => new StoreError({ reason: "other", message: `The bots could not be listed: ${error.message}` }),
  );

  /** Forked, so that a receipt which is committed gets worked on even if its connection closes meanwhile. */
  const enqueue = (
    record: (known: ReadonlyArray<BotInfo>) => Effect.Effect<Sequel, StoreError>,
  ): Effect.Effect<Response, StoreError> => {
    const forked = Effect.map(listBots, (known) =>
      fork(Effect.flatMap(store.atomically(record(known)), ({ next }) => next)),
    );
    return Effect.flatMap(arrivals.run("", forked), Fiber.join);
  };

  const tooOld = (message: GatewayMessage): string | undefined => {
    if (!message.isBacklog || message.sentAt === undefined) return undefined;
    const earliest = access.earliest(
      { ...message, channelId: placeKey(message) },
      clock.currentTimeMillisUnsafe(),
    );
    return message.sentAt < earliest
      ? "it is from before this chat was allowed, or too old to catch up on"
      : undefined;
  };

  const take = (
    message: GatewayMessage,
    asControl: (control: Control, known: ReadonlyArray<BotInfo>) => Effect.Effect<Sequel, StoreError>,
    asInput: (known: ReadonlyArray<BotInfo>) => Effect.Effect<Sequel, StoreError>,
  ): Effect.Effect<Response, StoreError> =>
    Effect.suspend((): Effect.Effect<Response, StoreError> => {
      if (!access.config.enabled) return ignore(message, "the adapter is disabled");
      const refused = refusal(access.config, message.senderId, message) ?? tooOld(message);
      const control = fromAnyone(message) ?? (refused ? undefined : fromOwner(message));
      if (!control) return refused ? ignore(message, refused) : enqueue(asInput);
      return Effect.tapError(
        enqueue((known) => asControl(control, known)),
        () => control.unrecorded ?? Effect.void,
      );
    });

  return {
    onMessage: (message) =>
      take(
        message,
        (control, known) => recordControl(message, control, known, "in the chat"),
        (known) => recordInput(message, known),
      ),
    onInteraction: (interaction) =>
      take(
        interaction,
        (control, known) => recordControl(interaction, control, known, "directly"),
        () => Effect.succeed({ next: Effect.succeed("That is no longer available.") }),
      ).pipe(Effect.map((text) => text ?? undefined)),
    onDeleted: ({ channelId, messageId }) =>
      enqueue(() =>
        Effect.map(
          store.withdraw(
            { adapterId: adapter.id, channelId, messageId },
            DELETED.reason,
            clock.currentTimeMillisUnsafe(),
          ),
          (ids) => ({
            next: ids.size > 0 ? pending.stop((receipt) => ids.has(receipt.id), DELETED) : Effect.void,
          }),
        ),
      ),
  };
});
