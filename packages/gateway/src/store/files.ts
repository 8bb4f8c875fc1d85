/** The bytes of the files that come with a receipt, or go out with it. */
import { Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import type { Stored } from "../store-error.ts";
import { firstValue, type Queries, type Value } from "./queries.ts";
import type { ReceiptId } from "./receipt.ts";

const CHUNK_BYTES = 256 * 1024;

/** A query, for use inside the write that stores the receipt. */
export const saveAttachment = Effect.fnUntraced(function* (
  sql: SqlClient,
  id: ReceiptId,
  name: string | undefined,
  bytes: Uint8Array,
): Effect.fn.Return<void, SqlError> {
  yield* sql`INSERT INTO attachments VALUES (${id}, ${name}, ${new Uint8Array()})`;
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES)
    yield* sql`INSERT INTO attachment_chunks VALUES (${id}, ${start}, ${bytes.subarray(start, start + CHUNK_BYTES)})`;
});

export const fileRows = ({ sql, read, account, isReceipt }: Queries) => ({
  /** By its place in a question's list. They go when that list changes or is cleared. */
  fileBytes: (id: ReceiptId, position: number): Stored<Uint8Array | undefined> =>
    read(
      firstValue(
        sql<Value<Uint8Array>>`SELECT bytes AS value FROM files
          WHERE receipt_id = ${id} AND position = ${position} AND account_id = ${account}`,
      ),
    ),

  /** Of a receipt that sends a file. They go with its parts. */
  attachmentBytes: (id: ReceiptId): Stored<Uint8Array | undefined> =>
    read(
      Effect.gen(function* () {
        const [head] = yield* sql<{ bytes: Uint8Array; rest: number | null }>`SELECT bytes,
            (SELECT SUM(LENGTH(c.bytes)) FROM attachment_chunks c WHERE c.receipt_id = a.receipt_id) AS rest
          FROM attachments a WHERE receipt_id = (SELECT id FROM receipts WHERE ${isReceipt(id)})`;
        if (!head?.rest) return head?.bytes;
        const bytes = new Uint8Array(head.rest);
        for (let start = 0; start < bytes.length;) {
          const chunk = yield* firstValue(
            sql<
              Value<Uint8Array>
            >`SELECT bytes AS value FROM attachment_chunks WHERE receipt_id = ${id} AND start = ${start}`,
          );
          if (!chunk) return undefined;
          bytes.set(chunk, start);
          start += chunk.length;
          // Other messages go on while a large file is read.
          if (start < bytes.length) yield* Effect.yieldNow;
        }
        return bytes;
      }),
    ),
});
