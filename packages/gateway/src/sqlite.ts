/** Opens the SQLite file and brings its tables up to date. */
import { existsSync } from "node:fs";
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient";
import * as SqliteMigrator from "@effect/sql-sqlite-node/SqliteMigrator";
import { Effect, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { isSqlError, type SqlError } from "effect/sql/SqlError";
import { Database } from "./database.ts";
import { StoreError, toStoreError } from "./store-error.ts";
import { gatewayTables } from "./tables.ts";

/** The tables of one package. Once released, a migration never changes: add another. */
export interface Tables {
  readonly name: string;
  /** One list of single statements for each format version, oldest first. */
  readonly migrations: ReadonlyArray<ReadonlyArray<string>>;
}

const ledger = (tables: Tables): string => `${tables.name}_migrations`;

const storedVersion = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<number, SqlError, SqlClient> {
  const sql = yield* SqlClient;
  const known = yield* sql`SELECT 1 FROM sqlite_master WHERE name = ${ledger(tables)}`;
  if (known.length === 0) return 0;
  const [row] = yield* sql<{
    version: number | null;
  }>`SELECT MAX(migration_id) AS version FROM ${sql(ledger(tables))}`;
  return row?.version ?? 0;
});

const isOutdated = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<boolean, SqlError | StoreError, SqlClient> {
  const version = yield* storedVersion(tables);
  if (version <= tables.migrations.length) return version < tables.migrations.length;
  return yield* new StoreError({
    reason: "newer",
    message: `The data was written by a newer crumble-gateway (${tables.name} format ${version}; this one reads up to ${tables.migrations.length}) and has been left as it is. Upgrade crumble-gateway.`,
  });
});

const migrate = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<void, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const steps = tables.migrations.map((statements, index) => [
    `${index + 1}_${tables.name}`,
    Effect.forEach(statements, (statement) => sql.unsafe(statement), { discard: true }),
  ]);
  yield* SqliteMigrator.run({
    table: ledger(tables),
    loader: SqliteMigrator.fromRecord(Object.fromEntries(steps)),
  }).pipe(
    Effect.catchTag("MigrationError", ({ cause, message }) =>
      Effect.fail(isSqlError(cause) ? cause : new StoreError({ reason: "other", message })),
    ),
  );
});

/** A database with the gateway's tables and any others. A file that is newer or damaged is not written to. */
export const layer = (
  filename: string,
  others: ReadonlyArray<Tables> = [],
): Layer.Layer<Database | SqlClient, StoreError> => {
  const all = [gatewayTables, ...others];
  const open = Effect.gen(function* () {
    const outdated = existsSync(filename)
      ? yield* Effect.provide(
          Effect.filter(all, isOutdated),
          SqliteClient.layer({ filename, readonly: true }),
        )
      : all;
    const context = yield* Layer.build(SqliteClient.layer({ filename }));
    yield* Effect.gen(function* () {
      const sql = yield* SqlClient;
      yield* sql`PRAGMA synchronous = FULL`;
      yield* sql`PRAGMA foreign_keys = ON`;
      yield* Effect.forEach(outdated, migrate);
      yield* sql`PRAGMA busy_timeout = 10`;
    }).pipe(Effect.provide(context));
    return context;
  });
  return Layer.provideMerge(Database.layer, Layer.effectContext(Effect.mapError(open, toStoreError)));
};
