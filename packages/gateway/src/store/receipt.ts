/** A receipt is the durable promise to deal with one message. */
import { hash } from "node:crypto";
import { Data, Schema } from "effect";
import { InboundFile } from "../abilities.ts";
import { ReceiptKind } from "../reports.ts";

/** Stands for the owner's DM until its ID is known. */
export const OWNER_DM = "";

/**
 * A receipt that is not finished. It has `input` until its bot has answered, and `parts` from then on. One that is
 * being retried has neither, and gets its answer back by `submissionId`.
 */
export const Receipt = Schema.Struct({
  id: Schema.Int,
  requestPrefix: Schema.String,
  adapterId: Schema.String,
  channelId: Schema.String,
  messageId: Schema.String,
  kind: ReceiptKind,
  sentAt: Schema.NullOr(Schema.Finite),
  parentChannelId: Schema.NullOr(Schema.String),
  isDirectMessage: Schema.BooleanFromBit,
  ownerId: Schema.String,
  botId: Schema.NullOr(Schema.String),
  input: Schema.NullOr(Schema.String),
  parts: Schema.NullOr(Schema.fromJsonString(Schema.Array(Schema.String))),
  files: Schema.NullOr(Schema.fromJsonString(Schema.Array(InboundFile))),
  /** The whole answer, while it is to go out as a file. */
  file: Schema.NullOr(Schema.String),
  conversation: Schema.NullOr(Schema.String),
  /** A bot with side effects has been given it. */
  submitted: Schema.BooleanFromBit,
  /** Its parts are no Markdown. */
  isLiteral: Schema.BooleanFromBit,
  /** For a failed turn that is asked again: the ID of the message that first asked it. The transcript has its text. */
  repeats: Schema.NullOr(Schema.String),
  /** Why a notice goes out in place of an answer. */
  reason: Schema.NullOr(Schema.String),
  /** Its place in its destination's queue of answers, once it has taken one. */
  queuePosition: Schema.NullOr(Schema.Int),
  submissionId: Schema.NullOr(Schema.String),
  /** What stands before the answer. Kept so that a retry splits it the same way. */
  heading: Schema.String,
  sentParts: Schema.Int,
  lastSentId: Schema.NullOr(Schema.String),
  /** How often its turn has been taken up after a stop. */
  restarts: Schema.Int,
  /** It was read from the store, so it may have got further than the store knows. */
  resumed: Schema.BooleanFromBit,
  /** It was pending in a backup, so the original may have finished it. */
  restored: Schema.BooleanFromBit,
  failures: Schema.Int,
  retryAt: Schema.Finite,
  createdAt: Schema.Finite,
  expiresAt: Schema.Finite,
});
export type Receipt = typeof Receipt.Type;

export const TOO_OLD = "it was too old to catch up on";

/** Ends a receipt before it is delivered: `refused` on purpose, `failed` against the owner's wish. */
export class Stopped extends Data.TaggedError("Stopped")<{
  readonly state: "refused" | "failed";
  readonly reason: string;
  /** The platform refused the last request for good. */
  readonly byPlatform?: boolean;
  /** Requests to its chat have failed, so an alert would probably fail there too. */
  readonly isChatDown?: boolean;
}> {}

/** Whether it began with a message in the chat. */
export const isPrompted = ({ kind }: Pick<Receipt, "kind">): boolean =>
  kind === "message" || kind === "control";

/** The platform's ID of the message that it answers. */
export const questionIdOf = ({ repeats, messageId }: Receipt): string => repeats ?? messageId;

/** The `messageId` of the receipt that asks a message's failed turn again. */
export const repeatOf = (messageId: string): string => `${messageId}/again`;

type Identity = Pick<Receipt, "requestPrefix" | "adapterId" | "channelId" | "messageId">;

/** Made from the message and not from the row, so it is the same in a restored copy of the data. */
export const requestIdOf = ({ requestPrefix, adapterId, channelId, messageId }: Identity): string =>
  [requestPrefix, ...[adapterId, channelId, messageId].map(encodeURIComponent)].join("/");

export const nonceOf = (receipt: Identity, part: number | string): string =>
  hash("sha256", `${requestIdOf(receipt)}#${part}`, "base64url").slice(0, 24);
