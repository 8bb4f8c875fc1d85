/** Brings a package's tables up to date, and keeps a ledger of the migrations that have run. */
import { Effect } from "effect";
import * as Migrator from "effect/sql/Migrator";
import { SqlClient } from "effect/sql/SqlClient";
import { isSqlError, type SqlError } from "effect/sql/SqlError";
import { StoreError } from "../store-error.ts";
import type { Tables } from "./tables.ts";

const ledger = (tables: Tables): string => `${tables.name}_migrations`;

/** How many of the migrations have run. It fails for data of a later release. */
export const storedVersion = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<number, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const known = yield* sql.onDialectOrElse({
    pg: () =>
      sql`SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ${ledger(tables)}`,
    orElse: () => sql`SELECT 1 FROM sqlite_master WHERE name = ${ledger(tables)}`,
  });
  if (known.length === 0) return 0;
  const [row] = yield* sql<{
    version: number | null;
  }>`SELECT MAX(migration_id) AS version FROM ${sql(ledger(tables))}`;
  const version = row?.version ?? 0;
  if (version <= tables.migrations.length) return version;
  return yield* new StoreError({
    reason: "newer",
    message: `The data was written by a newer crumble-gateway (${tables.name} format ${version}; this one reads up to ${tables.migrations.length}) and has been left as it is. Upgrade crumble-gateway.`,
  });
});

export const migrate = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<void, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const migrations = tables.migrations.map((steps, index) => [
    `${index + 1}_${tables.name}`,
    Effect.forEach(steps, (step) => (typeof step === "string" ? sql.unsafe(step) : step), { discard: true }),
  ]);
  yield* Migrator.make({})({
    table: ledger(tables),
    loader: Migrator.fromRecord(Object.fromEntries(migrations)),
  }).pipe(
    Effect.catchTag("MigrationError", ({ cause, message }) =>
      Effect.fail(isSqlError(cause) ? cause : new StoreError({ reason: "other", message })),
    ),
  );
});
