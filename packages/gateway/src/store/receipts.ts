/** How a receipt begins and ends, and how it is found again by the IDs of its messages. */
import { Effect } from "effect";
import { type Chat, channelKey } from "../chat.ts";
import { RECEIPT_LIFETIME, REORDERING } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import { checksumOf, encodePieces, type Pieces } from "./piece.ts";
import { saveAttachment } from "./files.ts";
import {
  anyRow,
  bit,
  type ChannelKey,
  firstRow,
  firstValue,
  type MessageKey,
  type Queries,
  type Value,
} from "./queries.ts";
import {
  type Asking,
  type BaseReceipt,
  type Content,
  NOTHING_SENT,
  partsBeforeFile,
  type Receipt,
  type ReceiptId,
  type Sending,
  TOO_OLD,
  type Unaddressed,
  type Unanswered,
  type Unrouted,
} from "./receipt.ts";

interface NewBase extends Pick<BaseReceipt, "ownerId" | "createdAt"> {
  readonly adapterId: string;
  /** Unique in its channel. For a message of the owner, that message's ID. */
  readonly key: string;
  /** The receipt that `remove` has just taken out for this one, which keeps its ID and its conversation. */
  readonly replaces?: Unanswered | undefined;
  /** The owner's messages that it stands for. */
  readonly pieces?: Pieces | undefined;
  readonly track?: string | undefined;
  readonly source?: BaseReceipt["source"];
}

export type NewReceipt =
  | (NewBase & Pick<Unrouted, "_tag" | "origin" | "chat" | "pieces" | "awaits">)
  | (NewBase &
      Pick<
        Asking,
        "_tag" | "origin" | "chat" | "botId" | "intent" | "text" | "words" | "pieces" | "files"
      > & {
        /** Nothing but the chat's default has decided the bot. */
        readonly isForDefault?: boolean;
        /** The message that it replies to, when that would decide the bot but is not on record. */
        readonly unknownReplyTo?: string | undefined;
      })
  | (NewBase &
      Pick<
        Unaddressed,
        "_tag" | "origin" | "chat" | "botId" | "intent" | "text" | "words" | "pieces" | "files"
      >)
  | (NewBase &
      Pick<Sending, "_tag" | "origin" | "chat" | "content"> & {
        readonly botId?: string | undefined;
        /** Why a notice goes out in place of an answer. */
        readonly reason?: string;
        /** Of the content's attachment. */
        readonly bytes?: Uint8Array;
      });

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

const KINDS = {
  Message: "message",
  Repeat: "message",
  Interaction: "message",
  Continuation: "message",
  Trigger: "message",
  Control: "control",
  Send: "send",
  Alert: "alert",
};
/** A `send` has only our own time, which may be a little ahead of the platform's. */
const CLOCK_MARGIN = 5000;

export const partCount = ({ parts, file }: Content): number =>
  file === null ? parts.length : partsBeforeFile(parts) + 1;

const parentOf = (chat: Chat): string | null => (chat._tag === "Channel" && chat.parentChannelId) || null;

export const receiptRows = ({
  sql,
  hot,
  read,
  write,
  account,
  inChannel,
  isReceipt,
  receiptsBy,
  requestIdOf,
  driver,
}: Queries) => ({
  /** Gives undefined for a message that has a receipt already. */
  insert: (receipt: NewReceipt): Stored<Receipt | undefined> => {
    const { adapterId, key, origin, chat, ownerId, createdAt, replaces, pieces } = receipt;
    const asking = receipt._tag === "Asking" || receipt._tag === "Unaddressed" ? receipt : undefined;
    const routed = receipt._tag === "Asking" ? receipt : undefined;
    const sending = receipt._tag === "Sending" ? receipt : undefined;
    const content = sending?.content;
    const channelId = channelKey(chat);
    const expiresAt = createdAt + RECEIPT_LIFETIME;
    const source = replaces?.source ?? receipt.source ?? "new";
    const inserting = hot<{ id: ReceiptId; conversation: string | null }>`INSERT INTO receipts (
        id, account_id, adapter_id, channel_id, message_id, repeats, parent_channel_id, is_direct, owner_id, bot_id, kind,
        sent_at, created_at, expires_at, restored, state, is_unrouted, reason, input, words, messages, files,
        unknown_reply_to, part_count, parts, file, is_literal, origin, intent, is_for_default, started_by, track,
        checksum, conversation
      ) VALUES (
        ${replaces?.id ?? null}, ${account}, ${adapterId}, ${channelId}, ${key}, NULLIF(${origin.messageId ?? null}, ${key}),
        ${parentOf(chat)}, ${bit(chat.isDirectMessage)}, ${ownerId}, ${(asking ?? sending)?.botId ?? null},
        ${KINDS[origin._tag]}, ${origin.sentAt ?? null}, ${createdAt}, ${expiresAt}, ${bit(source === "backup")},
        ${sending ? "delivering" : "received"}, ${bit(receipt._tag === "Unrouted")},
        ${origin._tag === "Control" ? origin.command : (sending?.reason ?? null)}, ${asking?.text ?? null},
        ${asking && asking.words !== asking.text ? asking.words : null}, ${pieces && !sending ? encodePieces(pieces) : null},
        ${asking?.files.length ? JSON.stringify(asking.files) : null},
        ${routed?.unknownReplyTo ?? null}, ${content ? partCount(content) : 0},
        ${content ? JSON.stringify(content.parts) : null}, ${content?.file ?? null}, ${bit(content?.isLiteral)},
        ${origin.messageId === undefined && KINDS[origin._tag] === "message" ? origin._tag : null},
        ${asking && asking.intent !== "answer" ? asking.intent : null}, ${bit(routed?.isForDefault)},
        ${origin._tag === "Trigger" ? JSON.stringify(origin.trigger) : null}, ${receipt.track ?? null},
        ${pieces ? checksumOf(pieces[0].message) : null},
        CASE WHEN ${bit(replaces !== undefined)} THEN ${replaces?.conversation ?? null} ELSE (
          SELECT conversation FROM conversations
          WHERE account_id = ${account} AND adapter_id = ${adapterId} AND channel_id = ${channelId}) END
      ) ON CONFLICT DO NOTHING RETURNING id, conversation`;
    const linking =
      pieces && pieces.length > 1
        ? Effect.tap(inserting, ([row]) =>
            Effect.forEach(
              row ? pieces.slice(1) : [],
              ({ message }) =>
                sql`INSERT INTO pieces (account_id, receipt_id, message_id, checksum)
                  VALUES (${account}, ${row?.id}, ${message.id}, ${checksumOf(message)}) ON CONFLICT DO NOTHING`,
            ),
          )
        : inserting;
    const bytes = sending?.bytes;
    const attaching = bytes
      ? Effect.tap(linking, (rows) =>
          Effect.forEach(rows, ({ id }) => saveAttachment(sql, id, content?.attachment, bytes)),
        )
      : linking;
    return write(
      Effect.map(attaching, ([row]): Receipt | undefined => {
        if (!row) return undefined;
        const requestId = requestIdOf({ adapterId, channelId, messageId: key });
        // `replaces` and `bytes` are dropped, or a receipt would keep them in memory.
        const base = {
          id: row.id,
          requestId,
          source,
          failures: 0,
          retryAt: 0,
          expiresAt,
          replaces: undefined,
          bytes: undefined,
        };
        if (receipt._tag === "Sending") return { ...receipt, ...base, ...NOTHING_SENT };
        const unanswered = { ...base, conversation: row.conversation ?? undefined };
        return receipt._tag === "Unrouted"
          ? { ...receipt, ...unanswered }
          : { ...receipt, ...unanswered, wasSubmitted: false, crashes: 0 };
      }),
    );
  },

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
      anyRow(hot`SELECT 1 FROM pieces p CROSS JOIN receipts r
        WHERE p.account_id = ${account} AND p.message_id = ${messageId} AND r.id = p.receipt_id AND r.adapter_id = ${adapterId} AND r.channel_id = ${channelId}`),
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
      firstValue(hot<Value<EndState>>`UPDATE receipts SET finished_at = ${at}, retry_at = 0,
        input = NULL, words = NULL, messages = NULL, files = NULL,
        state = CASE WHEN turn_failed AND ${state} = 'delivered' THEN 'failed' ELSE ${state} END,
        submission_id = CASE WHEN turn_failed AND ${state} = 'delivered' THEN NULL ELSE submission_id END,
        reason = COALESCE(${reason}, reason, CASE WHEN turn_failed THEN 'the bot could not answer' END),
        file = CASE WHEN kind = 'send' AND ${state} = 'failed' THEN file END,
        parts = CASE WHEN kind = 'send' AND ${state} = 'failed' THEN parts END
      WHERE id = ${id} AND account_id IS NOT DISTINCT FROM ${account} AND finished_at IS NULL RETURNING state AS value`),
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
