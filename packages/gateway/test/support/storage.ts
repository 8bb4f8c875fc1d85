/** Empty databases for tests: SQLite in memory, or schemas on the server that TEST_POSTGRES_URL names. */
import { randomBytes } from "node:crypto";
import { Clock, Context, Effect, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AccountId, Database } from "../../src/store/database.ts";
import * as Sqlite from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";

const url = process.env.TEST_POSTGRES_URL;
export const isPostgres = Boolean(url);

// The many test files that run on SQLite need not wait for these to load.
const Postgres = isPostgres && (await import("../../src/store/postgres.ts"));
const { PgPool } = isPostgres && (await import("@effect/sql-pg/PgPool"));

/** The tables that the gateway writes to while it runs. */
const tableNames = SqlClient.use((sql) =>
  sql.onDialectOrElse({
    pg: () => sql`SELECT CAST(tablename AS TEXT) AS name FROM pg_tables WHERE schemaname = current_schema()`,
    orElse: () => sql`SELECT name FROM sqlite_master WHERE type = 'table'`,
  }),
).pipe(
  Effect.map((tables) =>
    tables.map(({ name }) => name).filter((name) => !/^sqlite_|_migrations$|^request_scope$/.test(name)),
  ),
);

/** Their rows, by the table's name. */
export const allRows = Effect.gen(function* () {
  const [sql, names] = [yield* SqlClient, yield* tableNames];
  return yield* Effect.all(Object.fromEntries(names.map((name) => [name, sql`SELECT * FROM ${sql(name)}`])));
});

/** Emptying a schema is much quicker than making one. */
const spareSchemas = [];
const borrowSchema = Effect.acquireRelease(
  Effect.sync(() => spareSchemas.pop() ?? `test_${randomBytes(8).toString("hex")}`),
  (schema) => Effect.sync(() => spareSchemas.push(schema)),
);

/** IDs begin at 1 again, as in a new database. */
const emptySchema = Effect.gen(function* () {
  const [sql, names] = [yield* SqlClient, yield* tableNames];
  yield* sql.unsafe(`WITH ${names.map((name) => `no_${name} AS (DELETE FROM ${name})`).join()}
    SELECT setval(oid, 1, FALSE) FROM pg_class WHERE relkind = 'S' AND relnamespace = to_regnamespace(current_schema())`);
});

const freshPostgres = (schema) =>
  Postgres.layer({ url, schema }).pipe(
    Layer.tap((context) => Effect.provide(emptySchema, context)),
    // Hours pass on a test's clock in a moment, and the pool would take its connections for idle.
    Layer.provide(Layer.succeed(Clock.Clock, Clock.Clock.defaultValue())),
  );

/** A layer with `Database` and `SqlClient`. Several can be open at once. */
export const freshDatabase = () =>
  isPostgres
    ? Layer.provideMerge(Layer.fresh(Database.layer), Layer.unwrap(Effect.map(borrowSchema, freshPostgres)))
    : Sqlite.layer(":memory:");

/** Whether the server has yet to respond to something. SQLite responds at once. */
export const isSqlInFlight = (storage) => {
  const pool = isPostgres && Context.getOrUndefined(storage, PgPool);
  return pool
    ? Effect.map(pool.stats, ({ used, acquiring, pending }) => used + acquiring + pending > 0)
    : Effect.succeed(false);
};

/** The Store of one account, on the database in the context. */
export const storeOf = (account) =>
  Effect.map(Effect.provideService(Layer.build(Store.layer), AccountId, account), Context.get(Store));
