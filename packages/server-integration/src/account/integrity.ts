/** Finds damage before anything is written. SQLite by itself notices only the pages that a query happens to read. */
import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Database } from "@crumble/gateway/store/database";
import { damaged, type StoreError, toStoreError } from "@crumble/gateway/store-error";
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient";
import { Context, Effect, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { DataFolder } from "./data-folder.ts";

/** The check reads the whole file, so a large one is skipped to keep starts fast. */
const MAX_BYTES_CHECKED_AT_OPENING = 32 * 2 ** 20;

export const isQuickToCheck = (filename: string): boolean =>
  statSync(filename).size <= MAX_BYTES_CHECKED_AT_OPENING;

export const checkDatabase = (filename: string): Effect.Effect<void, StoreError> =>
  SqlClient.use((sql) => sql<{ quick_check: string }>`PRAGMA quick_check(1)`).pipe(
    Effect.provide(SqliteClient.layer({ filename, readonly: true })),
    Effect.mapError(toStoreError),
    Effect.flatMap(([verdict]) =>
      verdict?.quick_check === "ok" ? Effect.void : damaged("some of its pages cannot be read"),
    ),
  );

/** Opens the database unless it is damaged, and leaves its file alone if it turns out to be. */
export const openUnlessDamaged = (
  open: (filename: string) => Layer.Layer<Database | SqlClient, StoreError>,
): Layer.Layer<Database | SqlClient, StoreError, DataFolder> =>
  Layer.effectContext(
    Effect.gen(function* () {
      const { database, runFolder } = yield* DataFolder;
      const damageSeen = join(runFolder, "damage-seen");
      if (isQuickToCheck(database) || existsSync(damageSeen)) {
        yield* checkDatabase(database);
        rmSync(damageSeen, { force: true });
      }

      // The last connection to close moves the write-ahead log into the file, unless it is a read-only one.
      let lastToClose: DatabaseSync | undefined;
      yield* Effect.addFinalizer(() => Effect.sync(() => lastToClose?.close()));
      const context = yield* Layer.build(open(database));
      const preserve = Effect.try(() => {
        lastToClose = new DatabaseSync(database, { readOnly: true });
        writeFileSync(damageSeen, "");
        lastToClose.exec("PRAGMA schema_version");
      });
      yield* Effect.addFinalizer(() =>
        Effect.flatMap(Context.get(context, Database).fault, (fault) =>
          fault?.reason === "damaged" ? Effect.ignore(preserve) : Effect.void,
        ),
      );
      return context;
    }),
  );
