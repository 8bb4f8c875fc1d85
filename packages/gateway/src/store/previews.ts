/** Previews and other temporary messages that are or may be in a chat. Each is recorded before it is sent, so that a crash leaves none behind. */
import { Schema } from "effect";
import type { Stored } from "../store-error.ts";
import { bit, type Queries } from "./queries.ts";

const Preview = Schema.Struct({
  nonce: Schema.String,
  channelId: Schema.String,
  parentChannelId: Schema.optional(Schema.NullOr(Schema.String)),
  isDirectMessage: Schema.BooleanFromBit,
  /** Of its first text, by which it can be found in history while its ID is unknown. */
  digest: Schema.String,
  messageId: Schema.NullOr(Schema.String),
  createdAt: Schema.Finite,
});
export type Preview = typeof Preview.Type;

const PREVIEWS = {
  table: "previews",
  schema: Preview,
  key: "nonce",
  cure: "If a preview was left in a chat, delete it there.",
};

export const previewRows = ({ sql, readRows, write, account, ofAdapter }: Queries) => ({
  previews: (adapterId: string): Stored<ReadonlyArray<Preview>> =>
    readRows(
      PREVIEWS,
      sql`SELECT nonce, channel_id AS "channelId", parent_channel_id AS "parentChannelId",
        is_direct AS "isDirectMessage", digest, message_id AS "messageId", created_at AS "createdAt"
      FROM previews WHERE ${ofAdapter(adapterId)}`,
    ),

  savePreview: (adapterId: string, preview: Preview): Stored<void> =>
    write(sql`INSERT INTO previews (
        account_id, nonce, adapter_id, channel_id, parent_channel_id, is_direct, digest, message_id, created_at
      ) VALUES (
        ${account}, ${preview.nonce}, ${adapterId}, ${preview.channelId}, ${preview.parentChannelId ?? null},
        ${bit(preview.isDirectMessage)}, ${preview.digest}, ${preview.messageId}, ${preview.createdAt}
      ) ON CONFLICT (account_id, nonce) DO UPDATE SET message_id = excluded.message_id`),

  forgetPreview: (nonce: string): Stored<void> =>
    write(sql`DELETE FROM previews WHERE account_id = ${account} AND nonce = ${nonce}`),
});
