/** Receipts as the owner sees them. */
import { Effect, Schema } from "effect";
import type { Fragment } from "effect/sql/Statement";
import type { Place } from "../abilities.ts";
import type { Query } from "./database.ts";
import { type ChannelKey, firstRow, type Queries } from "./queries.ts";
import { ReceiptReport, StartedBy } from "../reports.ts";
import type { Stored } from "../store-error.ts";
import type { RowKind } from "./unreadable-rows.ts";

export interface ReceiptSummary {
  readonly pendingCount: number;
  readonly failedCount: number;
  readonly pending: ReadonlyArray<ReceiptReport>;
  readonly failed: ReadonlyArray<ReceiptReport>;
}

const reportsOf = (): RowKind<ReceiptReport> => ({
  table: "receipts",
  schema: Schema.Struct({
    ...ReceiptReport.fields,
    isDirectMessage: Schema.BooleanFromBit,
    startedBy: Schema.NullOr(Schema.fromJsonString(StartedBy)),
    retryable: Schema.BooleanFromBit,
    canAskAgain: Schema.BooleanFromBit,
  }),
  key: "id",
  cure: "It is left out of the lists.",
});
const [PENDING, FAILED, LATEST] = [reportsOf(), reportsOf(), reportsOf()];

export const reportRows = ({ sql, read, readRows, account, inChannel, receiptsBy, isLatest }: Queries) => {
  // Named indexes keep these as quick with a million finished receipts as with none.
  const pending = sql`${receiptsBy("receipts_by_end")} WHERE account_id = ${account} AND finished_at IS NULL`;
  const failed = sql`${receiptsBy("failed_receipts")} WHERE account_id = ${account} AND state = 'failed'`;
  const latest = (ended: number): Fragment => sql`${receiptsBy("id")} WHERE ${isLatest(ended)}`;

  const count = (rows: Fragment): Query<number> =>
    Effect.map(sql<{ count: number }>`SELECT COUNT(*) AS count FROM ${rows}`, ([row]) => row?.count ?? 0);

  const list = (
    kind: RowKind<ReceiptReport>,
    rows: Fragment,
    limit: number,
  ): Query<ReadonlyArray<ReceiptReport>> =>
    readRows(
      kind,
      sql`SELECT id, adapter_id AS "adapterId", channel_id AS "channelId", message_id AS "messageId", bot_id AS "botId",
          parent_channel_id AS "parentChannelId", is_direct AS "isDirectMessage", kind, started_by AS "startedBy", state, retryable,
          state = 'failed' AND turn_failed AS "canAskAgain",
          CASE WHEN kind = 'control' AND state IN ('delivering', 'delivered') THEN reason END AS command, NULL AS "waitingFor",
          COALESCE(CASE WHEN state = 'delivering' THEN last_error END, reason) AS reason,
          (SELECT COUNT(*) FROM sent_parts WHERE receipt_id = receipts.id AND part >= 0) AS "sentParts", part_count AS "partCount",
          failures, retry_at AS "retryAt", created_at AS "createdAt", finished_at AS "finishedAt"
        FROM ${rows} ORDER BY id DESC LIMIT ${limit}`,
    );

  return {
    /** Lists are newest first, and hold `limit` receipts at most. */
    report: ({ limit }: { readonly limit: number }): Stored<ReceiptSummary> =>
      read(
        Effect.all({
          pendingCount: count(pending),
          failedCount: count(failed),
          pending: list(PENDING, latest(0), limit),
          failed: list(FAILED, failed, limit),
        }),
      ),
    recent: ({ limit }: { readonly limit: number }): Stored<ReadonlyArray<ReceiptReport>> =>
      read(list(LATEST, latest(limit), limit)),
    /** What kind of place a channel is, for as long as it has a receipt. */
    placeOf: (channel: ChannelKey): Stored<Place | undefined> =>
      read(
        firstRow(sql<{
          isDirect: number;
          parent: string | null;
        }>`SELECT is_direct AS "isDirect", parent_channel_id AS parent
          FROM receipts WHERE ${inChannel(channel)} LIMIT 1`),
      ).pipe(
        Effect.map(
          (row) =>
            row && {
              channelId: channel.channelId,
              parentChannelId: row.parent,
              isDirectMessage: row.isDirect === 1,
            },
        ),
      ),
  };
};
