/**
 * A client that takes a bounded share of the pool's connections, stores any text, and gives up on a silent server.
 * Unlike `PgClient`, it lets the fibers of one transaction send their statements together.
 */
import * as PgClient from "@effect/sql-pg/PgClient";
import type { PgConnection } from "@effect/sql-pg/PgConnection";
import type { PgPool } from "@effect/sql-pg/PgPool";
import { type Clock, Context, Effect, Scope, Semaphore, type Stream } from "effect";
import * as Reactivity from "effect/reactivity/Reactivity";
import * as SqlClient from "effect/sql/SqlClient";
import type { Connection } from "effect/sql/SqlConnection";
import { ConnectionError, SqlError, UnknownError } from "effect/sql/SqlError";
import { awaitStall, elapsed } from "../support/time.ts";
import { toStored } from "./postgres-values.ts";

/** How long the server may be silent. It is well above the longest wait for a lock. */
const SILENCE_MS = 15_000;

const SILENT = new SqlError({
  reason: new ConnectionError({
    cause: undefined,
    message: `no response within ${SILENCE_MS / 1000} seconds`,
  }),
});
const ABORTED = new SqlError({
  reason: new UnknownError({ cause: undefined, message: "a statement of the transaction had failed" }),
});

type Parameters = ReadonlyArray<unknown>;
type Response<A> = Effect.Effect<A, SqlError>;

/** One connection, while a statement or a transaction has it. */
class Lease implements Connection {
  readonly #raw: PgConnection;
  readonly #pool: PgPool;
  readonly #clock: Clock.Clock | undefined;
  #isSilent = false;
  #heardAt = -Infinity;

  constructor(raw: PgConnection, pool: PgPool, clock: Clock.Clock | undefined) {
    this.#raw = raw;
    this.#pool = pool;
    this.#clock = clock;
  }

  /** Without it, a network that drops all packets would hang even a shutdown. */
  inTime<A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | SqlError, R> {
    if (!this.#clock) return work;
    const giveUp = Effect.suspend(() => {
      this.#isSilent = true;
      return Effect.andThen(this.#pool.invalidate(this.#raw), Effect.fail(SILENT));
    });
    return this.#isSilent
      ? Effect.fail(SILENT)
      : Effect.raceFirst(
          work,
          Effect.andThen(
            awaitStall(this.#clock, SILENCE_MS, () => this.#heardAt),
            giveUp,
          ),
        );
  }

  /** After a failed statement, PostgreSQL responds to `COMMIT` with `ROLLBACK`, and not with an error. */
  commit(): Response<void> {
    return Effect.flatMap(this.inTime(this.#raw.query("COMMIT")), ({ command }) =>
      command === "COMMIT" ? Effect.void : Effect.fail(ABORTED),
    );
  }

  /** Closing the connection undoes its transaction too. */
  rollback(): Effect.Effect<void> {
    return Effect.catch(Effect.asVoid(this.inTime(this.#raw.query("ROLLBACK"))), () =>
      this.#pool.invalidate(this.#raw),
    );
  }

  execute(sql: string, values: Parameters): Response<ReadonlyArray<unknown>> {
    return Effect.map(this.#raw.query(sql, values.map(toStored)), ({ rows }) => {
      if (this.#clock) this.#heardAt = elapsed(this.#clock);
      return rows;
    });
  }
  executeUnprepared(sql: string, values: Parameters): Response<ReadonlyArray<unknown>> {
    return Effect.map(this.#raw.query(sql, values.map(toStored), false), ({ rows }) => rows);
  }
  executeRaw(sql: string, values: Parameters): Response<unknown> {
    return this.#raw.query(sql, values.map(toStored));
  }
  executeValues(sql: string, values: Parameters): Response<ReadonlyArray<Parameters>> {
    return this.#raw.queryValues(sql, values.map(toStored));
  }
  executeValuesUnprepared(sql: string, values: Parameters): Response<ReadonlyArray<Parameters>> {
    return this.#raw.queryValues(sql, values.map(toStored), false);
  }
  executeStream(sql: string, values: Parameters): Stream.Stream<unknown, SqlError> {
    return this.#raw.stream(sql, values.map(toStored));
  }
}

const compiler = PgClient.makeCompiler();

/** The pool must lend each connection to one borrower at a time. Without a clock, there is no deadline. */
export const clientOn = Effect.fnUntraced(
  function* (pool: PgPool, connections: number, clock?: Clock.Clock) {
    const share = Semaphore.makeUnsafe(connections);
    const acquirer = Effect.andThen(
      share.takeScoped(1),
      Effect.map(pool.get, (raw) => new Lease(raw, pool, clock)),
    );
    // Effect types them as any `Connection`, but each comes from `acquirer`.
    const asLease = (connection: Connection): Lease => connection as Lease;
    const client = yield* SqlClient.make({
      driver: "pg",
      compiler,
      spanAttributes: [["db.system.name", "postgresql"]],
      acquirer,
      borrower: (use) =>
        Effect.scopedWith((scope) =>
          Effect.flatMap(Scope.provide(acquirer, scope), (lease) => lease.inTime(use(lease))),
        ),
      begin: (connection) => Effect.asVoid(asLease(connection).inTime(connection.executeRaw("BEGIN", []))),
      commit: (connection) => asLease(connection).commit(),
      rollback: (connection) => asLease(connection).rollback(),
    });
    const { withTransaction, transactionService } = client;
    const inTime = <A, E, R>(body: Effect.Effect<A, E, R>): Effect.Effect<A, E | SqlError, R> =>
      Effect.withFiber((fiber) =>
        asLease(Context.getUnsafe(fiber.context, transactionService)[0]).inTime(body),
      );
    return Object.assign(client, {
      withTransaction: <A, E, R>(body: Effect.Effect<A, E, R>) => withTransaction(inTime(body)),
    }) as SqlClient.SqlClient;
  },
  Effect.provideServiceEffect(Reactivity.Reactivity, Reactivity.make),
);
