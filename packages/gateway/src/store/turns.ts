/** What a receipt needs only until its bot has answered. */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Fragment } from "effect/sql/Statement";
import type { Receipt } from "./receipt.ts";
import { AccountId, Database } from "./database.ts";
import type { StoreError } from "../store-error.ts";
import type { MessageKey } from "./receipts.ts";

type Channel = Omit<MessageKey, "messageId">;

/** The questions of a channel: one, or those written by a time, or all. */
export interface Questions extends Channel {
  readonly messageId?: string | undefined;
  readonly sentBy?: number | undefined;
}

export interface TurnRows {
  /** Applies what has been stored about earlier messages since the receipt was. */
  readonly reconsider: (
    id: number,
  ) => Effect.Effect<Partial<Pick<Receipt, "botId" | "conversation">>, StoreError>;
  /** The bot whose answer is next to be recorded as sent in the channel. */
  readonly sendingBot: (channel: Channel) => Effect.Effect<string | undefined, StoreError>;
  readonly saveAside: (id: number, messageId: string) => Effect.Effect<void, StoreError>;
  /** When the owner last said `/stop` there, or 0. */
  readonly stoppedAt: (channel: Channel) => Effect.Effect<number, StoreError>;
  readonly saveStop: (channel: Channel, sentAt: number) => Effect.Effect<void, StoreError>;
  readonly countRestart: (id: number, change: 1 | -1) => Effect.Effect<void, StoreError>;
  readonly markSubmitted: (id: number) => Effect.Effect<void, StoreError>;
  /** Gives whether it is the first time for this receipt. */
  readonly markDelayExplained: (id: number) => Effect.Effect<boolean, StoreError>;
  readonly isPending: (id: number) => Effect.Effect<boolean, StoreError>;
  /** The ID of the question that a part of an answer belongs to. Previews and notes belong to none. */
  readonly questionAnsweredBy: (part: MessageKey) => Effect.Effect<string | undefined, StoreError>;
  /** Ends them, with whatever is left of their answers and of a `send` that has begun. Gives the receipts' IDs. */
  readonly withdraw: (
    questions: Questions,
    reason: string,
    at: number,
  ) => Effect.Effect<ReadonlySet<number>, StoreError>;
  /** Later questions in the channel belong to a conversation that is named after this message. */
  readonly startConversation: (message: MessageKey, sentAt: number) => Effect.Effect<void, StoreError>;
  readonly saveFile: (id: number, position: number, bytes: Uint8Array) => Effect.Effect<void, StoreError>;
  readonly fileSizes: (id: number) => Effect.Effect<ReadonlyArray<number>, StoreError>;
  readonly files: (id: number) => Effect.Effect<ReadonlyArray<Uint8Array>, StoreError>;
}

/** A `send` has only our own time, which may be a little ahead of the platform's. */
const CLOCK_SLACK = 5000;

export const turnRows: Effect.Effect<TurnRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, write } = yield* Database;
  const account = yield* AccountId;

  const sameChannel = sql`account_id = r.account_id AND adapter_id = r.adapter_id AND channel_id = r.channel_id`;
  const inChannel = ({ adapterId, channelId }: Channel): Fragment =>
    sql`account_id = ${account} AND adapter_id = ${adapterId} AND channel_id = ${channelId}`;

  return {
    countRestart: (id, change) =>
      write(sql`UPDATE receipts SET restarts = restarts + ${change} WHERE id = ${id}`),

    reconsider: (id) =>
      write(
        Effect.map(
          sql<Pick<Receipt, "botId" | "conversation">>`UPDATE receipts AS r SET
              bot_id = COALESCE((SELECT bot_id FROM receipts WHERE ${sameChannel} AND message_id = r.unknown_reply_to), bot_id),
              conversation = COALESCE((SELECT conversation FROM conversations WHERE ${sameChannel} AND started_at < r.sent_at), conversation)
            WHERE id = ${id} RETURNING bot_id AS botId, conversation`,
          ([row]) => row ?? {},
        ),
      ),

    sendingBot: (channel) =>
      read(
        Effect.map(
          sql<{ botId: string | null }>`SELECT bot_id AS botId FROM receipts INDEXED BY receipts_by_end
            WHERE ${inChannel(channel)} AND finished_at IS NULL AND queue_position IS NOT NULL
            ORDER BY queue_position LIMIT 1`,
          ([row]) => row?.botId ?? undefined,
        ),
      ),

    saveAside: (id, messageId) =>
      write(sql`INSERT INTO sent_parts (account_id, receipt_id, part, message_id)
        SELECT ${account}, ${id}, -1 - COUNT(*), ${messageId} FROM sent_parts WHERE receipt_id = ${id} AND part < 0`),

    stoppedAt: (channel) =>
      read(
        Effect.map(
          sql<{ time: number }>`SELECT stopped_at AS time FROM conversations WHERE ${inChannel(channel)}`,
          ([row]) => row?.time ?? 0,
        ),
      ),

    saveStop: ({ adapterId, channelId }, sentAt) =>
      write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, stopped_at)
        VALUES (${account}, ${adapterId}, ${channelId}, ${Math.floor(sentAt)})
        ON CONFLICT DO UPDATE SET stopped_at = MAX(stopped_at, excluded.stopped_at)`),

    markSubmitted: (id) => write(sql`UPDATE receipts SET submitted = 1 WHERE id = ${id}`),

    markDelayExplained: (id) =>
      write(
        Effect.map(
          sql`UPDATE receipts SET delay_explained = 1 WHERE id = ${id} AND NOT delay_explained RETURNING id`,
          (rows) => rows.length > 0,
        ),
      ),

    isPending: (id) =>
      read(
        Effect.map(
          sql`SELECT 1 FROM receipts WHERE id = ${id} AND finished_at IS NULL`,
          (rows) => rows.length > 0,
        ),
      ),

    questionAnsweredBy: ({ adapterId, channelId, messageId }) =>
      read(
        Effect.map(
          sql<{ id: string }>`SELECT COALESCE(r.repeats, r.message_id) AS id
            FROM sent_parts p CROSS JOIN receipts r ON r.id = p.receipt_id
            WHERE p.message_id = ${messageId} AND p.part >= 0 AND r.kind = 'message' AND r.account_id = ${account}
              AND r.adapter_id = ${adapterId} AND r.channel_id = ${channelId}`,
          ([row]) => row?.id,
        ),
      ),

    withdraw: ({ adapterId, channelId, messageId = null, sentBy = null }, reason, at) =>
      write(
        Effect.map(
          sql<{ id: number }>`UPDATE receipts INDEXED BY receipts_by_end
            SET state = 'refused', reason = ${reason}, finished_at = ${at}, retry_at = 0,
              input = NULL, files = NULL, parts = NULL, file = NULL
            WHERE account_id = ${account} AND finished_at IS NULL
              AND (kind = 'message' OR kind = 'send' AND EXISTS (SELECT 1 FROM sent_parts WHERE receipt_id = receipts.id))
              AND adapter_id = ${adapterId} AND channel_id = ${channelId}
              AND (COALESCE(COALESCE(repeats, message_id) = ${messageId}, TRUE)
                OR id IN (SELECT receipt_id FROM pieces WHERE message_id = ${messageId}))
              AND COALESCE(COALESCE(sent_at, created_at - ${CLOCK_SLACK}) <= ${sentBy}, TRUE)
            RETURNING id`,
          (rows) => new Set(rows.map((row) => row.id)),
        ),
      ),

    startConversation: ({ adapterId, channelId, messageId }, sentAt) =>
      write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, conversation, started_at)
        VALUES (${account}, ${adapterId}, ${channelId}, ${messageId}, ${Math.floor(sentAt)})
        ON CONFLICT DO UPDATE SET conversation = excluded.conversation, started_at = excluded.started_at
        WHERE excluded.started_at >= started_at`),

    saveFile: (id, position, bytes) =>
      write(sql`INSERT INTO files (account_id, receipt_id, position, bytes)
        SELECT account_id, id, ${position}, ${bytes} FROM receipts WHERE id = ${id} AND files IS NOT NULL`),

    fileSizes: (id) =>
      read(
        Effect.map(
          sql<{ size: number }>`SELECT LENGTH(bytes) AS size FROM files WHERE receipt_id = ${id}`,
          (rows) => rows.map((row) => row.size),
        ),
      ),

    files: (id) =>
      read(
        sql<{ bytes: Uint8Array }>`SELECT bytes FROM files WHERE receipt_id = ${id} ORDER BY position`.pipe(
          Effect.map((rows) => rows.map((row) => row.bytes)),
        ),
      ),
  } satisfies TurnRows;
});
