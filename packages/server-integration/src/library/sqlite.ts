/** `Sqlite` as the library exports it. There is no data folder here, so it protects and locks the file itself. */
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import type { Database } from "@crumble/gateway/store/database";
import type { Driver } from "@crumble/gateway/store/driver";
import * as Sqlite from "@crumble/gateway/store/sqlite";
import { StoreError } from "@crumble/gateway/store-error";
import { Effect, Layer, type Scope } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { takeLock } from "../account/file-lock.ts";
import { errorText } from "../host-error.ts";

export type { Options } from "@crumble/gateway/store/sqlite";
export type { Migration, Tables } from "@crumble/gateway/store/tables";

const failed = (error: unknown): StoreError =>
  new StoreError({
    reason: "other",
    message: `The database cannot be created (${errorText(error)}). Give it a path in a folder that this user can write to.`,
  });

const createAndLock = Effect.fnUntraced(function* (
  filename: string,
): Effect.fn.Return<void, StoreError, Scope.Scope> {
  if (filename === ":memory:") return;
  const path = yield* Effect.try({
    try: () => {
      // It will hold messages, and SQLite would make it readable by all.
      if (!existsSync(filename)) writeFileSync(filename, "", { flag: "a", mode: 0o600 });
      return realpathSync(filename);
    },
    catch: failed,
  });
  yield* takeLock(`${path}-lock`, {
    failed,
    taken: () =>
      new StoreError({
        reason: "locked",
        message: `Another gateway is using ${path}, and two would answer every message twice. Stop it first, or give each its own file.`,
      }),
  });
});

/** Opens the file for this layer alone. Use the same layer wherever the database is needed. */
export const layer = (
  ...[filename, ...rest]: Parameters<typeof Sqlite.layer>
): Layer.Layer<Database | Driver | SqlClient, StoreError> =>
  // Without `fresh`, every file in one graph of layers would get the first one's `Database`.
  Layer.provide(Layer.fresh(Sqlite.layer(filename, ...rest)), Layer.effectDiscard(createAndLock(filename)));
