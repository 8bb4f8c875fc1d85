/** A receipt is the durable promise to deal with one message. */
import { hash } from "node:crypto";
import { Data, Schema } from "effect";

/** Where a message came from, as far as permission goes. */
export interface Place {
  readonly channelId: string;
  readonly parentChannelId?: string | null | undefined;
  readonly isDirectMessage: boolean;
}

/** A receipt that is not finished. It has `input` until its bot has answered, and `parts` from then on. */
export const Receipt = Schema.Struct({
  id: Schema.Int,
  accountId: Schema.String,
  adapterId: Schema.String,
  channelId: Schema.String,
  messageId: Schema.String,
  parentChannelId: Schema.NullOr(Schema.String),
  isDirectMessage: Schema.BooleanFromBit,
  ownerId: Schema.String,
  botId: Schema.NullOr(Schema.String),
  input: Schema.NullOr(Schema.String),
  parts: Schema.NullOr(Schema.fromJsonString(Schema.Array(Schema.String))),
  /** Why a notice goes out in place of an answer. */
  reason: Schema.NullOr(Schema.String),
  /** Its place among the answers that wait for one destination. */
  queuePosition: Schema.Int,
  sentParts: Schema.Int,
  failures: Schema.Int,
  retryAt: Schema.Finite,
  createdAt: Schema.Finite,
});
export type Receipt = typeof Receipt.Type;

/** Ends a receipt before it is delivered: `refused` on purpose, `failed` against the owner's wish. */
export class Stopped extends Data.TaggedError("Stopped")<{
  readonly state: "refused" | "failed";
  readonly reason: string;
}> {}

type Identity = Pick<Receipt, "accountId" | "adapterId" | "channelId" | "messageId">;

/** Made from the message and not from the row, so it is the same in a restored copy of the data. */
export const requestIdOf = ({ accountId, adapterId, channelId, messageId }: Identity): string =>
  [accountId, adapterId, channelId, messageId].map(encodeURIComponent).join("/");

export const nonceOf = (receipt: Identity, part: number): string =>
  hash("sha256", `${requestIdOf(receipt)}#${part}`, "base64url").slice(0, 24);
