/** Reads the receipts that have not ended, and decodes each row into its state. */
import { Clock, Effect, Schema } from "effect";
import type { Fragment } from "effect/sql/Statement";
import { channelOf, chatFromKey } from "../chat.ts";
import { ReceiptKind, type UnreadableRow } from "../reports.ts";
import type { Stored, StoreError } from "../store-error.ts";
import { pieceOf, Pieces } from "./piece.ts";
import { anyRow, type ChannelKey, firstValue, type MessageKey, type Queries, type Value } from "./queries.ts";
import {
  type BaseReceipt,
  Intent,
  type Origin,
  type QuestionOrigin,
  type Receipt,
  ReceiptFile,
  type ReceiptId,
  Trigger,
  UNREADABLE,
  type Unrouted,
} from "./receipt.ts";

const { Finite, Int, String: Text, BooleanFromBit: Bit, NullOr, Literal, Struct, fromJsonString } = Schema;

const common = {
  id: Int,
  kind: ReceiptKind,
  origin: NullOr(Schema.Literals(["Interaction", "Continuation", "Trigger"])),
  startedBy: NullOr(fromJsonString(Trigger)),
  track: NullOr(Text),
  channelId: Text,
  parentChannelId: NullOr(Text),
  isDirectMessage: Bit,
  messageId: Text,
  repeats: NullOr(Text),
  sentAt: NullOr(Finite),
  reason: NullOr(Text),
  ownerId: Text,
  restored: Bit,
  failures: Int,
  retryAt: Finite,
  createdAt: Finite,
  expiresAt: Finite,
};
const progress = { position: NullOr(Int), sentParts: Int, lastSentId: NullOr(Text) };

const Row = Schema.Union([
  Struct({
    state: Literal("Unrouted"),
    ...common,
    messages: fromJsonString(Pieces),
    conversation: NullOr(Text),
  }),
  Struct({
    state: Literal("Asking"),
    ...common,
    botId: Text,
    intent: NullOr(Intent),
    input: Text,
    words: NullOr(Text),
    messages: NullOr(fromJsonString(Pieces)),
    files: NullOr(fromJsonString(Schema.Array(ReceiptFile))),
    conversation: NullOr(Text),
    submitted: Bit,
    restarts: Int,
  }),
  Struct({
    state: Literal("Sending"),
    ...common,
    ...progress,
    parts: fromJsonString(Schema.Array(Text)),
    file: NullOr(Text),
    isLiteral: Bit,
    attachment: NullOr(Text),
  }),
  Struct({
    state: Literal("Resending"),
    ...common,
    ...progress,
    botId: Text,
    submissionId: Text,
    heading: Text,
  }),
]);
type Row = typeof Row.Type;

const RECEIPTS = {
  table: "receipts",
  schema: Row,
  key: "id",
  cure: "That message counts as failed. Send it again if you still need it.",
};

const questionOf = ({ origin, startedBy, repeats, messageId, ...row }: Row): QuestionOrigin => {
  const sentAt = row.sentAt ?? undefined;
  if (startedBy) return { _tag: "Trigger", trigger: startedBy, repeats: repeats ?? undefined };
  if (origin && origin !== "Trigger") return { _tag: origin, sentAt };
  return { _tag: repeats === null ? "Message" : "Repeat", messageId: repeats ?? messageId, sentAt };
};

const originOf = (row: Row): Origin => {
  if (row.kind === "message") return questionOf(row);
  if (row.kind !== "control") return { _tag: row.kind === "send" ? "Send" : "Alert" };
  const { repeats, messageId, sentAt, reason } = row;
  const written = { messageId: repeats ?? messageId, sentAt: sentAt ?? undefined };
  return { _tag: "Control", ...written, command: reason ?? "a command" };
};

const toReceipt = (row: Row, requestId: string, source: BaseReceipt["source"]): Receipt => {
  const { ownerId, failures, retryAt, createdAt, expiresAt } = row;
  const base = {
    id: row.id as ReceiptId,
    requestId,
    ownerId,
    source,
    failures,
    retryAt,
    createdAt,
    expiresAt,
  };
  if (row.state === "Unrouted" || row.state === "Asking") {
    const conversation = row.conversation ?? undefined;
    const unanswered = { ...base, origin: questionOf(row), chat: channelOf(row), conversation };
    if (row.state === "Unrouted")
      return { _tag: row.state, ...unanswered, pieces: row.messages, awaits: "pieces" };
    const { botId, input: text, submitted: wasSubmitted, restarts: crashes } = row;
    const files = row.files ?? [];
    // A question that is asked again, or was stored in an earlier format, has only its text and files.
    const whole = {
      ...unanswered.chat,
      parentChannelId: row.parentChannelId ?? undefined,
      id: row.repeats ?? row.messageId,
    };
    const pieces = row.messages ?? [
      pieceOf({ ...whole, senderId: ownerId, text, files, hasAttachments: false }),
    ];
    const question = {
      ...unanswered,
      pieces,
      botId,
      track: row.track ?? undefined,
      intent: row.intent ?? "answer",
      text,
      words: row.words ?? text,
      files,
      wasSubmitted,
      crashes,
    };
    const chat = chatFromKey(row.channelId, row.parentChannelId, row.isDirectMessage);
    return chat._tag === "OwnerDm"
      ? { ...question, _tag: "Unaddressed", chat }
      : { ...question, _tag: "Asking" };
  }
  const outgoing = {
    ...base,
    origin: originOf(row),
    chat: chatFromKey(row.channelId, row.parentChannelId, row.isDirectMessage),
    position: row.position ?? undefined,
    sentParts: row.sentParts,
    lastSentId: row.lastSentId ?? undefined,
  };
  return row.state === "Sending"
    ? {
        _tag: row.state,
        ...outgoing,
        content: {
          parts: row.parts,
          file: row.file,
          isLiteral: row.isLiteral,
          attachment: row.attachment ?? undefined,
        },
      }
    : {
        _tag: row.state,
        ...outgoing,
        botId: row.botId,
        submissionId: row.submissionId,
        heading: row.heading,
      };
};

export interface PendingReceipts {
  /** In the order in which they have to be taken up: those that have a position, then the rest as stored. */
  readonly receipts: ReadonlyArray<Receipt>;
  /** Pass it to the next call, which then gives only those that a command has added or reopened since. */
  readonly handovers: number;
}

export const pendingRows = (queries: Queries) => {
  const { sql, read, decode, write, account, inChannel, isReceipt, receiptsBy, requestIdOf } = queries;
  const unfinished = sql`${receiptsBy("receipts_by_end")} WHERE account_id = ${account} AND finished_at IS NULL`;
  const parts = sql`sent_parts WHERE receipt_id = receipts.id AND part >= 0`;

  const columns = sql`CASE WHEN is_unrouted THEN 'Unrouted' WHEN input NOTNULL THEN 'Asking'
      WHEN parts NOTNULL THEN 'Sending' ELSE 'Resending' END AS state,
    id, kind, origin, started_by AS "startedBy", track, intent,
    (SELECT name FROM attachments WHERE receipt_id = receipts.id) AS attachment,
    channel_id AS "channelId", parent_channel_id AS "parentChannelId", is_direct AS "isDirectMessage",
    message_id AS "messageId", repeats, sent_at AS "sentAt", reason, owner_id AS "ownerId", restored, failures,
    retry_at AS "retryAt", created_at AS "createdAt", expires_at AS "expiresAt", bot_id AS "botId", input, words, messages, files,
    conversation, submitted, restarts, parts, file, is_literal AS "isLiteral", submission_id AS "submissionId",
    heading, queue_position AS position, (SELECT COUNT(*) FROM ${parts}) AS "sentParts",
    (SELECT message_id FROM ${parts} ORDER BY part DESC LIMIT 1) AS "lastSentId"`;

  const firstUnrouted = (adapterId: string, chosen: Fragment): Stored<Unrouted | undefined> =>
    Effect.map(
      decode(
        RECEIPTS,
        sql`SELECT ${columns} FROM ${chosen} AND is_unrouted AND finished_at IS NULL ORDER BY id DESC LIMIT 1`,
      ),
      ({ rows: [row] }) => {
        const found =
          row && toReceipt(row, requestIdOf({ adapterId, ...row }), row.restored ? "backup" : "new");
        return found?._tag === "Unrouted" ? found : undefined;
      },
    );

  /** Its text stays in the row, since it may be the only copy. */
  const failUnreadable = Effect.fnUntraced(
    function* ({ key }: UnreadableRow) {
      yield* sql`UPDATE receipts SET state = 'failed', finished_at = ${yield* Clock.currentTimeMillis},
      reason = ${UNREADABLE} WHERE ${isReceipt(Number(key))}`;
      yield* sql`INSERT INTO losses (receipt_id, account_id) VALUES (${Number(key)}, ${account}) ON CONFLICT DO NOTHING`;
    },
    (failing) => Effect.ignore(write(failing)),
  );

  return {
    pending: Effect.fnUntraced(function* (
      adapterId: string,
      since?: number,
    ): Effect.fn.Return<PendingReceipts, StoreError> {
      const handovers = yield* read(
        firstValue(
          sql<Value<number | null>>`SELECT MAX(id) AS value FROM handovers WHERE account_id = ${account}`,
        ),
      );
      const chosen =
        since === undefined
          ? unfinished
          : sql`${receiptsBy("id")} WHERE account_id = ${account} AND finished_at IS NULL
        AND id ${queries.driver.isAnyOf(sql`SELECT receipt_id FROM handovers WHERE account_id = ${account} AND id > ${since}`)}`;
      const { rows, unreadable } = yield* decode(
        RECEIPTS,
        sql`SELECT ${columns} FROM ${chosen} AND adapter_id = ${adapterId} ORDER BY queue_position NULLS LAST, id`,
      );
      yield* Effect.forEach(unreadable, failUnreadable);
      const source = since === undefined ? "earlier run" : "handed over";
      return {
        receipts: rows.map((row) =>
          toReceipt(row, requestIdOf({ adapterId, ...row }), row.restored ? "backup" : source),
        ),
        handovers: handovers ?? since ?? 0,
      };
    }),

    lastUnrouted: (channel: ChannelKey): Stored<Unrouted | undefined> =>
      firstUnrouted(channel.adapterId, sql`${receiptsBy("unrouted_receipts")} WHERE ${inChannel(channel)}`),

    findUnrouted: (adapterId: string, id: ReceiptId): Stored<Unrouted | undefined> =>
      firstUnrouted(adapterId, sql`receipts WHERE ${isReceipt(id)}`),

    countPending: Effect.map(
      read(firstValue(sql<Value<number>>`SELECT COUNT(*) AS value FROM ${unfinished}`)),
      (count) => count ?? 0,
    ),

    /** The requests that the gateway may yet submit again, or read the answers of. A query, for use inside a write. */
    pendingRequestIds: Effect.map(
      sql<MessageKey>`SELECT adapter_id AS "adapterId", channel_id AS "channelId", message_id AS "messageId" FROM ${unfinished}`,
      (messages) => messages.map(requestIdOf),
    ),

    isPending: (id: ReceiptId): Stored<boolean> =>
      read(anyRow(sql`SELECT 1 FROM receipts WHERE ${isReceipt(id)} AND finished_at IS NULL`)),
  };
};
