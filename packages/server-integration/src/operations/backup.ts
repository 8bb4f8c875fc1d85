/** A backup is a data folder of its own: a server starts from it as it is. */
import * as Fs from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { copyDatabase } from "@crumble/gateway/backup";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Exit, type Scope } from "effect";
import type { Account } from "../account-runtime.ts";
import { DataFolder } from "../data-folder.ts";
import { errorText, HostError } from "../host-error.ts";
import { checkDatabase } from "../integrity.ts";
import { secretReports } from "./secrets.ts";

/** Where the files are until they are whole. Making it also keeps a second backup out of the same folder. */
const DRAFT = "unfinished";

/** Follows the links in as much of a path as exists. */
const realPath = (path: string): string =>
  Fs.existsSync(path) || dirname(path) === path
    ? Fs.realpathSync(path)
    : join(realPath(dirname(path)), basename(path));

const flush = (path: string): void => {
  const descriptor = Fs.openSync(path, "r");
  try {
    Fs.fsyncSync(descriptor);
  } finally {
    Fs.closeSync(descriptor);
  }
};

const refusal = (cause: string): HostError => new HostError({ message: `No backup was made. ${cause}` });

/** Gives what the owner should be told besides. */
export const backUp = Effect.fnUntraced(function* (
  destination: string,
): Effect.fn.Return<ReadonlyArray<string>, HostError, Account | Scope.Scope> {
  const source = yield* DataFolder;
  const target = resolve(destination);
  const draft = join(target, DRAFT);
  const unwritable = (detail: string): HostError =>
    refusal(`${target} cannot be written (${detail}). Choose a folder with room, where this user can write.`);
  const attempt = <A>(action: () => A): Effect.Effect<A, HostError> =>
    Effect.try({ try: action, catch: (error) => unwritable(errorText(error)) });
  const ofSource = ({ message }: StoreError): HostError => refusal(message);
  const undoOnFailure = (undo: () => void): Effect.Effect<void, never, Scope.Scope> =>
    Effect.addFinalizer((exit) => (Exit.isSuccess(exit) ? Effect.void : Effect.ignore(attempt(undo))));

  if (yield* attempt(() => (realPath(target) + sep).startsWith(realPath(source.path) + sep))) {
    return yield* refusal(`${target} is within the data folder. Choose a folder outside it.`);
  }
  if (yield* attempt(() => Fs.existsSync(target) && Fs.readdirSync(target).length > 0)) {
    return yield* refusal(`${target} is not empty. Choose a new or empty folder.`);
  }
  yield* Effect.mapError(checkDatabase(source.database), ofSource);
  const secrets = yield* Effect.mapError(secretReports, ofSource);

  if (yield* attempt(() => Fs.mkdirSync(target, { recursive: true, mode: 0o700 }))) {
    yield* undoOnFailure(() => Fs.rmdirSync(target));
  }
  yield* attempt(() => Fs.mkdirSync(draft, { mode: 0o700 }));
  yield* undoOnFailure(() => Fs.rmSync(draft, { recursive: true, force: true }));

  const [database, key] = [basename(source.database), basename(source.keyFile)];
  yield* Effect.mapError(copyDatabase(join(draft, database)), (error) =>
    error.reason === "full" ? unwritable("there is no room for the copy") : ofSource(error),
  );
  // The key is made before the first secret, so one that is read after the copy fits every secret in it.
  const hasKey = Fs.existsSync(source.keyFile);
  if (hasKey) yield* attempt(() => Fs.copyFileSync(source.keyFile, join(draft, key)));

  // The database comes last: a folder that has one is a whole backup.
  for (const name of hasKey ? [key, database] : [database]) {
    yield* attempt(() => {
      Fs.chmodSync(join(draft, name), 0o600);
      flush(join(draft, name));
      Fs.renameSync(join(draft, name), join(target, name));
    });
    yield* undoOnFailure(() => Fs.rmSync(join(target, name)));
  }
  yield* attempt(() => {
    Fs.rmdirSync(draft);
    // Windows cannot sync a folder.
    if (process.platform !== "win32") flush(target);
  });
  return secrets.flatMap(({ error }) => error ?? []);
}, Effect.scoped);
