/** Access to the SQL database, with writes that arrive together sharing one synced commit. */
import { Cause, Context, Deferred, Effect, Exit, Latch, Layer, Option, Schedule, type Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { UnreadableRow } from "../reports.ts";
import { retryStorage, type StoreError } from "../store-error.ts";
import { Changes } from "../support/changes.ts";
import { Driver, type Query } from "./driver.ts";
import { inOrder, sideBySide, type Step } from "./commit-order.ts";
import { type Decoded, type RowKind, type Rows, UnreadableRows } from "./unreadable-rows.ts";

/** The account that every row belongs to. */
export const AccountId: Context.Reference<string> = Context.Reference("crumble/AccountId", {
  defaultValue: () => "default",
});

export type { Query };

export class Database extends Context.Service<
  Database,
  {
    readonly driver: Driver["Service"];
    readonly read: <A>(query: Query<A>) => Effect.Effect<A, StoreError>;
    /** Reads rows and decodes each by itself. */
    readonly decode: <A>(kind: RowKind<A>, query: Query<Rows>) => Effect.Effect<Decoded<A>, StoreError>;
    /** The same, for a caller that can do without the rows that cannot be read. */
    readonly readRows: <A>(
      kind: RowKind<A>,
      query: Query<Rows>,
    ) => Effect.Effect<ReadonlyArray<A>, StoreError>;
    /** The rows that this process has failed to decode. */
    readonly unreadable: Effect.Effect<ReadonlyArray<UnreadableRow>>;
    /**
     * Runs `query` atomically, in call order, and ends once it is on disk. It may be rolled back and run again,
     * so it must do nothing but SQL. Interrupting the caller does not withdraw it. A write inside a write joins it.
     * One that names the only channel which it concerns may run beside those for other channels.
     */
    readonly write: <A>(query: Query<A>, channelId?: string) => Effect.Effect<A, StoreError>;
    /**
     * Puts `query` at the front of the next commit, which saves it a sync of its own. It does not wait, but no
     * later write succeeds without it. If no commit comes, it gets one after a moment. It must be a
     * statement that only a storage fault can fail.
     */
    readonly carry: (query: Query<unknown>) => Effect.Effect<void>;
    /** Empties the write-ahead log, which otherwise keeps deleted data until it happens to be overwritten. */
    readonly emptyLog: Effect.Effect<void, StoreError>;
    /** Rewrites the whole file and empties the log, so that no trace of deleted data is left. It blocks meanwhile. */
    readonly rewrite: Effect.Effect<void, StoreError>;
    /** Why writes are failing, until one succeeds. */
    readonly fault: Effect.Effect<StoreError | undefined>;
  }
>()("crumble/Database") {
  static readonly layer: Layer.Layer<Database, never, SqlClient | Driver> = Layer.effect(
    Database,
    Effect.suspend(() => makeDatabase()),
  );
}

/** For an account that other processes may use too. */
export interface Fence {
  /** Runs first in each transaction, and fails it if this process may not write. */
  readonly check: Query<unknown>;
  /** The connection broke during a commit. Its writers are told that it failed, but it may have taken effect. */
  readonly onDoubt?: Effect.Effect<void>;
}

interface Write extends Step {
  readonly done: Deferred.Deferred<unknown, StoreError>;
}

/** Bounds how long one commit keeps other writes waiting. In this process it also blocks the event loop, so it is smaller. */
const MAX_GROUP = { inProcess: 256, onServer: 1024 };

const CARRY_AT_MOST = "50 millis";

/** The driver's own wait for a lock blocks the event loop, so most of the waiting is done here. */
const lockWait = {
  while: (error: StoreError): boolean => error.reason === "locked",
  schedule: Schedule.spaced("100 millis").pipe(Schedule.upTo({ times: 30 })),
};

/** Faults that none of a group's writes is to blame for. */
const NOBODYS_FAULT: ReadonlyArray<StoreError["reason"] | undefined> = ["locked", "unreachable", "lost"];

export const makeDatabase = Effect.fnUntraced(function* (
  { check, onDoubt = Effect.void }: Fence = { check: Effect.void },
): Effect.fn.Return<Database["Service"], never, SqlClient | Driver | Scope.Scope> {
  const [sql, driver, changes] = yield* Effect.all([SqlClient, Driver, Changes]);
  const runSteps = driver.hasRoundTrips ? sideBySide : inOrder;
  const maxGroup = driver.hasRoundTrips ? MAX_GROUP.onServer : MAX_GROUP.inProcess;
  const waiting: Array<Write> = [];
  const hasWork = Latch.makeUnsafe();
  const carried: Array<Step> = [];
  const hasCarried = Latch.makeUnsafe();
  let fault: StoreError | undefined;

  const noteFault = (error: StoreError | undefined): Effect.Effect<void> => {
    const changed = error?.message !== fault?.message;
    fault = error;
    if (!changed) return Effect.void;
    changes.note();
    return error ? Effect.logError(error.message) : Effect.logInfo("The database can be written again.");
  };

  const transact = (steps: ReadonlyArray<Step>): Effect.Effect<Array<unknown>, StoreError> =>
    Effect.suspend(() => {
      // Writing to a damaged file can spoil what a recovery tool could still save.
      if (fault?.reason === "damaged") return fault;
      let isCommitting = false;
      const body = Effect.map(Effect.andThen(check, runSteps(steps)), (results) => {
        isCommitting = true;
        return results;
      });
      return sql.withTransaction(body).pipe(
        Effect.mapError(driver.explain),
        Effect.tapError(({ reason }) => (isCommitting && reason === "unreachable" ? onDoubt : Effect.void)),
      );
    }).pipe(Effect.retry(lockWait));

  const rowsChanged = Effect.orElseSucceed(driver.rowsChanged, () => undefined);

  const commit = Effect.fnUntraced(function* (group: ReadonlyArray<Write>): Effect.fn.Return<void> {
    const before = fault?.reason === "full" ? yield* rowsChanged : undefined;
    const carriedCount = carried.length;
    const exit = yield* Effect.exit(transact([...carried, ...group]));
    if (Exit.isSuccess(exit)) {
      carried.splice(0, carriedCount);
      changes.note();
      // A commit that changes nothing also succeeds on a full disk.
      if (fault && (before === undefined || before !== (yield* rowsChanged))) yield* noteFault(undefined);
      group.forEach((write, index) =>
        Deferred.doneUnsafe(write.done, Effect.succeed(exit.value[carriedCount + index])),
      );
      return;
    }
    const error = Option.getOrUndefined(Cause.findErrorOption(exit.cause));
    if (error && error.reason !== "unreadable") yield* noteFault(error);
    if (group.length > 1 && !NOBODYS_FAULT.includes(error?.reason)) {
      // One write may be to blame, and must not take the others with it.
      return yield* Effect.forEach(group, (write) => commit([write]), { discard: true });
    }
    for (const write of group) Deferred.doneUnsafe(write.done, exit);
  });

  const commitNext = Effect.suspend(() => {
    const group = waiting.splice(0, maxGroup);
    if (waiting.length === 0) hasWork.closeUnsafe();
    return commit(group);
  }).pipe(Effect.uninterruptible, Effect.withTracerEnabled(false));

  yield* Effect.addFinalizer(() =>
    Effect.suspend(() =>
      carried.length + waiting.length > 0
        ? Effect.repeat(commitNext, { while: () => waiting.length > 0 })
        : Effect.void,
    ),
  );
  // The yield lets everything that is ready in this turn of the event loop join the group.
  yield* hasWork.await.pipe(
    Effect.andThen(Effect.yieldNow),
    Effect.andThen(commitNext),
    Effect.forever({ disableYield: true }),
    Effect.forkScoped,
  );

  const read = <A>(query: Query<A>): Effect.Effect<A, StoreError> =>
    Effect.catch(query, (cause) => {
      const error = driver.explain(cause);
      return Effect.andThen(error.reason === "damaged" ? noteFault(error) : Effect.void, Effect.fail(error));
    });

  const write = <A>(query: Query<A>, channelId?: string): Effect.Effect<A, StoreError> =>
    Effect.withFiber((fiber) => {
      if (Context.getOrUndefined(fiber.context, sql.transactionService)) return read(query);
      const done = Deferred.makeUnsafe<unknown, StoreError>();
      waiting.push({ query, channelId, done });
      hasWork.openUnsafe();
      return Deferred.await(done) as Effect.Effect<A, StoreError>;
    });

  const flush = Effect.suspend(() => {
    hasCarried.closeUnsafe();
    return carried.length > 0 ? retryStorage(write(Effect.void)) : Effect.void;
  });
  yield* hasCarried.whenOpen(Effect.delay(flush, CARRY_AT_MOST)).pipe(Effect.forever, Effect.forkScoped);

  const carry = (query: Query<unknown>): Effect.Effect<void> =>
    Effect.sync(() => {
      carried.push({ query });
      hasCarried.openUnsafe();
    });

  const unreadableRows = new UnreadableRows();
  const decode: Database["Service"]["decode"] = (kind, query) =>
    Effect.flatMap(read(query), (rows) => unreadableRows.decode(kind, rows));

  const outsideCommits = (query: Query<unknown>): Effect.Effect<void, StoreError> =>
    Effect.suspend(() => (fault?.reason === "damaged" ? fault : read(query))).pipe(
      Effect.retry(lockWait),
      Effect.asVoid,
    );
  const emptyLog = outsideCommits(driver.emptyLog);

  return Database.of({
    driver,
    read,
    decode,
    readRows: (kind, query) => Effect.map(decode(kind, query), ({ rows }) => rows),
    unreadable: Effect.sync(() => unreadableRows.list()),
    write,
    carry,
    emptyLog,
    rewrite: Effect.andThen(outsideCommits(driver.vacuum), emptyLog),
    fault: Effect.sync(() => fault),
  });
});
