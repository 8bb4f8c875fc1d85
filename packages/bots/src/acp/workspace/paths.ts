/** What the gateway itself, outside the fence, asks and does about paths. */
import { lstatSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, sep } from "node:path";
import { Effect, Result } from "effect";
import type { TurnError } from "../../backend.ts";
import { GuardedPaths } from "../guarded-paths.ts";
import { codeOf } from "../inbox.ts";
import * as Faults from "./faults.ts";

/** Gives a test of whether a path is one of the folders, or lies in one. It is quick enough for every file of a repository. */
export const withinAny = (folders: ReadonlyArray<string>): ((path: string) => boolean) => {
  const prefixes = folders.map((folder) => join(folder, sep));
  return (path) => {
    const whole = join(path, sep);
    return prefixes.some((prefix) => whole.startsWith(prefix));
  };
};

export const isWithin = (path: string, folder: string): boolean => withinAny([folder])(path);

/** Changes when one of the files is written, replaced, made or removed. They are not opened, so a link or a pipe does no harm. */
export const stampOf = (paths: ReadonlyArray<string>): string =>
  paths
    .map((path) =>
      Result.getOrUndefined(Result.try(() => lstatSync(path, { bigint: true, throwIfNoEntry: false }))),
    )
    .map((stats) => stats && `${stats.ino}:${stats.ctimeNs}`)
    .join();

/** Tells whether a real path is in a folder that a fence hides, or would hide if there were one. */
export const hiddenTest: Effect.Effect<(path: string) => boolean> = Effect.gen(function* () {
  const { hidden } = yield* yield* GuardedPaths;
  const folders = yield* Effect.forEach(hidden, (path) =>
    Effect.promise(() => realpath(path).catch(() => path)),
  );
  return withinAny(folders);
});

export const onDisk = <A>(path: string, action: (path: string) => Promise<A>): Effect.Effect<A, TurnError> =>
  Effect.tryPromise({ try: () => action(path), catch: (error) => Faults.unusable(path, codeOf(error)) });

/** For `catch`: gives nothing if the file is missing, and lets any other error through. */
export const ifMissing = (error: unknown): undefined => {
  if (!["ENOENT", "ENOTDIR"].includes(codeOf(error))) throw error;
};
