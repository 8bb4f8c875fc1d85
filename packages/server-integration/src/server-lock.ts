/** One server for each data folder: two would answer every message twice. */
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Effect, Predicate, type Scope } from "effect";
import { DataFolder } from "./data-folder.ts";
import { errorText, HostError } from "./host-error.ts";

const SQLITE_BUSY = 5;

/** Node has no file lock of its own. SQLite's belongs to the system, which frees it however we end. */
export const takeServerLock: Effect.Effect<void, HostError, DataFolder | Scope.Scope> = Effect.gen(
  function* () {
    const folder = yield* DataFolder;
    const attempt = <A>(action: () => A): Effect.Effect<A, HostError> =>
      Effect.try({
        try: action,
        catch: (error) =>
          new HostError({
            message:
              Predicate.hasProperty(error, "errcode") && error.errcode === SQLITE_BUSY
                ? `Another crumble-gateway is already running on ${folder.path}. Stop it first, or give this one its own --data-dir.`
                : `The lock in ${folder.runFolder} cannot be taken (${errorText(error)}). Check that this user can write there.`,
          }),
      });
    const lock = yield* Effect.acquireRelease(
      attempt(() => new DatabaseSync(join(folder.runFolder, "server.lock"))),
      (file) => Effect.sync(() => file.close()),
    );
    // The wait lets exactly one of two servers that start in the same instant win.
    yield* attempt(() =>
      lock.exec("PRAGMA busy_timeout = 250; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"),
    );
  },
);
