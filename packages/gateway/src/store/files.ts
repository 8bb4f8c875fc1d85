/**
 * The bytes of the files that come with a receipt, or go out with it. Each has a row, and its bytes are in chunks,
 * since SQLite makes two or three copies of a value as it writes or reads it. An earlier format had them in the row.
 */
import { Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import type { Fragment } from "effect/sql/Statement";
import type { Stored } from "../store-error.ts";
import type { Query } from "./database.ts";
import { firstValue, type Queries, type Value } from "./queries.ts";
import type { ReceiptId } from "./receipt.ts";

const CHUNK_BYTES = 256 * 1024;
const NO_BYTES = new Uint8Array();

const saveChunks = Effect.fnUntraced(function* (
  bytes: Uint8Array,
  insert: (start: number, chunk: Uint8Array) => Effect.Effect<unknown, SqlError>,
): Effect.fn.Return<void, SqlError> {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES)
    yield* insert(start, bytes.subarray(start, start + CHUNK_BYTES));
});

/** A query, for use inside the write that stores the receipt. */
export const saveAttachment = (
  sql: SqlClient,
  id: ReceiptId,
  name: string | undefined,
  bytes: Uint8Array,
): Query<void> =>
  Effect.andThen(
    sql`INSERT INTO attachments VALUES (${id}, ${name}, ${NO_BYTES})`,
    saveChunks(
      bytes,
      (start, chunk) => sql`INSERT INTO attachment_chunks VALUES (${id}, ${start}, ${chunk})`,
    ),
  );

export const fileRows = ({ sql, read, write, account, isReceipt }: Queries) => {
  /** Each is a table with its `WHERE`. */
  const bytesOf = Effect.fnUntraced(function* (row: Fragment, chunks: Fragment) {
    const [head] = yield* sql<{ bytes: Uint8Array; size: number | null }>`SELECT bytes,
      (SELECT SUM(LENGTH(bytes)) FROM ${chunks}) AS size FROM ${row}`;
    if (!head?.size) return head?.bytes;
    const bytes = new Uint8Array(head.size);
    for (let start = 0; start < bytes.length;) {
      // Other messages go on while a large file is read.
      if (start > 0) yield* Effect.yieldNow;
      const chunk = yield* firstValue(
        sql<Value<Uint8Array>>`SELECT bytes AS value FROM ${chunks} AND start = ${start}`,
      );
      // It was deleted or replaced meanwhile.
      if (!chunk || start + chunk.length > bytes.length) return undefined;
      bytes.set(chunk, start);
      start += chunk.length;
    }
    return bytes;
  });

  return {
    /** Does nothing for a receipt whose list of files has been cleared. */
    saveFile: (id: ReceiptId, position: number, bytes: Uint8Array): Stored<void> =>
      write(
        Effect.gen(function* () {
          yield* sql`DELETE FROM files WHERE receipt_id = ${id} AND position = ${position} AND account_id = ${account}`;
          const added = yield* sql`INSERT INTO files (account_id, receipt_id, position, bytes)
            SELECT account_id, id, ${position}, ${NO_BYTES} FROM receipts WHERE ${isReceipt(id)} AND files IS NOT NULL
            RETURNING position`;
          if (added.length === 0) return;
          yield* saveChunks(
            bytes,
            (start, chunk) => sql`INSERT INTO file_chunks VALUES (${id}, ${position}, ${start}, ${chunk})`,
          );
        }),
      ),

    /** By its place in a question's list. They go when that list changes or is cleared. */
    fileBytes: (id: ReceiptId, position: number): Stored<Uint8Array | undefined> => {
      const isFile = sql`receipt_id = ${id} AND position = ${position}`;
      return read(
        bytesOf(sql`files WHERE ${isFile} AND account_id = ${account}`, sql`file_chunks WHERE ${isFile}`),
      );
    },

    /** Of a receipt that sends a file. They go with its parts. */
    attachmentBytes: (id: ReceiptId): Stored<Uint8Array | undefined> =>
      read(
        bytesOf(
          sql`attachments WHERE receipt_id = (SELECT id FROM receipts WHERE ${isReceipt(id)})`,
          sql`attachment_chunks WHERE receipt_id = ${id}`,
        ),
      ),
  };
};
