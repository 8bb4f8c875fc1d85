/** How far an adapter's messages have been dealt with: up to one time, except for the gaps on record. */
import type { HistoryChannel } from "../abilities.ts";
import { type Chat, chatKey } from "../chat.ts";
import type { Gap } from "../reports.ts";
import type { Stored } from "../store-error.ts";
import { firstValue, type Queries, type Value } from "./queries.ts";

export const gapRows = ({ sql, read, write, account, ofAdapter }: Queries) => ({
  watermark: (adapterId: string): Stored<number | undefined> =>
    read(
      firstValue(
        sql<Value<number>>`SELECT read_through AS value FROM adapters WHERE ${ofAdapter(adapterId)}`,
      ),
    ),

  saveWatermark: (adapterId: string, time: number): Stored<void> =>
    write(sql`UPDATE adapters SET read_through = ${Math.floor(time)} WHERE ${ofAdapter(adapterId)}`),

  /** The threads with the newest receipts, newest first. */
  recentThreads: (adapterId: string, limit: number): Stored<ReadonlyArray<HistoryChannel>> =>
    read(sql<HistoryChannel>`SELECT channel_id AS "channelId", parent_channel_id AS "parentChannelId" FROM receipts
      WHERE ${ofAdapter(adapterId)} AND parent_channel_id IS NOT NULL
      GROUP BY channel_id, parent_channel_id ORDER BY MAX(created_at) DESC LIMIT ${limit}`),

  gaps: (adapterId: string): Stored<ReadonlyArray<Gap>> =>
    read(sql<Gap>`SELECT channel_id AS "channelId", parent_channel_id AS "parentChannelId", since, reason FROM gaps
      WHERE ${ofAdapter(adapterId)}`),

  /** A gap that is on record already keeps its earlier start. `reason` is why it could not be read. */
  saveGap: (adapterId: string, chat: Chat, since: number, reason: string | null = null): Stored<void> =>
    write(sql`INSERT INTO gaps (account_id, adapter_id, channel_id, parent_channel_id, since, reason)
      VALUES (${account}, ${adapterId}, ${chatKey(chat)}, ${(chat._tag === "Channel" && chat.parentChannelId) || null},
        ${Math.floor(since)}, ${reason})
      ON CONFLICT (account_id, adapter_id, channel_id) DO UPDATE SET reason = excluded.reason,
        since = CASE WHEN excluded.since < gaps.since THEN excluded.since ELSE gaps.since END`),

  closeGap: (adapterId: string, chat: Chat): Stored<void> =>
    write(sql`DELETE FROM gaps WHERE ${ofAdapter(adapterId)} AND channel_id = ${chatKey(chat)}`),
});
