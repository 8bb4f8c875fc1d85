/** Previews that are or may be in a chat. Each is recorded before it is sent, so that a crash leaves none behind. */
import { Effect, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "./database.ts";
import type { StoreError } from "../store-error.ts";

export const Preview = Schema.Struct({
  nonce: Schema.String,
  adapterId: Schema.String,
  channelId: Schema.String,
  parentChannelId: Schema.NullOr(Schema.String),
  isDirectMessage: Schema.BooleanFromBit,
  /** Of its first text, by which it can be found in history while its ID is unknown. */
  digest: Schema.String,
  messageId: Schema.NullOr(Schema.String),
  createdAt: Schema.Finite,
});
export type Preview = typeof Preview.Type;

export interface PreviewRows {
  readonly previews: (adapterId: string) => Effect.Effect<ReadonlyArray<Preview>, StoreError>;
  readonly savePreview: (preview: Preview) => Effect.Effect<void, StoreError>;
  readonly forgetPreview: (nonce: string) => Effect.Effect<void, StoreError>;
}

const PREVIEWS = {
  table: "previews",
  schema: Preview,
  key: "nonce",
  cure: "If a preview was left in a chat, delete it there.",
};

export const previewRows: Effect.Effect<PreviewRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { readRows, write } = yield* Database;
  const account = yield* AccountId;

  return {
    previews: (adapterId) =>
      readRows(
        PREVIEWS,
        sql`SELECT nonce, adapter_id AS adapterId, channel_id AS channelId, parent_channel_id AS parentChannelId,
              is_direct AS isDirectMessage, digest, message_id AS messageId, created_at AS createdAt
            FROM previews WHERE account_id = ${account} AND adapter_id = ${adapterId}`,
      ),

    savePreview: (preview) =>
      write(sql`INSERT INTO previews (
          account_id, nonce, adapter_id, channel_id, parent_channel_id, is_direct, digest, message_id, created_at
        ) VALUES (
          ${account}, ${preview.nonce}, ${preview.adapterId}, ${preview.channelId}, ${preview.parentChannelId},
          ${Number(preview.isDirectMessage)}, ${preview.digest}, ${preview.messageId}, ${preview.createdAt}
        ) ON CONFLICT DO UPDATE SET message_id = excluded.message_id`),

    forgetPreview: (nonce) =>
      write(sql`DELETE FROM previews WHERE account_id = ${account} AND nonce = ${nonce}`),
  } satisfies PreviewRows;
});
