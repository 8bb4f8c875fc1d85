/** A client that takes a bounded share of the pool's connections, stores any text, and gives each statement a deadline. */
import * as PgClient from "@effect/sql-pg/PgClient";
import { type Clock, Duration, Effect, Predicate, Semaphore } from "effect";
import * as Reactivity from "effect/reactivity/Reactivity";
import * as SqlClient from "effect/sql/SqlClient";
import type { Connection } from "effect/sql/SqlConnection";
import { ConnectionError, SqlError, UnknownError } from "effect/sql/SqlError";
import { toStored } from "./postgres-values.ts";

const compiler = PgClient.makeCompiler();

/** Well above the longest wait for a lock. Without it, a server that has gone silent would hang even a shutdown. */
const DEADLINE = "15 seconds";
const SILENT = new SqlError({
  reason: new ConnectionError({ cause: undefined, message: `no response within ${DEADLINE}` }),
});

const wrap = (raw: Connection, clock: Clock.Clock): Connection => {
  const deadline = Effect.andThen(clock.sleep(Duration.fromInputUnsafe(DEADLINE)), Effect.fail(SILENT));
  const inTime = <A>(statement: Effect.Effect<A, SqlError>): Effect.Effect<A, SqlError> =>
    Effect.raceFirst(statement, deadline);
  return {
    execute: (sql, values, transform) => inTime(raw.execute(sql, values.map(toStored), transform)),
    executeUnprepared: (sql, values, transform) =>
      inTime(raw.executeUnprepared(sql, values.map(toStored), transform)),
    executeStream: (sql, values, transform) => raw.executeStream(sql, values.map(toStored), transform),
    executeRaw: (sql, values) => inTime(raw.executeRaw(sql, values.map(toStored))),
    executeValues: (sql, values) => inTime(raw.executeValues(sql, values.map(toStored))),
    executeValuesUnprepared: (sql, values) => inTime(raw.executeValuesUnprepared(sql, values.map(toStored))),
  };
};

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
  clock: Clock.Clock,
): Effect.Effect<SqlClient.SqlClient> =>
  Effect.suspend(() => {
    const share = Semaphore.makeUnsafe(connections);
    return SqlClient.make({
      driver: pool.driver,
      acquirer: Effect.andThen(
        share.takeScoped(1),
        Effect.map(pool.reserve, (raw) => wrap(raw, clock)),
      ),
      compiler,
      spanAttributes: [["db.system.name", "postgresql"]],
      prepareTransactionControls: true,
      commit,
      rollback,
    });
  }).pipe(Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make));
