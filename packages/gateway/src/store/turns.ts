/** What a receipt needs only until its bot has answered. */
import { Effect, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "../database.ts";
import type { StoreError } from "../store-error.ts";
import type { MessageKey } from "./receipts.ts";

/** The questions of a channel: one, or those written by a time, or all. */
export interface Questions {
  readonly adapterId: string;
  readonly channelId: string;
  readonly messageId?: string | undefined;
  readonly sentBy?: number | undefined;
}

export interface TurnRows {
  readonly countRestart: (id: number) => Effect.Effect<void, StoreError>;
  readonly markSubmitted: (id: number) => Effect.Effect<void, StoreError>;
  /** Ends those that have no answer yet, and gives their receipts' IDs. */
  readonly withdraw: (
    questions: Questions,
    reason: string,
    at: number,
  ) => Effect.Effect<ReadonlySet<number>, StoreError>;
  /** Later questions in the channel belong to a conversation that is named after this message. */
  readonly startConversation: (message: MessageKey) => Effect.Effect<void, StoreError>;
  readonly saveFile: (id: number, position: number, bytes: Uint8Array) => Effect.Effect<void, StoreError>;
  readonly fileSizes: (id: number) => Effect.Effect<ReadonlyArray<number>, StoreError>;
  readonly files: (id: number) => Effect.Effect<ReadonlyArray<Uint8Array>, StoreError>;
}

const decodeFiles = Schema.decodeUnknownEffect(Schema.Array(Schema.Struct({ bytes: Schema.Uint8Array })));

export const turnRows: Effect.Effect<TurnRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, write } = yield* Database;
  const account = yield* AccountId;

  return {
    countRestart: (id) => write(sql`UPDATE receipts SET restarts = restarts + 1 WHERE id = ${id}`),

    markSubmitted: (id) => write(sql`UPDATE receipts SET submitted = 1 WHERE id = ${id}`),

    withdraw: ({ adapterId, channelId, messageId = null, sentBy = null }, reason, at) =>
      write(
        Effect.map(
          sql<{ id: number }>`UPDATE receipts INDEXED BY receipts_by_end
            SET state = 'refused', reason = ${reason}, finished_at = ${at}, input = NULL, files = NULL
            WHERE account_id = ${account} AND finished_at IS NULL AND state = 'received'
              AND adapter_id = ${adapterId} AND channel_id = ${channelId}
              AND COALESCE(message_id = ${messageId}, TRUE) AND COALESCE(sent_at <= ${sentBy}, TRUE)
            RETURNING id`,
          (rows) => new Set(rows.map((row) => row.id)),
        ),
      ),

    startConversation: ({ adapterId, channelId, messageId }) =>
      write(sql`INSERT INTO conversations (account_id, adapter_id, channel_id, conversation)
        VALUES (${account}, ${adapterId}, ${channelId}, ${messageId})
        ON CONFLICT DO UPDATE SET conversation = excluded.conversation`),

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
        sql`SELECT bytes FROM files WHERE receipt_id = ${id} ORDER BY position`.pipe(
          Effect.flatMap(decodeFiles),
          Effect.map((rows) => rows.map((row) => row.bytes)),
        ),
      ),
  } satisfies TurnRows;
});
