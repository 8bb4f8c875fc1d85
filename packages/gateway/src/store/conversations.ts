/** What `/new` and `/stop` have left behind in each channel. Times are those of the platform. */
import type { Stored } from "../store-error.ts";
import { anyRow, type ChannelKey, type MessageKey, type Queries } from "./queries.ts";

export const conversationRows = ({ sql, read, write, account, inChannel }: Queries) => ({
  /** Later questions in the channel belong to a conversation that is named after this message. */
  startConversation: ({ adapterId, channelId, messageId }: MessageKey, sentAt: number): Stored<void> =>
    write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, conversation, started_at)
      VALUES (${account}, ${adapterId}, ${channelId}, ${messageId}, ${Math.floor(sentAt)})
      ON CONFLICT DO UPDATE SET conversation = excluded.conversation, started_at = excluded.started_at
      WHERE excluded.started_at >= started_at`),

  saveStop: ({ adapterId, channelId }: ChannelKey, sentAt: number): Stored<void> =>
    write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, stopped_at)
      VALUES (${account}, ${adapterId}, ${channelId}, ${Math.floor(sentAt)})
      ON CONFLICT DO UPDATE SET stopped_at = MAX(stopped_at, excluded.stopped_at)`),

  /** Whether the owner wrote `/stop` there after that time. */
  wasStoppedAfter: (channel: ChannelKey, sentAt: number | undefined): Stored<boolean> =>
    read(
      anyRow(sql`SELECT 1 FROM conversations WHERE ${inChannel(channel)} AND stopped_at > ${sentAt ?? null}`),
    ),
});
