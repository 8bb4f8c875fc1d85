/** The bytes of the files that come with a receipt, or go out with it. */
import type { Stored } from "../store-error.ts";
import { firstValue, type Queries, type Value } from "./queries.ts";
import type { ReceiptId } from "./receipt.ts";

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
      firstValue(sql<Value<Uint8Array>>`SELECT bytes AS value FROM attachments
      WHERE receipt_id = (SELECT id FROM receipts WHERE ${isReceipt(id)})`),
    ),
});
