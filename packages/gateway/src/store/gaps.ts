/** How far an adapter's messages have been dealt with: up to one time, except for the gaps on record. */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "./database.ts";
import type { Gap } from "../reports.ts";
import type { StoreError } from "../store-error.ts";

export interface GapRows {
  readonly readThrough: (adapterId: string) => Effect.Effect<number, StoreError>;
  readonly saveReadThrough: (adapterId: string, time: number) => Effect.Effect<void, StoreError>;
  readonly gaps: (adapterId: string) => Effect.Effect<ReadonlyArray<Gap>, StoreError>;
  /** A gap that is already on record keeps its earlier start. */
  readonly saveGap: (adapterId: string, gap: Gap) => Effect.Effect<void, StoreError>;
  readonly closeGap: (adapterId: string, channelId: string) => Effect.Effect<void, StoreError>;
}

export const gapRows: Effect.Effect<GapRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, write } = yield* Database;
  const account = yield* AccountId;

  return {
    readThrough: (adapterId) =>
      read(
        Effect.map(
          sql<{ time: number }>`SELECT read_through AS time FROM adapters
            WHERE account_id = ${account} AND adapter_id = ${adapterId}`,
          ([row]) => row?.time ?? 0,
        ),
      ),

    saveReadThrough: (adapterId, time) =>
      write(sql`UPDATE adapters SET read_through = ${Math.floor(time)}
        WHERE account_id = ${account} AND adapter_id = ${adapterId}`),

    gaps: (adapterId) =>
      read(
        sql<Gap>`SELECT channel_id AS channelId, parent_channel_id AS parentChannelId, since, reason FROM gaps
            WHERE account_id = ${account} AND adapter_id = ${adapterId}`,
      ),

    saveGap: (adapterId, { channelId, parentChannelId, since, reason }) =>
      write(sql`INSERT INTO gaps (account_id, adapter_id, channel_id, parent_channel_id, since, reason)
        VALUES (${account}, ${adapterId}, ${channelId}, ${parentChannelId}, ${Math.floor(since)}, ${reason})
        ON CONFLICT DO UPDATE SET since = MIN(since, excluded.since), reason = excluded.reason`),

    closeGap: (adapterId, channelId) =>
      write(sql`DELETE FROM gaps
        WHERE account_id = ${account} AND adapter_id = ${adapterId} AND channel_id = ${channelId}`),
  } satisfies GapRows;
});
