/** Finds damage before anything is written. SQLite by itself notices only the pages that a query happens to read. */
import { statSync } from "node:fs";
import { StoreError, toStoreError } from "@crumble/gateway/store-error";
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient";
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";

/** The check reads the whole file, and a start must not get slower for ever. */
const MAX_BYTES_CHECKED_AT_OPENING = 32 * 2 ** 20;

export const checkDatabase = (filename: string): Effect.Effect<void, StoreError> =>
  SqlClient.use((sql) => sql<{ quick_check: string }>`PRAGMA quick_check(1)`).pipe(
    Effect.provide(SqliteClient.layer({ filename, readonly: true })),
    Effect.mapError(toStoreError),
    Effect.flatMap(([verdict]) =>
      verdict?.quick_check === "ok"
        ? Effect.void
        : new StoreError({
            reason: "damaged",
            message:
              "The database is damaged (some of its pages cannot be read) and has been left as it is. Restore a backup, or move it aside to start afresh.",
          }),
    ),
  );

export const checkBeforeOpening = (filename: string): Effect.Effect<void, StoreError> =>
  Effect.suspend(() =>
    statSync(filename).size <= MAX_BYTES_CHECKED_AT_OPENING ? checkDatabase(filename) : Effect.void,
  );
