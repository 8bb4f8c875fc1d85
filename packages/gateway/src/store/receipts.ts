/** The steps of a receipt, one commit each. */
import { Clock, Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Composed } from "../text/compose.ts";
import { AccountId, Database, requestPrefix } from "./database.ts";
import { RECEIPT_LIFETIME, REORDERING } from "../limits.ts";
import { prepared } from "./prepared.ts";
import { OWNER_DM, Receipt, TOO_OLD } from "./receipt.ts";
import type { ReceiptState, UnreadableRow } from "../reports.ts";
import type { StoreError } from "../store-error.ts";

const untouched = {
  submissionId: null,
  heading: "",
  queuePosition: null,
  sentParts: 0,
  lastSentId: null,
  restarts: 0,
  submitted: false,
  resumed: false,
  restored: false,
  failures: 0,
  retryAt: 0,
};

export type NewReceipt = Omit<
  Receipt,
  "id" | "requestPrefix" | "expiresAt" | "conversation" | "isLiteral" | "repeats" | keyof typeof untouched
> &
  Partial<Pick<Receipt, "isLiteral" | "repeats">> & {
    /** The message that it replies to, when that would decide the recipient but is not on record. */
    readonly unknownReplyTo?: string | undefined;
  };

export interface MessageKey {
  readonly adapterId: string;
  readonly channelId: string;
  readonly messageId: string;
}

export interface Association {
  readonly receiptId: number;
  readonly botId: string | null;
  readonly isOurs: boolean;
}

export interface StoredAnswer extends Composed {
  readonly queuePosition: number;
  readonly submissionId: string | null;
  readonly heading: string;
  readonly reason: string | null;
  /** The bot could not answer, so the receipt counts as failed even once its parts are delivered. */
  readonly turnFailed: boolean;
}

export type Reopened = Pick<Receipt, "id" | "adapterId">;

export interface Ending {
  readonly state: Exclude<ReceiptState, "received" | "delivering">;
  readonly reason: string | null;
  readonly at: number;
}

export interface ReceiptRows {
  readonly requestPrefix: string;
  /** Makes several calls of this Store one commit. */
  readonly atomically: <A>(calls: Effect.Effect<A, StoreError>) => Effect.Effect<A, StoreError>;
  /** Gives undefined for a message that already has a receipt. */
  readonly insert: (receipt: NewReceipt) => Effect.Effect<Receipt | undefined, StoreError>;
  readonly savePieces: (id: number, messageIds: ReadonlyArray<string>) => Effect.Effect<void, StoreError>;
  /** The receipt that a question or a sent part belongs to, unless it ended at or before `expiry`. */
  readonly association: (
    message: MessageKey,
    expiry: number,
  ) => Effect.Effect<Association | undefined, StoreError>;
  /** In the order in which they have to be taken up again: those that are queued, then the rest as stored. */
  readonly pending: (adapterId: string) => Effect.Effect<ReadonlyArray<Receipt>, StoreError>;
  /** The DM in which the owner wrote last. */
  readonly lastDirectChannel: (
    adapterId: string,
    ownerId: string,
  ) => Effect.Effect<string | undefined, StoreError>;
  readonly saveQueued: (id: number, channelId: string, position: number) => Effect.Effect<void, StoreError>;
  /** Makes failed receipts pending again if the text can still be had, and gives them. */
  readonly reopen: (
    now: number,
    which: { readonly id?: number | undefined; readonly adapterId?: string },
  ) => Effect.Effect<ReadonlyArray<Reopened>, StoreError>;
  readonly saveAnswer: (id: number, answer: StoredAnswer) => Effect.Effect<void, StoreError>;
  /** The answer goes out in parts after all. */
  readonly dropFile: (id: number, parts: ReadonlyArray<string>) => Effect.Effect<void, StoreError>;
  readonly saveSent: (id: number, part: number, messageId: string) => Effect.Effect<void, StoreError>;
  readonly saveRetry: (
    id: number,
    retry: Pick<Receipt, "failures" | "retryAt"> & { readonly lastError: string },
  ) => Effect.Effect<void, StoreError>;
  /** Clears the text, except that of a failed `send`, which is in no transcript. Gives the state in which it ended, unless it had ended already. */
  readonly finish: (id: number, ending: Ending) => Effect.Effect<Ending["state"] | undefined, StoreError>;
  /** Takes what has been cleared or deleted out of the database's log too. */
  readonly emptyLog: Effect.Effect<void, StoreError>;
  /** Deletes up to `limit` receipts that ended at or before `expiry`, and gives their number. */
  readonly prune: (expiry: number, limit: number) => Effect.Effect<number, StoreError>;
}

const partCount = ({ parts, file }: Pick<Receipt, "parts" | "file">): number =>
  file === null ? (parts?.length ?? 0) : 2;

const RECEIPTS = {
  table: "receipts",
  schema: Receipt,
  key: "id",
  cure: "That message counts as failed. Send it again if you still need it.",
};

export const receiptRows: Effect.Effect<ReceiptRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const hot = prepared(sql);
  const { read, decode, write, emptyLog } = yield* Database;
  const account = yield* AccountId;
  const prefix = yield* requestPrefix;

  /** Its text stays in the row, since it may be the only copy. */
  const failUnreadable = ({ key }: UnreadableRow): Effect.Effect<void> =>
    Effect.flatMap(Clock.currentTimeMillis, (now) =>
      Effect.ignore(
        write(
          Effect.andThen(
            sql`UPDATE receipts SET state = 'failed', finished_at = ${now},
          reason = 'its stored row holds a value that cannot be read' WHERE id = ${Number(key)}`,
            sql`INSERT INTO losses (receipt_id, account_id) VALUES (${Number(key)}, ${account}) ON CONFLICT DO NOTHING`,
          ),
        ),
      ),
    );

  return {
    requestPrefix: prefix,
    atomically: write,
    emptyLog,

    insert: (receipt) =>
      write(
        Effect.map(
          hot<{ id: number; conversation: string | null }>`INSERT INTO receipts (
            account_id, adapter_id, channel_id, message_id, parent_channel_id, is_direct, owner_id, bot_id,
            kind, sent_at, expires_at, state, reason, part_count, created_at, input, parts, files, file,
            unknown_reply_to, is_literal, repeats, conversation
          ) VALUES (
            ${account}, ${receipt.adapterId}, ${receipt.channelId}, ${receipt.messageId},
            ${receipt.parentChannelId}, ${Number(receipt.isDirectMessage)}, ${receipt.ownerId}, ${receipt.botId},
            ${receipt.kind}, ${receipt.sentAt}, ${receipt.createdAt + RECEIPT_LIFETIME},
            ${receipt.parts ? "delivering" : "received"}, ${receipt.reason}, ${partCount(receipt)},
            ${receipt.createdAt}, ${receipt.input},
            ${receipt.parts && JSON.stringify(receipt.parts)},
            ${receipt.files && JSON.stringify(receipt.files)}, ${receipt.file}, ${receipt.unknownReplyTo ?? null},
            ${Number(receipt.isLiteral ?? false)}, ${receipt.repeats ?? null},
            (SELECT conversation FROM conversations WHERE account_id = ${account}
              AND adapter_id = ${receipt.adapterId} AND channel_id = ${receipt.channelId})
          ) ON CONFLICT DO NOTHING RETURNING id, conversation`,
          ([row]) =>
            row && {
              isLiteral: false,
              repeats: null,
              ...receipt,
              ...untouched,
              ...row,
              requestPrefix: prefix,
              expiresAt: receipt.createdAt + RECEIPT_LIFETIME,
            },
        ),
      ),

    savePieces: (id, messageIds) =>
      write(
        Effect.forEach(
          messageIds,
          (messageId) => sql`INSERT INTO pieces VALUES (${id}, ${messageId}) ON CONFLICT DO NOTHING`,
          { discard: true },
        ),
      ),

    association: ({ adapterId, channelId, messageId }, expiry) => {
      const isCurrent = sql`r.account_id = ${account} AND r.adapter_id = ${adapterId}
        AND r.channel_id = ${channelId} AND (r.finished_at IS NULL OR r.finished_at > ${expiry})`;
      return read(
        sql<{
          receiptId: number;
          botId: string | null;
          isOurs: number;
        }>`SELECT r.id AS receiptId, r.bot_id AS botId, 1 AS isOurs
          FROM sent_parts p CROSS JOIN receipts r ON r.id = p.receipt_id
          WHERE p.message_id = ${messageId} AND ${isCurrent}
          UNION ALL
          SELECT r.id, r.bot_id, 0 FROM receipts r WHERE r.message_id = ${messageId} AND ${isCurrent}
          UNION ALL
          SELECT r.id, r.bot_id, 0 FROM pieces p CROSS JOIN receipts r ON r.id = p.receipt_id
          WHERE p.message_id = ${messageId} AND ${isCurrent}
          LIMIT 1`.pipe(Effect.map(([row]) => row && { ...row, isOurs: row.isOurs === 1 })),
      );
    },

    pending: (adapterId) =>
      decode(
        RECEIPTS,
        sql`SELECT id, ${prefix} AS requestPrefix, adapter_id AS adapterId, channel_id AS channelId,
              message_id AS messageId, parent_channel_id AS parentChannelId, is_direct AS isDirectMessage,
              owner_id AS ownerId, bot_id AS botId, input, parts, reason, queue_position AS queuePosition,
              (SELECT COUNT(*) FROM sent_parts WHERE receipt_id = receipts.id AND part >= 0) AS sentParts,
              (SELECT message_id FROM sent_parts WHERE receipt_id = receipts.id AND part >= 0 ORDER BY part DESC) AS lastSentId,
              files, file, conversation, submitted, is_literal AS isLiteral, repeats,
              kind, sent_at AS sentAt, submission_id AS submissionId, heading, restarts, 1 AS resumed, restored,
              failures, retry_at AS retryAt, created_at AS createdAt, expires_at AS expiresAt
            FROM receipts INDEXED BY receipts_by_end
            WHERE account_id = ${account} AND finished_at IS NULL AND adapter_id = ${adapterId}
            ORDER BY queue_position NULLS LAST, id`,
      ).pipe(
        Effect.tap(({ unreadable }) => Effect.forEach(unreadable, failUnreadable)),
        Effect.map(({ rows }) => rows),
      ),

    lastDirectChannel: (adapterId, ownerId) =>
      read(
        Effect.map(
          sql<{ channelId: string }>`SELECT channel_id AS channelId FROM receipts INDEXED BY receipts_by_end
            WHERE account_id = ${account} AND adapter_id = ${adapterId} AND owner_id = ${ownerId}
              AND is_direct AND channel_id <> ${OWNER_DM} ORDER BY finished_at DESC LIMIT 1`,
          ([row]) => row?.channelId,
        ),
      ),

    saveQueued: (id, channelId, position) =>
      write(
        sql`UPDATE receipts SET channel_id = ${channelId}, queue_position = ${position} WHERE id = ${id}`,
      ),

    reopen: (now, { id = null, adapterId = null }) =>
      write(
        sql<Reopened>`UPDATE receipts INDEXED BY failed_receipts
            SET state = 'delivering', reason = NULL, last_error = NULL, failures = 0, restored = 0,
              finished_at = NULL, expires_at = ${now + RECEIPT_LIFETIME}, queue_position = NULL
            WHERE account_id = ${account} AND state = 'failed' AND retryable 
              AND COALESCE(id = ${id}, TRUE) AND COALESCE(adapter_id = ${adapterId}, TRUE)
            RETURNING id, adapter_id AS adapterId`,
      ),

    saveAnswer: (id, answer) =>
      write(hot`UPDATE receipts SET state = 'delivering', input = NULL, files = NULL,
          turn_failed = ${Number(answer.turnFailed)}, failed_files = CASE WHEN ${Number(answer.turnFailed)} THEN files END,
          parts = ${JSON.stringify(answer.parts)}, file = ${answer.file},
          part_count = ${partCount(answer)}, queue_position = ${answer.queuePosition},
          submission_id = ${answer.submissionId}, heading = ${answer.heading}, reason = ${answer.reason}
        WHERE id = ${id} AND finished_at IS NULL`),

    dropFile: (id, parts) =>
      write(sql`UPDATE receipts SET file = NULL, parts = ${JSON.stringify(parts)}, part_count = ${parts.length}
        WHERE id = ${id} AND finished_at IS NULL`),

    saveSent: (id, part, messageId) =>
      write(hot`INSERT INTO sent_parts (account_id, receipt_id, part, message_id)
        VALUES (${account}, ${id}, ${part}, ${messageId}) ON CONFLICT DO NOTHING`),

    saveRetry: (id, { failures, retryAt, lastError }) =>
      write(sql`UPDATE receipts SET failures = ${failures}, retry_at = ${retryAt}, last_error = ${lastError}
        WHERE id = ${id} AND finished_at IS NULL`),

    // A failed turn whose notice has arrived has nothing left to retry, so it loses its submission.
    finish: (id, { state, reason, at }) =>
      write(
        Effect.map(
          hot<
            Pick<Ending, "state">
          >`UPDATE receipts SET finished_at = ${at}, retry_at = 0, input = NULL, files = NULL,
              state = CASE WHEN turn_failed AND ${state} = 'delivered' THEN 'failed' ELSE ${state} END,
              submission_id = CASE WHEN turn_failed AND ${state} = 'delivered' THEN NULL ELSE submission_id END,
              reason = COALESCE(${reason}, reason, CASE WHEN turn_failed THEN 'the bot could not answer' END),
              file = CASE WHEN kind = 'send' AND ${state} = 'failed' THEN file END,
              parts = CASE WHEN kind = 'send' AND ${state} = 'failed' THEN parts END
            WHERE id = ${id} AND finished_at IS NULL RETURNING state`,
          ([row]) => row?.state,
        ),
      ),

    // A message that was too old has no reply, so only its receipt keeps the next read from reporting it again.
    prune: (expiry, limit) =>
      write(
        Effect.map(
          sql`DELETE FROM receipts WHERE id IN (
            SELECT id FROM receipts WHERE account_id = ${account} AND finished_at <= ${expiry}
              AND NOT (reason IS ${TOO_OLD} AND sent_at + ${REORDERING} >= COALESCE((SELECT read_through FROM adapters a
                WHERE a.account_id = receipts.account_id AND a.adapter_id = receipts.adapter_id), 0)) LIMIT ${limit}
          ) RETURNING id`,
          (rows) => rows.length,
        ),
      ),
  } satisfies ReceiptRows;
});
