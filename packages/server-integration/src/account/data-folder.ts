/** The folder that holds everything of one installation. */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Context, Effect, Layer, type Scope } from "effect";
import { errorText, HostError } from "../host-error.ts";
import { takeLock } from "./file-lock.ts";

export class DataFolder extends Context.Service<
  DataFolder,
  {
    readonly path: string;
    readonly database: string;
    readonly keyFile: string;
    /** For the lock and the control socket. Private even where the owner made `path` with a wider mode. */
    readonly runFolder: string;
  }
>()("crumble/DataFolder") {
  static readonly layer = (path: string): Layer.Layer<DataFolder, HostError> =>
    Layer.effect(
      DataFolder,
      Effect.try({
        try: () => prepare(resolve(path)),
        catch: (error) =>
          new HostError({
            message: `The data folder cannot be used (${errorText(error)}). Give --data-dir a folder that this user can write to.`,
          }),
      }),
    );
}

export const defaultDataFolder = (): string => {
  const home = homedir();
  const byPlatform: Partial<Record<NodeJS.Platform, string>> = {
    darwin: join(home, "Library", "Application Support"),
    win32: process.env.LOCALAPPDATA || join(home, "AppData", "Local"),
  };
  const base = byPlatform[process.platform] ?? (process.env.XDG_DATA_HOME || join(home, ".local", "share"));
  return join(base, "crumble-gateway");
};

export const databaseIn = (path: string): string => join(path, "gateway.db");

const prepare = (path: string): DataFolder["Service"] => {
  const folder = {
    path,
    database: databaseIn(path),
    keyFile: join(path, "secrets.key"),
    runFolder: join(path, "run"),
  };
  mkdirSync(folder.runFolder, { recursive: true, mode: 0o700 });
  // SQLite would make it readable by all, and gives its side files the same mode.
  if (!existsSync(folder.database)) writeFileSync(folder.database, "", { flag: "a", mode: 0o600 });
  return folder;
};

/** One server for each data folder: two would answer every message twice. */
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
