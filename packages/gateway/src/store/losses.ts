/** Receipts that ended without their answer, from then until an alert about them has arrived. */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "./database.ts";
import { MAX_ALERTS_PER_LOSS } from "../limits.ts";
import type { Receipt } from "./receipt.ts";
import type { StoreError } from "../store-error.ts";
import type { MessageKey } from "./receipts.ts";

export interface Loss extends Pick<
  Receipt,
  "id" | "kind" | "channelId" | "parentChannelId" | "isDirectMessage" | "ownerId"
> {
  readonly reason: string;
  readonly writtenAt: number;
  /** Its first words, by which the owner can tell which message it was. */
  readonly excerpt: string | null;
  readonly retryable: boolean;
}

export interface LossRows {
  readonly saveLoss: (id: number, excerpt: string | undefined) => Effect.Effect<void, StoreError>;
  /** Those that no alert is on its way for, oldest first. Forgets those that need no alert any more. */
  readonly untoldLosses: (adapterId: string) => Effect.Effect<ReadonlyArray<Loss>, StoreError>;
  /** An alert must not bring back the words of a message that was deleted. */
  readonly forgetLoss: (message: MessageKey) => Effect.Effect<void, StoreError>;
  readonly assignAlert: (ids: ReadonlyArray<number>, alertId: number) => Effect.Effect<void, StoreError>;
}

type Row = Omit<Loss, "isDirectMessage" | "retryable"> & { isDirectMessage: number; retryable: number };

export const lossRows: Effect.Effect<LossRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { write } = yield* Database;
  const account = yield* AccountId;
  const alertState = sql`(SELECT state FROM receipts WHERE id = alert_id)`;

  return {
    saveLoss: (id, excerpt) =>
      write(sql`INSERT INTO losses (receipt_id, account_id, excerpt) VALUES (${id}, ${account}, ${excerpt ?? null})
        ON CONFLICT DO UPDATE SET excerpt = excluded.excerpt, alert_id = NULL, alerts = 0`),

    untoldLosses: (adapterId) =>
      write(
        Effect.gen(function* () {
          yield* sql`DELETE FROM losses WHERE account_id = ${account} AND (
            ${alertState} = 'delivered' OR ${alertState} = 'refused' AND alerts >= ${MAX_ALERTS_PER_LOSS}
            OR (SELECT state FROM receipts WHERE id = receipt_id) NOT IN ('failed', 'refused'))`;
          const rows =
            yield* sql<Row>`SELECT id, kind, channel_id AS channelId, parent_channel_id AS parentChannelId,
              is_direct AS isDirectMessage, owner_id AS ownerId, COALESCE(reason, '') AS reason, excerpt, retryable,
              COALESCE(sent_at, created_at) AS writtenAt
            FROM losses l CROSS JOIN receipts r ON r.id = l.receipt_id
            WHERE l.account_id = ${account} AND adapter_id = ${adapterId} AND ${alertState} IS NOT 'delivering'
            ORDER BY writtenAt, id`;
          return rows.map((row) => ({
            ...row,
            isDirectMessage: row.isDirectMessage === 1,
            retryable: row.retryable === 1,
          }));
        }),
      ),

    forgetLoss: ({ adapterId, channelId, messageId }) =>
      write(sql`DELETE FROM losses WHERE receipt_id = (SELECT id FROM receipts WHERE account_id = ${account}
        AND adapter_id = ${adapterId} AND channel_id = ${channelId} AND message_id = ${messageId})`),

    assignAlert: (ids, alertId) =>
      write(
        Effect.forEach(
          ids,
          (id) => sql`UPDATE losses SET alert_id = ${alertId}, alerts = alerts + 1 WHERE receipt_id = ${id}`,
          {
            discard: true,
          },
        ),
      ),
  } satisfies LossRows;
});
