/** How a receipt is first stored. */
import { Effect } from "effect";
import { type Chat, channelKey } from "../chat.ts";
import { RECEIPT_LIFETIME } from "../limits.ts";
import type { Stored } from "../store-error.ts";
import type { Row, RowStatement } from "./batches.ts";
import type { Query } from "./driver.ts";
import { saveAttachment } from "./files.ts";
import { checksumOf, encodePieces, type Pieces } from "./piece.ts";
import { bit, type Queries } from "./queries.ts";
import {
  type Asking,
  type BaseReceipt,
  type Content,
  NOTHING_SENT,
  partsBeforeFile,
  type Receipt,
  type ReceiptId,
  type Sending,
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

interface Inserted {
  readonly id: ReceiptId;
  readonly conversation: string | null;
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

export const partCount = ({ parts, file }: Content): number =>
  file === null ? parts.length : partsBeforeFile(parts) + 1;

const parentOf = (chat: Chat): string | null => (chat._tag === "Channel" && chat.parentChannelId) || null;

const COLUMNS = `id, account_id, adapter_id, channel_id, message_id, repeats, parent_channel_id, is_direct, owner_id,
  bot_id, kind, sent_at, created_at, expires_at, restored, state, is_unrouted, reason, input, words, messages, files,
  unknown_reply_to, part_count, parts, file, is_literal, origin, intent, is_for_default, started_by, track, checksum`;

/** A receipt is given an ID only if it replaces another, and then it keeps that one's conversation too. */
const INSERT: RowStatement = {
  table: "receipts",
  key: ["adapter_id", "channel_id", "message_id"],
  text: ({ fromGiven }) => `INSERT INTO receipts (${COLUMNS}, conversation)
    SELECT ${COLUMNS.replace(/\w+/g, ":$&")}, CASE WHEN :id NOTNULL THEN :conversation ELSE (
      SELECT conversation FROM conversations
      WHERE account_id = :account_id AND adapter_id = :adapter_id AND channel_id = :channel_id) END
    ${fromGiven} ON CONFLICT DO NOTHING RETURNING id, conversation, adapter_id, channel_id, message_id`,
};

const sourceOf = (receipt: NewReceipt): BaseReceipt["source"] =>
  receipt.replaces?.source ?? receipt.source ?? "new";

const rowOf = (account: string, receipt: NewReceipt): Row => {
  const { key, origin, chat, createdAt, replaces, pieces } = receipt;
  const asking = receipt._tag === "Asking" || receipt._tag === "Unaddressed" ? receipt : undefined;
  const routed = receipt._tag === "Asking" ? receipt : undefined;
  const sending = receipt._tag === "Sending" ? receipt : undefined;
  const content = sending?.content;
  return {
    id: replaces?.id,
    account_id: account,
    adapter_id: receipt.adapterId,
    channel_id: channelKey(chat),
    message_id: key,
    repeats: origin.messageId === key ? undefined : origin.messageId,
    parent_channel_id: parentOf(chat),
    is_direct: bit(chat.isDirectMessage),
    owner_id: receipt.ownerId,
    bot_id: (asking ?? sending)?.botId,
    kind: KINDS[origin._tag],
    sent_at: origin.sentAt,
    created_at: createdAt,
    expires_at: createdAt + RECEIPT_LIFETIME,
    restored: bit(sourceOf(receipt) === "backup"),
    state: sending ? "delivering" : "received",
    is_unrouted: bit(receipt._tag === "Unrouted"),
    reason: origin._tag === "Control" ? origin.command : sending?.reason,
    input: asking?.text,
    words: asking?.words === asking?.text ? undefined : asking?.words,
    messages: pieces && !sending ? encodePieces(pieces) : undefined,
    files: asking?.files.length ? JSON.stringify(asking.files) : undefined,
    unknown_reply_to: routed?.unknownReplyTo,
    part_count: content ? partCount(content) : 0,
    parts: content && JSON.stringify(content.parts),
    file: content?.file,
    is_literal: bit(content?.isLiteral),
    origin: origin.messageId === undefined && KINDS[origin._tag] === "message" ? origin._tag : undefined,
    intent: asking?.intent === "answer" ? undefined : asking?.intent,
    is_for_default: bit(routed?.isForDefault),
    started_by: origin._tag === "Trigger" ? JSON.stringify(origin.trigger) : undefined,
    track: receipt.track,
    checksum: pieces && checksumOf(pieces[0].message),
    conversation: replaces?.conversation,
  };
};

export const newReceiptRows = ({ sql, forRow, write, account, requestIdOf }: Queries) => {
  const linkFurtherPieces = (id: ReceiptId, { pieces }: NewReceipt): Query<unknown> =>
    pieces && pieces.length > 1
      ? Effect.forEach(
          pieces.slice(1),
          ({ message }) => sql`INSERT INTO pieces (account_id, receipt_id, message_id, checksum)
            VALUES (${account}, ${id}, ${message.id}, ${checksumOf(message)}) ON CONFLICT DO NOTHING`,
        )
      : Effect.void;

  const attach = (id: ReceiptId, receipt: NewReceipt): Query<unknown> =>
    receipt._tag === "Sending" && receipt.bytes
      ? saveAttachment(sql, id, receipt.content.attachment, receipt.bytes)
      : Effect.void;

  const asStored = (receipt: NewReceipt, { id, conversation }: Inserted): Receipt => {
    const { adapterId, chat, key } = receipt;
    // `replaces` and `bytes` are dropped, or a receipt would keep them in memory.
    const base = {
      id,
      requestId: requestIdOf({ adapterId, channelId: channelKey(chat), messageId: key }),
      source: sourceOf(receipt),
      failures: 0,
      retryAt: 0,
      expiresAt: receipt.createdAt + RECEIPT_LIFETIME,
      replaces: undefined,
      bytes: undefined,
    };
    if (receipt._tag === "Sending") return { ...receipt, ...base, ...NOTHING_SENT };
    const unanswered = { ...base, conversation: conversation ?? undefined };
    return receipt._tag === "Unrouted"
      ? { ...receipt, ...unanswered }
      : { ...receipt, ...unanswered, wasSubmitted: false, crashes: 0 };
  };

  return {
    /** Gives undefined for a message that has a receipt already. */
    insert: (receipt: NewReceipt): Stored<Receipt | undefined> =>
      write(
        Effect.flatMap(forRow<Inserted>(INSERT, rowOf(account, receipt)), (row) =>
          row
            ? Effect.as(
                Effect.andThen(linkFurtherPieces(row.id, receipt), attach(row.id, receipt)),
                asStored(receipt, row),
              )
            : Effect.undefined,
        ),
      ),
  };
};
