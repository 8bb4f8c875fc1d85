/** Node has no file lock, so this uses SQLite's. The system releases it even when the process is killed. */
import { DatabaseSync } from "node:sqlite";
import { Effect, Predicate, type Scope } from "effect";

const SQLITE_BUSY = 5;

/** Holds the lock until the scope closes. It also keeps out a second holder in the same process. */
export const takeLock = Effect.fnUntraced(function* <E>(
  path: string,
  errors: { readonly taken: () => E; readonly failed: (cause: unknown) => E },
): Effect.fn.Return<void, E, Scope.Scope> {
  const attempt = <A>(action: () => A): Effect.Effect<A, E> =>
    Effect.try({
      try: action,
      catch: (error) =>
        Predicate.hasProperty(error, "errcode") && error.errcode === SQLITE_BUSY
          ? errors.taken()
          : errors.failed(error),
    });
  const lock = yield* Effect.acquireRelease(
    attempt(() => new DatabaseSync(path)),
    (file) => Effect.sync(() => file.close()),
  );
  // The wait lets exactly one of two processes that start in the same instant win.
  yield* attempt(() => lock.exec("PRAGMA busy_timeout = 250; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"));
});
