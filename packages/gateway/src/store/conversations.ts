/** What `/new`, `/stop` and `/use` have left behind in each channel. Times are the platform's, unless said otherwise. */
import { Effect } from "effect";
import type { Stored } from "../store-error.ts";
import { anyRow, type ChannelKey, firstValue, type MessageKey, type Queries, type Value } from "./queries.ts";

/** A fresh start of one bot, within the channel's conversation. */
export interface BotConversation {
  readonly channelId: string;
  readonly botId: string;
  readonly conversation: string;
  /** On our own clock. */
  readonly startedAt: number;
}

export const conversationRows = ({ sql, read, write, account, ofAdapter, inChannel }: Queries) => ({
  /** Later questions in the channel belong to a conversation that is named after this message. */
  startConversation: ({ adapterId, channelId, messageId }: MessageKey, sentAt: number): Stored<void> =>
    write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, conversation, started_at)
      VALUES (${account}, ${adapterId}, ${channelId}, ${messageId}, ${Math.floor(sentAt)})
      ON CONFLICT (account_id, adapter_id, channel_id)
      DO UPDATE SET conversation = excluded.conversation, started_at = excluded.started_at
      WHERE excluded.started_at >= conversations.started_at`),

  conversationIn: (channel: ChannelKey): Stored<string | undefined> =>
    read(
      firstValue(sql<Value<string>>`SELECT conversation AS value FROM conversations
        WHERE ${inChannel(channel)} AND conversation NOTNULL`),
    ),

  startBotConversation: (adapterId: string, start: BotConversation): Stored<void> =>
    write(sql`INSERT INTO bot_conversations (account_id, adapter_id, channel_id, bot_id, conversation, started_at)
      VALUES (${account}, ${adapterId}, ${start.channelId}, ${start.botId}, ${start.conversation}, ${start.startedAt})
      ON CONFLICT (account_id, adapter_id, channel_id, bot_id)
      DO UPDATE SET conversation = excluded.conversation, started_at = excluded.started_at`),

  botConversations: (adapterId: string): Stored<ReadonlyArray<BotConversation>> =>
    read(sql<BotConversation>`SELECT channel_id AS "channelId", bot_id AS "botId", conversation, started_at AS "startedAt"
      FROM bot_conversations WHERE ${ofAdapter(adapterId)} AND conversation NOTNULL`),

  /** Without `botId`, for all bots. */
  saveStop: ({ adapterId, channelId }: ChannelKey, sentAt: number, botId?: string): Stored<void> =>
    write(
      botId === undefined
        ? sql`INSERT INTO conversations (account_id, adapter_id, channel_id, stopped_at)
          VALUES (${account}, ${adapterId}, ${channelId}, ${Math.floor(sentAt)})
          ON CONFLICT (account_id, adapter_id, channel_id)
          DO UPDATE SET stopped_at = excluded.stopped_at WHERE excluded.stopped_at > conversations.stopped_at`
        : sql`INSERT INTO bot_conversations (account_id, adapter_id, channel_id, bot_id, stopped_at)
          VALUES (${account}, ${adapterId}, ${channelId}, ${botId}, ${Math.floor(sentAt)})
          ON CONFLICT (account_id, adapter_id, channel_id, bot_id)
          DO UPDATE SET stopped_at = excluded.stopped_at WHERE excluded.stopped_at > bot_conversations.stopped_at`,
    ),

  /** Whether the owner wrote `/stop` there after that time, for all bots or for this one. */
  wasStoppedAfter: (channel: ChannelKey, sentAt: number | undefined, botId?: string): Stored<boolean> => {
    const isLater = sql`${inChannel(channel)} AND stopped_at > ${sentAt ?? null}`;
    return read(
      anyRow(sql`SELECT 1 FROM conversations WHERE ${isLater}
        UNION ALL SELECT 1 FROM bot_conversations WHERE ${isLater} AND bot_id = ${botId ?? null}`),
    );
  },

  /** Without `botId`, the configuration decides again. */
  saveDefaultBot: ({ adapterId, channelId }: ChannelKey, sentAt: number, botId?: string): Stored<void> =>
    write(sql`INSERT INTO chat_defaults (account_id, adapter_id, channel_id, chosen_at, bot_id)
      VALUES (${account}, ${adapterId}, ${channelId}, ${Math.floor(sentAt)}, ${botId ?? null})
      ON CONFLICT (account_id, adapter_id, channel_id, chosen_at) DO UPDATE SET bot_id = excluded.bot_id`),

  /** The bot that `/use` had chosen by that time. */
  defaultBotAt: (channel: ChannelKey, sentAt: number | undefined): Stored<string | undefined> =>
    read(
      firstValue(sql<Value<string | null>>`SELECT bot_id AS value FROM chat_defaults
        WHERE ${inChannel(channel)} AND COALESCE(chosen_at <= ${sentAt ?? null}, TRUE) ORDER BY chosen_at DESC LIMIT 1`),
    ).pipe(Effect.map((botId) => botId ?? undefined)),

  channelsWithDefaultBot: (adapterId: string): Stored<ReadonlyArray<string>> =>
    read(
      sql<
        Value<string>
      >`SELECT DISTINCT channel_id AS value FROM chat_defaults WHERE ${ofAdapter(adapterId)}`,
    ).pipe(Effect.map((rows) => rows.map(({ value }) => value))),
});
