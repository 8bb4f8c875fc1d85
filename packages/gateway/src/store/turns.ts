/** What a receipt needs until its bot has answered, and what it takes to ask a failed turn again. */
import { Effect } from "effect";
import { RECEIPT_LIFETIME } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import type { Reopened } from "./deliveries.ts";
import {
  anyRow,
  type ChannelKey,
  firstRow,
  firstValue,
  type MessageKey,
  type Queries,
  type Value,
} from "./queries.ts";
import { type Asking, type ReceiptId, REPEAT_SUFFIX } from "./receipt.ts";

/** No index orders a chat's receipts, so the search for the turn before is kept short. */
const RECEIPTS_SEARCHED = 1000;

export const turnRows = (queries: Queries) => {
  const { sql, read, write, account, inChannel, isReceipt, receiptsBy, isLatest, requestIdOf } = queries;
  const sameChannel = sql`account_id = ${account} AND adapter_id = r.adapter_id AND channel_id = r.channel_id`;
  const answeredInConversation = sql`bot_id = r.bot_id AND conversation IS NOT DISTINCT FROM r.conversation
    AND track IS NOT DISTINCT FROM r.track AND submission_id NOTNULL AND NOT turn_failed AND NOT is_retracted AND created_at >= COALESCE((
      SELECT started_at FROM bot_conversations WHERE ${sameChannel} AND bot_id = r.bot_id), 0)`;
  const isFailedTurn = sql`account_id = ${account} AND state = 'failed' AND turn_failed`;

  return {
    /** Applies what history has brought since the question was stored: an earlier `/new` or `/use`, or the message that it replies to. */
    reroute: (id: ReceiptId): Stored<Partial<Pick<Asking, "botId" | "conversation">>> =>
      Effect.map(
        write(sql<{ botId: string; conversation: string | null }>`UPDATE receipts AS r SET
            bot_id = COALESCE((SELECT bot_id FROM receipts WHERE ${sameChannel} AND message_id = r.unknown_reply_to),
              (SELECT bot_id FROM chat_defaults WHERE r.is_for_default AND ${sameChannel} AND chosen_at <= r.sent_at
                ORDER BY chosen_at DESC LIMIT 1), bot_id),
            conversation = COALESCE((SELECT conversation FROM conversations WHERE ${sameChannel} AND started_at < r.sent_at), conversation)
          WHERE ${isReceipt(id)} RETURNING bot_id AS "botId", conversation`),
        ([row]) => (row ? { botId: row.botId, conversation: row.conversation ?? undefined } : {}),
      ),

    /** Fills in the ID of the owner's DM, which decides the request ID and the conversation. */
    address: (
      id: ReceiptId,
      channelId: string,
    ): Stored<Pick<Asking, "requestId" | "conversation"> | undefined> =>
      Effect.map(
        write(sql<
          MessageKey & { conversation: string | null }
        >`UPDATE receipts AS r SET channel_id = ${channelId},
            conversation = (SELECT conversation FROM conversations
              WHERE account_id = r.account_id AND adapter_id = r.adapter_id AND channel_id = ${channelId})
          WHERE ${isReceipt(id)} RETURNING adapter_id AS "adapterId", channel_id AS "channelId", message_id AS "messageId", conversation`),
        ([row]) => row && { requestId: requestIdOf(row), conversation: row.conversation ?? undefined },
      ),

    countCrash: (id: ReceiptId, change: 1 | -1): Stored<void> =>
      write(sql`UPDATE receipts SET restarts = restarts + ${change} WHERE ${isReceipt(id)}`),

    markSubmitted: (id: ReceiptId): Stored<void> =>
      write(sql`UPDATE receipts SET submitted = TRUE WHERE ${isReceipt(id)}`),

    /** Gives whether it is the first time for this receipt. */
    markDelayExplained: (id: ReceiptId): Stored<boolean> =>
      write(
        anyRow(
          sql`UPDATE receipts SET delay_explained = TRUE WHERE ${isReceipt(id)} AND finished_at IS NULL AND NOT delay_explained RETURNING id`,
        ),
      ),

    /** For files that were not known when the receipt was stored. A row without a list of files can hold none. */
    allowFiles: (id: ReceiptId): Stored<void> =>
      write(sql`UPDATE receipts SET files = '[]' WHERE ${isReceipt(id)} AND files IS NULL AND input NOTNULL`),

    markRetracted: (id: ReceiptId): Stored<void> =>
      write(sql`UPDATE receipts SET is_retracted = TRUE, checksum = NULL WHERE ${isReceipt(id)}`),

    /** Whether the question's bot has answered in its conversation before. */
    hasAnswered: (id: ReceiptId): Stored<boolean> =>
      read(
        anyRow(sql`SELECT 1 FROM receipts r WHERE ${isReceipt(id)}
          AND EXISTS (SELECT 1 FROM receipts WHERE ${sameChannel} AND ${answeredInConversation})`),
      ),

    /** Whether `earlier` is the last turn that the question's bot has answered in its conversation. */
    followsTurn: (id: ReceiptId, earlier: ReceiptId): Stored<boolean> =>
      read(
        anyRow(sql`SELECT 1 FROM receipts r WHERE ${isReceipt(id)} AND ${earlier} = (
          SELECT id FROM ${receiptsBy("id")} WHERE ${isLatest(RECEIPTS_SEARCHED)} AND id < r.id
            AND ${sameChannel} AND ${answeredInConversation} ORDER BY id DESC LIMIT 1)`),
      ),

    /** The channel's newest turn that has failed after `since`. */
    latestFailedTurn: (channel: ChannelKey, since: number): Stored<ReceiptId | undefined> =>
      read(
        firstValue(sql<Value<ReceiptId>>`SELECT id AS value FROM ${receiptsBy("failed_receipts")}
        WHERE ${isFailedTurn} AND ${inChannel(channel)} AND finished_at > ${since} ORDER BY id DESC LIMIT 1`),
      ),

    /**
     * Gives the new receipt, or undefined if `id` is no failed turn. The old one then counts as a notice that was
     * delivered, and no longer as failed. `sentAt` is when the owner wrote the command, if they did.
     */
    repeatTurn: (id: number, now: number, sentAt?: number): Stored<Reopened | undefined> =>
      write(
        Effect.tap(
          firstRow(sql<Reopened>`INSERT INTO receipts (
              account_id, adapter_id, channel_id, parent_channel_id, is_direct, owner_id, bot_id, kind, state,
              sent_at, message_id, repeats, input, files, part_count, created_at, expires_at, conversation,
              origin, started_by, track
            ) SELECT account_id, adapter_id, channel_id, parent_channel_id, is_direct, owner_id, bot_id, kind, 'received',
              ${sentAt === undefined ? null : Math.floor(sentAt)}, message_id || ${REPEAT_SUFFIX},
              COALESCE(repeats, message_id), '', failed_files, 0, ${now}, ${now + RECEIPT_LIFETIME},
              (SELECT conversation FROM conversations WHERE ${sameChannel}),
              NULLIF(origin, 'Interaction'), started_by, track
            FROM receipts r WHERE ${isReceipt(id)} AND ${isFailedTurn} RETURNING id, adapter_id AS "adapterId"`),
          () =>
            sql`UPDATE receipts SET state = 'delivered', failed_files = NULL WHERE ${isReceipt(id)} AND ${isFailedTurn}`,
        ),
      ),
  };
};
