/** How a receipt is found again by the IDs of its messages, and how it ends. */
import { Effect } from "effect";
import { REORDERING } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import type { RowStatement } from "./batches.ts";
import { encodePieces, type Pieces } from "./piece.ts";
import { anyRow, type ChannelKey, firstRow, type MessageKey, type Queries } from "./queries.ts";
import { type ReceiptId, TOO_OLD } from "./receipt.ts";

/** What is known of a message by its ID. */
export interface Association {
  readonly receiptId: ReceiptId;
  readonly botId: string | null;
  readonly track: string | null;
  /** The owner wrote a `question`. We sent a `part` of its answer, or an `aside` such as a preview or a response to a command. */
  readonly role: "question" | "part" | "aside";
  /** The ID of the owner's message. */
  readonly questionId: string;
  /** Of a `question`, as it was recorded. */
  readonly checksum: number | null;
}

export type EndState = "delivered" | "refused" | "failed";

/** The messages of a channel: one, or those written by a time, or all. */
export interface Withdrawal extends ChannelKey {
  readonly messageId?: string | undefined;
  readonly sentBy?: number | undefined;
  /** Only those for this bot, and those that have no bot yet. */
  readonly botId?: string | undefined;
}

/** A `send` has only our own time, which may be a little ahead of the platform's. */
const CLOCK_MARGIN = 5000;

/** It has subqueries in place of a join, which PostgreSQL might start from the receipts. */
const IS_PIECE: RowStatement = {
  table: "receipts",
  key: ["adapter_id", "channel_id", "message_id"],
  text: ({
    fromGiven,
  }) => `SELECT :adapter_id AS adapter_id, :channel_id AS channel_id, :message_id AS message_id
    ${fromGiven} WHERE (SELECT TRUE FROM pieces p WHERE p.account_id = :account_id AND p.message_id = :message_id
      AND (SELECT adapter_id = :adapter_id AND channel_id = :channel_id FROM receipts WHERE id = p.receipt_id) LIMIT 1)`,
};

const FINISH: RowStatement = {
  table: "receipts",
  key: ["id"],
  text: ({ fromGiven, isGivenPending }) => `UPDATE receipts SET finished_at = :finished_at, retry_at = 0,
      input = NULL, words = NULL, messages = NULL, files = NULL,
      state = CASE WHEN turn_failed AND :state = 'delivered' THEN 'failed' ELSE :state END,
      submission_id = CASE WHEN turn_failed AND :state = 'delivered' THEN NULL ELSE submission_id END,
      reason = COALESCE(:reason, reason, CASE WHEN turn_failed THEN 'the bot could not answer' END),
      file = CASE WHEN kind = 'send' AND :state = 'failed' THEN file END,
      parts = CASE WHEN kind = 'send' AND :state = 'failed' THEN parts END
    ${fromGiven} WHERE ${isGivenPending}
    RETURNING id, state`,
};

export const receiptRows = ({
  sql,
  forRow,
  read,
  write,
  account,
  inChannel,
  isReceipt,
  receiptsBy,
  driver,
}: Queries) => ({
  /** Takes out a receipt that has no answer yet, to record its message afresh. Gives whether it was still there. */
  remove: (id: ReceiptId): Stored<boolean> =>
    write(anyRow(sql`DELETE FROM receipts WHERE ${isReceipt(id)} AND state = 'received' RETURNING id`)),

  savePieces: (id: ReceiptId, pieces: Pieces): Stored<void> =>
    write(sql`UPDATE receipts SET messages = ${encodePieces(pieces)} WHERE ${isReceipt(id)}`),

  /** Makes a further message of the owner's stand for the receipt. */
  linkMessage: (id: ReceiptId, messageId: string): Stored<void> =>
    write(sql`INSERT INTO pieces (account_id, receipt_id, message_id)
      SELECT account_id, id, ${messageId} FROM receipts WHERE ${isReceipt(id)} ON CONFLICT DO NOTHING`),

  /** Whether a message is a further piece of another. It is much quicker than `association`. */
  isPiece: ({ adapterId, channelId, messageId }: MessageKey): Stored<boolean> =>
    read(
      Effect.map(
        forRow(IS_PIECE, {
          account_id: account,
          adapter_id: adapterId,
          channel_id: channelId,
          message_id: messageId,
        }),
        Boolean,
      ),
    ),

  /** Leaves out receipts that ended at or before `expiry`. */
  association: (message: MessageKey, expiry: number = 0): Stored<Association | undefined> => {
    const { adapterId, channelId, messageId } = message;
    const columns = sql`r.id AS "receiptId", r.bot_id AS "botId", r.track, COALESCE(r.repeats, r.message_id) AS "questionId"`;
    const isCurrent = sql`r.adapter_id = ${adapterId} AND r.channel_id = ${channelId}
      AND (r.finished_at IS NULL OR r.finished_at > ${expiry})`;
    const isLinked = sql`p.account_id = ${account} AND p.message_id = ${messageId} AND r.id = p.receipt_id AND ${isCurrent}`;
    return read(
      firstRow(sql<Association>`SELECT ${columns}, CASE WHEN p.part < 0 OR r.kind = 'control' THEN 'aside' ELSE 'part' END AS role, NULL AS checksum
      FROM sent_parts p CROSS JOIN receipts r WHERE ${isLinked}
      UNION ALL SELECT ${columns}, 'question', r.checksum FROM receipts r
        WHERE r.account_id = ${account} AND r.message_id = ${messageId} AND ${isCurrent}
      UNION ALL SELECT ${columns}, 'question', p.checksum
      FROM pieces p CROSS JOIN receipts r WHERE ${isLinked}
      LIMIT 1`),
    );
  },

  /**
   * Ends a receipt, and gives the state in which it ended, unless it had ended already. Its text is cleared, except
   * that of a failed `send`, which is in no transcript. A failed turn whose notice has arrived has nothing to retry.
   */
  finish: (
    id: ReceiptId,
    state: EndState,
    at: number,
    reason: string | null = null,
  ): Stored<EndState | undefined> =>
    write(
      Effect.map(
        forRow<{ state: EndState }>(FINISH, { id, account_id: account, state, finished_at: at, reason }),
        (row) => row?.state,
      ),
    ),

  /** Ends questions, with what is left of their answers and files, and of any `send` that has begun. Gives the receipts' IDs. */
  withdraw: (
    { messageId, sentBy, botId, ...channel }: Withdrawal,
    reason: string,
    at: number,
  ): Stored<ReadonlySet<ReceiptId>> =>
    write(
      Effect.map(
        sql<{ id: ReceiptId }>`UPDATE ${receiptsBy("receipts_by_end")}
          SET state = 'refused', reason = ${reason}, finished_at = ${at}, retry_at = 0,
            input = NULL, words = NULL, messages = NULL, files = NULL, parts = NULL, file = NULL
          WHERE ${inChannel(channel)} AND finished_at IS NULL
            AND (kind = 'message' OR kind = 'send'
              AND (bot_id NOTNULL OR EXISTS (SELECT 1 FROM sent_parts WHERE receipt_id = receipts.id)))
            AND COALESCE(bot_id = ${botId ?? null}, TRUE)
            AND (COALESCE(COALESCE(repeats, message_id) = ${messageId ?? null}, TRUE)
              OR id IN (SELECT receipt_id FROM pieces WHERE account_id = ${account} AND message_id = ${messageId ?? null}))
            AND COALESCE(COALESCE(sent_at, created_at - ${CLOCK_MARGIN}) <= ${sentBy ?? null}, TRUE)
          RETURNING id`,
        (rows) => new Set(rows.map((row) => row.id)),
      ),
    ),

  /**
   * Deletes up to `limit` receipts that ended at or before `expiry`, and gives their number. A message that was too
   * old has no reply, so its receipt stays for as long as catching up would read it again.
   */
  prune: (expiry: number, limit: number): Stored<number> =>
    write(
      Effect.map(
        sql`DELETE FROM receipts WHERE id ${driver.isAnyOf(sql`
          SELECT id FROM receipts WHERE account_id = ${account} AND finished_at <= ${expiry}
            AND NOT (reason IS NOT DISTINCT FROM ${TOO_OLD} AND sent_at + ${REORDERING} >= COALESCE((SELECT read_through FROM adapters a
              WHERE a.account_id = receipts.account_id AND a.adapter_id = receipts.adapter_id), 0))
          ORDER BY finished_at NULLS FIRST LIMIT ${limit}`)} RETURNING id`,
        (rows) => rows.length,
      ),
    ),
});
