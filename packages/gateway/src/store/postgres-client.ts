/** A client that takes a bounded share of the pool's connections, and stores any text. */
import * as PgClient from "@effect/sql-pg/PgClient";
import { Effect, Predicate, Semaphore } from "effect";
import * as Reactivity from "effect/reactivity/Reactivity";
import * as SqlClient from "effect/sql/SqlClient";
import type { Connection } from "effect/sql/SqlConnection";
import { SqlError, UnknownError } from "effect/sql/SqlError";
import { toStored } from "./postgres-values.ts";

const compiler = PgClient.makeCompiler();

const storingAnyText = (raw: Connection): Connection => ({
  execute: (sql, values, transform) => raw.execute(sql, values.map(toStored), transform),
  executeUnprepared: (sql, values, transform) => raw.executeUnprepared(sql, values.map(toStored), transform),
  executeStream: (sql, values, transform) => raw.executeStream(sql, values.map(toStored), transform),
  executeRaw: (sql, values) => raw.executeRaw(sql, values.map(toStored)),
  executeValues: (sql, values) => raw.executeValues(sql, values.map(toStored)),
  executeValuesUnprepared: (sql, values) => raw.executeValuesUnprepared(sql, values.map(toStored)),
});

const ABORTED = new SqlError({
  reason: new UnknownError({ cause: undefined, message: "a statement of the transaction had failed" }),
});

/** After a failed statement, PostgreSQL responds to `COMMIT` with `ROLLBACK`, and not with an error. */
const commit = (connection: Connection): Effect.Effect<void, SqlError> =>
  Effect.flatMap(connection.executeRaw("COMMIT", []), (result) =>
    Predicate.hasProperty(result, "command") && result.command === "COMMIT"
      ? Effect.void
      : Effect.fail(ABORTED),
  );

/** It fails only on a broken connection, whose transaction the server undoes by itself. */
const rollback = (connection: Connection): Effect.Effect<void> =>
  Effect.ignore(connection.executeRaw("ROLLBACK", []));

export const clientOn = (
  pool: SqlClient.SqlClient,
  connections: number,
): Effect.Effect<SqlClient.SqlClient> =>
  Effect.suspend(() => {
    const share = Semaphore.makeUnsafe(connections);
    return SqlClient.make({
      driver: pool.driver,
      acquirer: Effect.andThen(share.takeScoped(1), Effect.map(pool.reserve, storingAnyText)),
      compiler,
      spanAttributes: [["db.system.name", "postgresql"]],
      prepareTransactionControls: true,
      commit,
      rollback,
    });
  }).pipe(Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make));
