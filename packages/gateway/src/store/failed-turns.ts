/** Turns that a bot could not answer, and that the owner can have asked again. */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "./database.ts";
import { RECEIPT_LIFETIME } from "../limits.ts";
import { repeatOf } from "./receipt.ts";
import type { StoreError } from "../store-error.ts";
import type { MessageKey, Reopened } from "./receipts.ts";

export interface FailedTurnRows {
  /** The receipt of the channel's newest turn that has failed after `since`. */
  readonly latestFailedTurn: (
    channel: Omit<MessageKey, "messageId">,
    since: number,
  ) => Effect.Effect<number | undefined, StoreError>;
  /** `sentAt` is when the owner wrote the command, if they did. Gives the new receipt, or undefined if `id` is no failed turn. The old one no longer counts as failed. */
  readonly askAgain: (
    id: number,
    now: number,
    sentAt?: number,
  ) => Effect.Effect<Reopened | undefined, StoreError>;
}

export const failedTurnRows: Effect.Effect<FailedTurnRows, never, Database | SqlClient> = Effect.gen(
  function* () {
    const sql = yield* SqlClient;
    const { read, write } = yield* Database;
    const account = yield* AccountId;
    const isFailedTurn = sql`account_id = ${account} AND state = 'failed' AND turn_failed`;

    return {
      latestFailedTurn: ({ adapterId, channelId }, since) =>
        read(
          Effect.map(
            sql<{ id: number }>`SELECT id FROM receipts INDEXED BY failed_receipts WHERE ${isFailedTurn}
            AND adapter_id = ${adapterId} AND channel_id = ${channelId} AND finished_at > ${since}
            ORDER BY id DESC LIMIT 1`,
            ([row]) => row?.id,
          ),
        ),

      askAgain: (id, now, sentAt) =>
        write(
          Effect.gen(function* () {
            const [added] = yield* sql<Reopened>`INSERT INTO receipts (
              account_id, adapter_id, channel_id, parent_channel_id, is_direct, owner_id, bot_id, kind, state,
              sent_at, message_id, repeats, input, files, part_count, created_at, expires_at, conversation
            ) SELECT account_id, adapter_id, channel_id, parent_channel_id, is_direct, owner_id, bot_id, kind, 'received',
              ${sentAt === undefined ? null : Math.floor(sentAt)}, message_id || ${repeatOf("")}, COALESCE(repeats, message_id), '', failed_files, 0,
              ${now}, ${now + RECEIPT_LIFETIME},
              (SELECT conversation FROM conversations
                WHERE account_id = r.account_id AND adapter_id = r.adapter_id AND channel_id = r.channel_id)
            FROM receipts r WHERE id = ${id} AND ${isFailedTurn} RETURNING id, adapter_id AS adapterId`;
            if (added)
              yield* sql`UPDATE receipts SET state = 'delivered', failed_files = NULL WHERE id = ${id}`;
            return added;
          }),
        ),
    } satisfies FailedTurnRows;
  },
);
