/** How far a receipt's parts have got. Each step is one commit. */
import { Effect } from "effect";
import { RECEIPT_LIFETIME } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import type { RowStatement } from "./batches.ts";
import { partCount } from "./new-receipts.ts";
import { bit, type ChannelKey, firstValue, type MessageKey, type Queries, type Value } from "./queries.ts";
import type { Outcome, ReceiptId } from "./receipt.ts";

export interface Reopened {
  readonly id: ReceiptId;
  readonly adapterId: string;
}

/** What is left out matches all. */
export interface FailedSelection {
  readonly id?: number | undefined;
  readonly adapterId?: string | undefined;
}

export interface FailedReceipt extends Reopened {
  readonly ownerId: string;
  readonly channelId: string;
  readonly parentChannelId: string | null;
  readonly isDirect: 0 | 1;
  readonly retryable: 0 | 1;
}

const SAVE_ANSWER: RowStatement = {
  table: "receipts",
  text: ({ fromGiven, isGivenPending }) => `UPDATE receipts
    SET state = 'delivering', input = NULL, words = NULL, messages = NULL, files = NULL,
      parts = :parts, file = :file, part_count = :part_count, queue_position = :queue_position,
      submission_id = :submission_id, heading = :heading, reason = :reason, turn_failed = :turn_failed,
      failed_files = CASE WHEN :turn_failed THEN files END
    ${fromGiven} WHERE ${isGivenPending}`,
};

const SAVE_SENT: RowStatement = {
  table: "sent_parts",
  text: ({ fromGiven }) => `INSERT INTO sent_parts (account_id, receipt_id, part, message_id)
    SELECT :account_id, :receipt_id, :part, :message_id ${fromGiven}
    WHERE (SELECT account_id FROM receipts WHERE id = :receipt_id) = :account_id ON CONFLICT DO NOTHING`,
};

export const deliveryRows = ({
  sql,
  forRow,
  read,
  write,
  account,
  ofAdapter,
  inChannel,
  isReceipt,
  receiptsBy,
  isAmong,
  requestIdOf,
}: Queries) => ({
  saveAnswer: (
    id: ReceiptId,
    { content, transcript, reason, turnFailed = false }: Outcome,
    position: number,
  ): Stored<void> =>
    write(
      forRow(SAVE_ANSWER, {
        id,
        account_id: account,
        parts: JSON.stringify(content.parts),
        file: content.file,
        part_count: partCount(content),
        queue_position: position,
        submission_id: transcript?.submissionId,
        heading: transcript?.heading ?? "",
        reason,
        turn_failed: bit(turnFailed),
      }),
    ),

  /** Also fills in the ID of the owner's DM. That changes the request ID, so it gives the new one. */
  savePosition: (id: ReceiptId, channelId: string, position: number): Stored<string | undefined> =>
    Effect.map(
      write(sql<MessageKey>`UPDATE receipts SET channel_id = ${channelId}, queue_position = ${position} WHERE ${isReceipt(id)}
        RETURNING adapter_id AS "adapterId", channel_id AS "channelId", message_id AS "messageId"`),
      ([message]) => message && requestIdOf(message),
    ),

  /** The answer goes out in parts after all. */
  dropFile: (id: ReceiptId, parts: ReadonlyArray<string>): Stored<void> =>
    write(sql`UPDATE receipts SET file = NULL, parts = ${JSON.stringify(parts)}, part_count = ${parts.length}
      WHERE ${isReceipt(id)} AND finished_at IS NULL`),

  saveSent: (id: ReceiptId, part: number, messageId: string): Stored<void> =>
    write(forRow(SAVE_SENT, { account_id: account, receipt_id: id, part, message_id: messageId })),

  /** An aside, such as a preview, is no part of the answer, but a reply to it finds the bot. */
  saveAside: (id: ReceiptId, messageId: string): Stored<void> =>
    write(sql`INSERT INTO sent_parts (account_id, receipt_id, part, message_id)
      SELECT account_id, id, -1 - (SELECT COUNT(*) FROM sent_parts WHERE receipt_id = ${id} AND part < 0), ${messageId}
      FROM receipts WHERE ${isReceipt(id)}`),

  saveRetry: (id: ReceiptId, failures: number, retryAt: number, lastError: string): Stored<void> =>
    write(sql`UPDATE receipts SET failures = ${failures}, retry_at = ${retryAt}, last_error = ${lastError}
      WHERE ${isReceipt(id)} AND finished_at IS NULL`),

  failedReceipts: ({ id, adapterId }: FailedSelection): Stored<ReadonlyArray<FailedReceipt>> =>
    read(sql<FailedReceipt>`SELECT id, adapter_id AS "adapterId", owner_id AS "ownerId", channel_id AS "channelId",
        parent_channel_id AS "parentChannelId", is_direct AS "isDirect", retryable
      FROM ${receiptsBy("failed_receipts")} WHERE account_id = ${account} AND state = 'failed'
        AND COALESCE(id = ${id ?? null}, TRUE) AND COALESCE(adapter_id = ${adapterId ?? null}, TRUE)`),

  /** Makes failed receipts pending again if their text can still be had, and gives them. */
  reopen: (now: number, ids: ReadonlyArray<ReceiptId>): Stored<ReadonlyArray<Reopened>> =>
    write(sql<Reopened>`UPDATE ${receiptsBy("failed_receipts")}
      SET state = 'delivering', reason = NULL, last_error = NULL, failures = 0, restored = FALSE,
        finished_at = NULL, expires_at = ${now + RECEIPT_LIFETIME}, queue_position = NULL
      WHERE account_id = ${account} AND state = 'failed' AND retryable
        AND id ${isAmong(ids)}
      RETURNING id, adapter_id AS "adapterId"`),

  /** The bot whose answer is the next to be recorded as sent in the channel. */
  sendingBot: (channel: ChannelKey): Stored<string | null | undefined> =>
    read(
      firstValue(sql<Value<string | null>>`SELECT bot_id AS value FROM ${receiptsBy("receipts_by_end")}
      WHERE ${inChannel(channel)} AND finished_at IS NULL AND queue_position IS NOT NULL ORDER BY queue_position LIMIT 1`),
    ),

  /**
   * The DM in which the owner wrote last. `BETWEEN` stands for `=` to keep the owner in the order. In an order by ID
   * alone, PostgreSQL might walk back through the receipts of all accounts.
   */
  lastDirectChannel: (adapterId: string, ownerId: string): Stored<string | undefined> =>
    read(
      firstValue(sql<Value<string>>`SELECT channel_id AS value FROM ${receiptsBy("direct_receipts")}
      WHERE ${ofAdapter(adapterId)} AND owner_id BETWEEN ${ownerId} AND ${ownerId} AND is_direct AND channel_id <> ''
      ORDER BY owner_id DESC, id DESC LIMIT 1`),
    ),
});
