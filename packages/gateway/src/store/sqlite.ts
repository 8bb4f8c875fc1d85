/** Opens the SQLite file and brings its tables up to date. */
import { existsSync } from "node:fs";
import * as SqliteClient from "@effect/sql-sqlite-node/SqliteClient";
import { Context, Effect, Layer, type Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import { locked, type StoreError, toStoreError } from "../store-error.ts";
import { rowByRow } from "./batches.ts";
import { Database } from "./database.ts";
import { Driver } from "./driver.ts";
import { migrate, storedVersion } from "./migrate.ts";
import { firstValue, type Value } from "./queries.ts";
import { gatewayTables, type Tables } from "./tables.ts";

const driverOn = (sql: SqlClient, requestScope: string | undefined): Driver["Service"] => ({
  sql,
  // There is only one connection.
  newClient: Effect.succeed(sql),
  requestScope,
  explain: toStoreError,
  hasRoundTrips: false,
  makeForRow: rowByRow,
  indexHint: (index) => (index === "id" ? "NOT INDEXED" : `INDEXED BY ${index}`),
  numbersIn: "json_each",
  isAnyOf: (ids) => sql`IN (${ids})`,
  // A transaction locks the whole file.
  lockRows: "",
  rowsChanged: firstValue(sql<Value<number>>`SELECT total_changes() AS value`),
  // A reader in another process is reported in the result, and not as an error.
  emptyLog: Effect.flatMap(sql<{ busy: number }>`PRAGMA wal_checkpoint(TRUNCATE)`, ([result]) =>
    result?.busy ? locked : Effect.void,
  ),
  vacuum: sql`VACUUM`,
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
): Layer.Layer<Database | Driver | SqlClient, StoreError> => {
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
    const sql = Context.get(context, SqlClient);
    const requestScope = yield* firstValue(sql<Value<string>>`SELECT scope AS value FROM request_scope`);
    return Context.add(context, Driver, driverOn(sql, requestScope));
  });
  return Layer.provideMerge(Database.layer, Layer.effectContext(Effect.mapError(open, toStoreError)));
};
