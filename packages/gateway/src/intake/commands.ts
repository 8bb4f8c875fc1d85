/** The owner's commands. Each acts in the commit that records it, so a replay does nothing. */
import { Clock, Effect } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter, type ChatCommand, type GatewayMessage } from "../adapter.ts";
import { optionsFor } from "../authorization.ts";
import type { BotInfo } from "../bots.ts";
import { RECEIPT_LIFETIME } from "../limits.ts";
import { count, listBots, plain } from "../text/notices.ts";
import type { Pending } from "../receipts/worker.ts";
import { type Receipt, Stopped } from "../store/receipt.ts";
import { route } from "./routing.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { Control, Response } from "./control.ts";

export const commands = [
  { name: "stop", description: "Stop what the bots are doing here" },
  { name: "new", description: "Start a fresh conversation here" },
  { name: "bots", description: "List the bots" },
  { name: "status", description: "Show what is waiting and what has failed" },
  { name: "retry", description: "Deliver the rest of answers that failed" },
  { name: "again", description: "Ask the bot again what it could not answer" },
  { name: "help", description: "Show how to use this" },
] as const satisfies ReadonlyArray<ChatCommand>;

type Name = (typeof commands)[number]["name"];
type Handler = (message: GatewayMessage, bots: ReadonlyArray<BotInfo>) => Effect.Effect<Response, StoreError>;

export const STOPPED = new Stopped({ state: "refused", reason: "the owner stopped it" });
const FAILURES_SHOWN = 3;

const HELP = [
  "Write a message and the default bot answers. Start with `@name` for another, or reply to a bot's answer.",
  ...commands.map(({ name, description }) => `\`/${name}\` ${description}`),
].join("\n");

/** Gives the function that recognises a command among the owner's messages. */
export const make = Effect.fnUntraced(function* (
  access: Access,
  pending: Pending,
): Effect.fn.Return<(message: GatewayMessage) => Control | undefined, never, ChatAdapter | Store> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  const turnsIn = (channelId: string): ReadonlyArray<Receipt> =>
    pending.turns().filter((receipt) => receipt.channelId === channelId);

  /** An agent has to stop even when the disk is full. */
  const stopUnrecorded = ({ channelId }: GatewayMessage): Effect.Effect<void> =>
    Effect.suspend(() => {
      return pending.stop(
        (receipt) => receipt.channelId === channelId && receipt.kind === "message",
        STOPPED,
      );
    });

  const handlers: Record<Name, Handler> = {
    stop: Effect.fnUntraced(function* ({ channelId, sentAt }) {
      const at = clock.currentTimeMillisUnsafe();
      yield* store.saveStop({ adapterId: adapter.id, channelId }, sentAt ?? at);
      // One that comes late, out of history, is not about what was asked after it.
      const ids = yield* store.withdraw(
        { adapterId: adapter.id, channelId, sentBy: sentAt },
        STOPPED.reason,
        at,
      );
      return {
        text: ids.size === 0 ? "Nothing is running here." : `Stopped ${count(ids.size, "turn")}.`,
        after: pending.stop((receipt) => ids.has(receipt.id), STOPPED),
      };
    }),

    new: ({ channelId, id, sentAt }) =>
      Effect.as(
        store.startConversation(
          { adapterId: adapter.id, channelId, messageId: id },
          sentAt ?? clock.currentTimeMillisUnsafe(),
        ),
        {
          text: "A fresh conversation starts here. The transcript keeps the old one.",
        },
      ),

    bots: (message, bots) => {
      const defaultBotId = optionsFor(access.config, message).defaultBotId ?? access.config.defaultBotId;
      const found = route({ text: "", bots, aliases: {}, defaultBotId });
      const aliases = Object.entries(access.config.aliases).map(
        ([alias, botId]) => `\`@${alias}\` is \`@${botId}\``,
      );
      const lines = [
        listBots(bots),
        ...("bot" in found ? [`The default here is \`@${found.bot.id}\`.`] : []),
        ...(aliases.length > 0 ? [`${aliases.join(", ")}.`] : []),
      ];
      return Effect.succeed({ text: lines.join("\n") });
    },

    status: Effect.fnUntraced(function* ({ channelId, isDirectMessage }) {
      const { pendingCount, failedCount, failed } = yield* store.report({ limit: FAILURES_SHOWN });
      const turns = [...Map.groupBy(turnsIn(channelId), (receipt) => receipt.botId)].map(
        ([botId, { length }]) =>
          `\`@${botId}\` is working here${length > 1 ? `, with ${length - 1} more waiting` : ""}.`,
      );
      // Other people may read a channel, and are not to learn about other places.
      const shown = failed.filter((report) => isDirectMessage || report.channelId === channelId);
      const lines = [
        ...(turns.length > 0 ? turns : ["Nothing is running here."]),
        `In all: ${pendingCount} pending, ${failedCount} failed.`,
        ...shown.map(
          ({ reason, retryable, canAskAgain }) =>
            `- ${plain(reason ?? "")}${retryable ? " (`/retry`)" : canAskAgain ? " (`/again`)" : ""}`,
        ),
      ];
      return { text: lines.join("\n") };
    }),

    retry: () =>
      Effect.map(store.reopen(clock.currentTimeMillisUnsafe(), { adapterId: adapter.id }), ({ length }) => ({
        text:
          length === 0 ? "There is nothing to retry." : `Delivering the rest of ${count(length, "answer")}.`,
        after: pending.resume,
      })),

    // Only a reply reaches back further than a day, so that a forgotten task is not run by surprise.
    again: Effect.fnUntraced(function* ({ channelId, replyTo, sentAt, id: commandId }) {
      const now = clock.currentTimeMillisUnsafe();
      const channel = { adapterId: adapter.id, channelId };
      if ((sentAt ?? Infinity) < (yield* store.stoppedAt(channel)))
        return { text: "Not asked again: you wrote `/stop` after that." };
      const id = replyTo
        ? (yield* store.association({ ...channel, messageId: replyTo }, 0))?.receiptId
        : yield* store.latestFailedTurn(channel, now - RECEIPT_LIFETIME);
      const added = id === undefined ? undefined : yield* store.askAgain(id, now, sentAt);
      // Deleting the command then cancels the turn, as deleting a question does.
      if (added) yield* store.savePieces(added.id, [commandId]);
      if (added) return { text: "Asking again.", after: pending.resume };
      return {
        text: replyTo
          ? "That is no message whose turn has failed."
          : "No turn has failed here in the last day. For an older one, reply `/again` to it.",
      };
    }),

    help: () => Effect.succeed({ text: HELP }),
  };

  return (message) => {
    const typed = /^\s*\/([a-z]{1,10})\s*$/i.exec(message.routingText ?? message.text)?.[1]?.toLowerCase();
    const name = commands.find((command) => command.name === typed)?.name;
    if (!name) return undefined;
    const unrecorded = name === "stop" ? stopUnrecorded(message) : undefined;
    return {
      name: `/${name}`,
      commit: (bots) => handlers[name](message, bots),
      unrecorded,
      isLasting: name === "stop" || name === "new",
    };
  };
});
