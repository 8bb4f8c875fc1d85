/** One server for each data folder: two would answer every message twice. */
import { join } from "node:path";
import { Effect, type Scope } from "effect";
import { DataFolder } from "./data-folder.ts";
import { takeLock } from "./file-lock.ts";
import { errorText, HostError } from "./host-error.ts";

export const takeServerLock: Effect.Effect<void, HostError, DataFolder | Scope.Scope> = Effect.flatMap(
  DataFolder,
  (folder) =>
    takeLock(join(folder.runFolder, "server.lock"), {
      taken: () =>
        new HostError({
          message: `Another crumble-gateway is already running on ${folder.path}. Stop it first, or give this one its own --data-dir.`,
        }),
      failed: (error) =>
        new HostError({
          message: `The lock in ${folder.runFolder} cannot be taken (${errorText(error)}). Check that this user can write there.`,
        }),
    }),
);
