/** Receipts that ended without their answer, from then until an alert about them has arrived. */
import { Effect } from "effect";
import { type Chat, chatFromKey } from "../chat.ts";
import { MAX_ALERTS_PER_LOSS } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import type { MessageKey, Queries } from "./queries.ts";
import type { ReceiptId } from "./receipt.ts";

interface Facts {
  readonly id: ReceiptId;
  readonly kind: string;
  readonly ownerId: string;
  readonly reason: string;
  readonly writtenAt: number;
  /** Its first words, by which the owner can tell which message it was. */
  readonly excerpt: string | null;
  readonly retryable: 0 | 1;
}

export interface Loss extends Facts {
  readonly chat: Chat;
}

type Row = Facts & { channelId: string; parentChannelId: string | null; isDirect: 0 | 1 };

export const lossRows = ({ sql, write, account, inChannel, isReceipt, isAmong }: Queries) => {
  const alertState = sql`(SELECT state FROM receipts WHERE ${isReceipt(sql`alert_id`)})`;
  const forgetTold = sql`DELETE FROM losses WHERE account_id = ${account} AND (
    ${alertState} = 'delivered' OR ${alertState} = 'refused' AND alerts >= ${MAX_ALERTS_PER_LOSS}
    OR (SELECT state FROM receipts WHERE id = receipt_id) NOT IN ('failed', 'refused'))`;

  return {
    saveLoss: (id: ReceiptId, excerpt: string | undefined): Stored<void> =>
      write(
        sql`INSERT INTO losses (receipt_id, account_id, excerpt)
          SELECT id, account_id, ${excerpt ?? null} FROM receipts WHERE ${isReceipt(id)}
          ON CONFLICT (receipt_id) DO UPDATE SET excerpt = excluded.excerpt, alert_id = NULL, alerts = 0`,
      ),

    /** Those that no alert is on its way for, oldest first. */
    untoldLosses: (adapterId: string): Stored<ReadonlyArray<Loss>> =>
      sql<Row>`SELECT id, kind, channel_id AS "channelId", parent_channel_id AS "parentChannelId", is_direct AS "isDirect",
          owner_id AS "ownerId", COALESCE(reason, '') AS reason, excerpt, retryable, COALESCE(sent_at, created_at) AS "writtenAt"
        FROM losses l CROSS JOIN receipts r
        WHERE r.id = l.receipt_id AND l.account_id = ${account} AND adapter_id = ${adapterId} AND ${alertState} IS DISTINCT FROM 'delivering'
        ORDER BY "writtenAt", id`.pipe(
        Effect.map((rows) =>
          rows.map((row) => ({
            ...row,
            chat: chatFromKey(row.channelId, row.parentChannelId, row.isDirect === 1),
          })),
        ),
        (untold) => write(Effect.andThen(forgetTold, untold)),
      ),

    assignAlert: (losses: ReadonlyArray<Loss>, alertId: ReceiptId): Stored<void> =>
      write(sql`UPDATE losses SET alert_id = ${alertId}, alerts = alerts + 1
        WHERE account_id = ${account} AND receipt_id ${isAmong(losses.map(({ id }) => id))}`),

    /** An alert must not bring back the words of a message that was deleted. */
    forgetLoss: (message: MessageKey): Stored<void> =>
      write(sql`DELETE FROM losses
        WHERE receipt_id = (SELECT id FROM receipts WHERE ${inChannel(message)} AND message_id = ${message.messageId})`),
  };
};
