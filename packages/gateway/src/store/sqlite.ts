/** Opens the SQLite file and brings its tables up to date. */
import { existsSync } from "node:fs";
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient";
import * as SqliteMigrator from "@effect/sql-sqlite-node/SqliteMigrator";
import { Context, Effect, Layer, type Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { isSqlError, type SqlError } from "effect/sql/SqlError";
import { Database, RequestScope } from "./database.ts";
import { StoreError, toStoreError } from "../store-error.ts";
import { gatewayTables, type Tables } from "./tables.ts";

const ledger = (tables: Tables): string => `${tables.name}_migrations`;

const storedVersion = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<number, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const known = yield* sql`SELECT 1 FROM sqlite_master WHERE name = ${ledger(tables)}`;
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

const migrate = Effect.fnUntraced(function* (
  tables: Tables,
): Effect.fn.Return<void, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const migrations = tables.migrations.map((steps, index) => [
    `${index + 1}_${tables.name}`,
    Effect.forEach(steps, (step) => (typeof step === "string" ? sql.unsafe(step) : step), { discard: true }),
  ]);
  yield* SqliteMigrator.run({
    table: ledger(tables),
    loader: SqliteMigrator.fromRecord(Object.fromEntries(migrations)),
  }).pipe(
    Effect.catchTag("MigrationError", ({ cause, message }) =>
      Effect.fail(isSqlError(cause) ? cause : new StoreError({ reason: "other", message })),
    ),
  );
});

export interface Options {
  /** Held while older data is upgraded. It should fail while an older release is using the file. */
  readonly whileUpgrading?: Effect.Effect<void, StoreError, Scope.Scope>;
}

/** A database with the gateway's tables and any others. A file that is newer or damaged is not written to. */
export const layer = (
  filename: string,
  others: ReadonlyArray<Tables> = [],
  { whileUpgrading = Effect.void }: Options = {},
): Layer.Layer<Database | SqlClient, StoreError> => {
  const all = [gatewayTables, ...others];

  const prepare = Effect.fnUntraced(function* (
    versions: ReadonlyArray<number>,
  ): Effect.fn.Return<void, SqlError | StoreError, SqlClient | Scope.Scope> {
    const sql = yield* SqlClient;
    yield* sql`PRAGMA synchronous = FULL`;
    yield* sql`PRAGMA foreign_keys = ON`;
    yield* sql`PRAGMA secure_delete = ON`;
    const outdated = all.filter(({ migrations }, index) => versions[index] !== migrations.length);
    if (outdated.length > 0 && versions.some((version) => version > 0)) {
      yield* whileUpgrading;
      // Format 1 left deleted messages in the file's free pages. If there is no room to vacuum, the upgrade goes on.
      if (versions[0] === 1) yield* Effect.ignore(sql`VACUUM`);
    }
    // One transaction for all packages: after a kill or a full disk, the older release can still open the file.
    if (outdated.length > 0) yield* sql.withTransaction(Effect.forEach(outdated, migrate));
    yield* sql`PRAGMA busy_timeout = 10`;
  }, Effect.scoped);

  const open = Effect.gen(function* () {
    const versions = existsSync(filename)
      ? yield* Effect.provide(
          Effect.forEach(all, storedVersion),
          SqliteClient.layer({ filename, readonly: true }),
        )
      : [];
    const context = yield* Layer.build(SqliteClient.layer({ filename }));
    yield* Effect.provide(prepare(versions), context);
    const [row] = yield* Context.get(context, SqlClient)<{ scope: string }>`SELECT scope FROM request_scope`;
    return Context.add(context, RequestScope, row?.scope);
  });
  return Layer.provideMerge(Database.layer, Layer.effectContext(Effect.mapError(open, toStoreError)));
};
