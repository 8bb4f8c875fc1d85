/** Connects to PostgreSQL, and brings the gateway's tables there up to date. */
import * as PgPool from "@effect/sql-pg/PgPool";
import { Clock, Context, Effect, Layer, Option, Redacted, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import { StoreError } from "../store-error.ts";
import { Driver } from "./driver.ts";
import { migrate, storedVersion } from "./migrate.ts";
import { inBatches } from "./postgres-batches.ts";
import { clientOn } from "./postgres-client.ts";
import { initial } from "./migrations/postgres-001-initial.ts";
import { makeTypes } from "./postgres-values.ts";
import { firstValue, type Value } from "./queries.ts";
import type { Tables } from "./tables.ts";

export interface Options extends Pick<PgPool.Config, "password" | "ssl"> {
  /** As in `postgres://user:password@host/database`. */
  readonly url: string | Redacted.Redacted<string>;
  /** Holds the gateway's tables, apart from the host's own. Default: `crumble_gateway`. */
  readonly schema?: string | undefined;
  /** Default: 10. */
  readonly maxConnections?: number | undefined;
}

/** How to open further connections to the same tables. */
export class PostgresServer extends Context.Service<
  PostgresServer,
  { readonly schema: string; readonly config: PgPool.Config }
>()("crumble/PostgresServer") {}

const tables: Tables = { name: "gateway", migrations: [initial] };

const SCHEMA_NAME = /^[a-z_][a-z\d_]{0,39}$/;
/** Earlier ones do not end the idle session of a frozen runner, which would then keep its accounts. */
const OLDEST_VERSION = 14;
/** Above the largest file that is stored. */
const MAX_ROW_BYTES = 2 ** 28;

const SESSION = {
  synchronous_commit: "on",
  // A process that freezes in a transaction must not keep its account locked.
  idle_in_transaction_session_timeout: "5s",
  // Every query has an index, and is planned once. Left alone, a plan made on a tiny table would read all of it.
  enable_seqscan: "off",
  plan_cache_mode: "force_generic_plan",
  jit: "off",
};

const decodeCause = Schema.decodeUnknownOption(
  Schema.Struct({ message: Schema.String, code: Schema.optional(Schema.String) }),
);

/** SQLSTATEs of a server that is starting, stopping or full of clients, or has ended the session. */
const GOING_AWAY = /^(57P|53300|25P03)/;
const DISK_FULL = "53100";

const explain = (error: SqlError | StoreError): StoreError => {
  if (error._tag === "StoreError") return error;
  const { message, code = "" } = Option.getOrElse(decodeCause(error.reason.cause), () => ({
    message: error.message,
    code: undefined,
  }));
  const fail = (reason: StoreError["reason"], what: string, cure: string): StoreError =>
    new StoreError({ reason, message: `PostgreSQL ${what} (${message || code}). ${cure}.` });
  if (error.reason._tag === "ConnectionError" || GOING_AWAY.test(code))
    return fail("unreachable", "cannot be reached", "Check that it is running, and that its URL is right");
  if (code === DISK_FULL) return fail("full", "cannot write", "Free some space on its disk");
  return fail("other", "refused", "Check its log, the URL, and that this user may create and change tables");
};

const refuse = (message: string): StoreError => new StoreError({ reason: "other", message });

const prepare = Effect.fnUntraced(function* (
  schema: string,
): Effect.fn.Return<void, SqlError | StoreError, SqlClient> {
  const sql = yield* SqlClient;
  const setting = (name: string) => firstValue(sql<Value<string>>`SELECT current_setting(${name}) AS value`);
  const [version, encoding] = [yield* setting("server_version"), yield* setting("server_encoding")];
  if (Number.parseInt(version ?? "") < OLDEST_VERSION)
    return yield* refuse(`This is PostgreSQL ${version}. Use version ${OLDEST_VERSION} or later.`);
  if (encoding !== "UTF8")
    return yield* refuse(
      `The database's encoding is ${encoding}, which cannot hold every message. Create one with ENCODING 'UTF8'.`,
    );
  // Runners that start together take turns.
  yield* sql`SELECT 1 FROM pg_advisory_xact_lock(hashtext(${schema}))`;
  // `IF NOT EXISTS` would ask for the right to create schemas even when there is one.
  const known = yield* sql`SELECT 1 FROM pg_namespace WHERE nspname = ${schema}`;
  if (known.length === 0) yield* sql`CREATE SCHEMA ${sql(schema)}`;
  if ((yield* storedVersion(tables)) < tables.migrations.length) yield* migrate(tables);
});

const open = Effect.fnUntraced(function* ({
  url,
  schema = "crumble_gateway",
  maxConnections = 10,
  ...access
}: Options) {
  if (!url) return yield* refuse("The URL of the PostgreSQL database is missing.");
  if (!SCHEMA_NAME.test(schema))
    return yield* refuse("The schema's name must be up to 40 lower-case letters, digits and underscores.");
  const config: PgPool.Config = {
    ...access,
    url: Redacted.isRedacted(url) ? url : Redacted.make(url),
    applicationName: "crumble-gateway",
    keepAlive: "10 seconds",
    startupParameters: { search_path: schema },
  };
  const pool = yield* PgPool.make({
    ...config,
    maxConnections,
    // A borrower has its connection to itself, and need not wait for one response before it sends the next statement.
    multiplex: true,
    multiplexConcurrency: 1,
    startupParameters: { ...config.startupParameters, ...SESSION },
    types: makeTypes(),
    maxMessageSize: MAX_ROW_BYTES,
    preparedStatementCacheSize: 300,
  });
  // A migration may take any time.
  const patient = yield* clientOn(pool, 1);
  yield* patient.withTransaction(Effect.provideService(prepare(schema), SqlClient, patient));
  const clock = yield* Clock.Clock;
  const sql = yield* clientOn(pool, maxConnections, clock);
  const driver = Driver.of({
    sql,
    newClient: clientOn(pool, 1, clock),
    requestScope: yield* firstValue(sql<Value<string>>`SELECT scope AS value FROM request_scope`),
    explain,
    hasRoundTrips: true,
    makeForRow: inBatches,
    indexHint: () => "",
    numbersIn: "json_array_elements_text",
    // With `IN`, the planner may join the IDs to the whole table.
    isAnyOf: (ids) => sql`= ANY (ARRAY(${ids}))`,
    lockRows: "FOR NO KEY UPDATE",
    // The server looks after its own files.
    rowsChanged: Effect.undefined,
    emptyLog: Effect.void,
    vacuum: Effect.void,
  });
  return Context.make(Driver, driver).pipe(
    Context.add(PostgresServer, { schema, config }),
    Context.add(PgPool.PgPool, pool),
    Context.add(SqlClient, yield* driver.newClient),
  );
});

/** Also gives the pool, and a client on it for building a single account's `Database` by hand. */
export const layer = (
  options: Options,
): Layer.Layer<Driver | PostgresServer | SqlClient | PgPool.PgPool, StoreError> =>
  Layer.effectContext(Effect.mapError(open(options), explain));
