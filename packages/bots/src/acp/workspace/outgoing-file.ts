/** Decides whether an agent may send a file to its chat, and reads it. The advice in its errors is for the agent. */
import { type BigIntStats, constants, existsSync } from "node:fs";
import * as Fs from "node:fs/promises";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { buffer } from "node:stream/consumers";
import { Effect, type Scope } from "effect";
import { TurnError } from "../../backend.ts";
import type { Workspace } from "../child.ts";
import { codeOf } from "../inbox.ts";
import * as Git from "./git.ts";
import { hiddenTest, isWithin } from "./paths.ts";
import { run } from "./run.ts";

export interface OutgoingFile {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly realPath: string;
  readonly needsApproval: boolean;
}

const refusal = (advice: string): TurnError => new TurnError({ message: "a file was not sent", advice });

const OFF_LIMITS = refusal("That file is out of an agent's reach, so it cannot be sent.");
const NOT_REGULAR = refusal("Only a regular file can be sent. To send a folder, make an archive of it.");
const MOVED = refusal("The file was moved or replaced while it was being checked. Try again.");

const tooLarge = (maxBytes: number): TurnError =>
  refusal(`The file is over this chat's limit of ${maxBytes} bytes. Compress it, or send a part.`);

const unreadable = (error: unknown): TurnError =>
  refusal(
    codeOf(error) === "ENOENT"
      ? "There is no such file. Give a full path, or one from the working folder."
      : `The file cannot be read (${codeOf(error)}).`,
  );

const reading = <A>(action: () => Promise<A>): Effect.Effect<A, TurnError> =>
  Effect.tryPromise({ try: action, catch: unreadable });

const isSystemPath = (path: string): boolean => ["/proc", "/sys", "/dev"].some((top) => isWithin(path, top));

const open = (path: string, flags: number): Effect.Effect<Fs.FileHandle, TurnError, Scope.Scope> =>
  Effect.acquireRelease(
    reading(() => Fs.open(path, flags)),
    (handle) => Effect.promise(() => handle.close()),
  );

/** Linux's flag to hold a file without opening it: no device is woken, and closing it drops none of SQLite's locks. */
const O_PATH = 0o10000000;

interface Held {
  readonly stats: BigIntStats;
  readonly open: Effect.Effect<Fs.FileHandle, TurnError, Scope.Scope>;
}

/** Takes hold of the file at a real path, so that whatever is swapped afterwards, this one is read. */
const hold = Effect.fnUntraced(function* (realPath: string): Effect.fn.Return<Held, TurnError, Scope.Scope> {
  const isLinux = process.platform === "linux";
  const handle = yield* open(realPath, constants.O_NOFOLLOW | (isLinux ? O_PATH : constants.O_NONBLOCK));
  const link = `/proc/self/fd/${handle.fd}`;
  // Only Linux says where an open file is. Elsewhere there is no fence, so a swap gains an agent nothing.
  if ((yield* reading(() => (isLinux ? Fs.readlink(link) : Fs.realpath(realPath)))) !== realPath) {
    return yield* MOVED;
  }
  return {
    stats: yield* reading(() => handle.stat({ bigint: true })),
    open: isLinux ? open(link, constants.O_RDONLY | constants.O_NONBLOCK) : Effect.succeed(handle),
  };
});

const IDENTIFY = `
const fs = require("node:fs");
const { dev, ino } = fs.fstatSync(fs.openSync(process.argv[1], fs.constants.O_NONBLOCK), { bigint: true });
process.stdout.write(dev + ":" + ino);`;

/** A fence is asked directly, since it also shows an agent its inbox, and takes away root's right to read everything. */
const isInReach = (
  workspace: Workspace,
  realPath: string,
  { dev, ino }: BigIntStats,
): Effect.Effect<boolean, TurnError> =>
  workspace.fence._tag === "Built"
    ? Effect.map(
        run(workspace, [process.execPath, "--input-type=commonjs", "--eval", IDENTIFY, realPath], {
          isSafeToKill: true,
        }),
        ({ bytes }) => bytes.toString() === `${dev}:${ino}`,
      )
    : Effect.map(hiddenTest, (isHidden) => !isHidden(realPath));

/** Outside a repository, a dot in front is the only sign of a private file, and nothing applies a `.gitignore`. */
const looksPublic = (folder: string, path: string): boolean =>
  path === folder ||
  (!basename(path).startsWith(".") &&
    !existsSync(join(dirname(path), ".gitignore")) &&
    looksPublic(folder, dirname(path)));

/** Asks the repository that holds the path, and then each one around that, up to the working folder's. */
const isUnignored = Effect.fnUntraced(function* (
  workspace: Workspace,
  path: string,
): Effect.fn.Return<boolean, TurnError> {
  const parent = { ...workspace, folder: dirname(path) };
  const list = [
    "ls-files",
    "--cached",
    "--others",
    "--exclude-standard",
    "--",
    `:(literal)${basename(path)}`,
  ];
  const listed = yield* Git.attempt(parent, list);
  if (Git.isNoRepository(listed)) return looksPublic(workspace.folder, path);
  if (listed.status !== "0" || listed.bytes.length === 0) return false;
  const { top } = yield* Git.repositoryOf(parent);
  return (
    isWithin(workspace.folder, top) || (isWithin(parent.folder, top) && (yield* isUnignored(workspace, top)))
  );
});

const goesUnasked = (
  workspace: Workspace,
  realPath: string,
  { nlink }: BigIntStats,
): Effect.Effect<boolean> =>
  // A file with a second name may be any file on the disk.
  isWithin(realPath, workspace.folder) && nlink === 1n && !realPath.toLowerCase().split(sep).includes(".git")
    ? Effect.orElseSucceed(isUnignored(workspace, realPath), () => false)
    : Effect.succeed(false);

/** The bytes are read at once, so an approval is for the file as it is now. */
export const fileToSend = Effect.fnUntraced(function* (
  workspace: Workspace,
  path: string,
  maxBytes: number,
): Effect.fn.Return<OutgoingFile, TurnError, Scope.Scope> {
  if (isSystemPath(resolve(workspace.folder, path))) return yield* OFF_LIMITS;
  // `resolve` would drop a `..` before the link in front of it is followed.
  const realPath = yield* reading(() => Fs.realpath(isAbsolute(path) ? path : workspace.folder + sep + path));
  if (isSystemPath(realPath)) return yield* OFF_LIMITS;
  const { stats, open } = yield* hold(realPath);
  if (!stats.isFile()) return yield* NOT_REGULAR;
  if (!(yield* isInReach(workspace, realPath, stats))) return yield* OFF_LIMITS;
  if (stats.size > maxBytes) return yield* tooLarge(maxBytes);

  const needsApproval = !(yield* goesUnasked(workspace, realPath, stats));
  const file = yield* open;
  // It may have grown. `end` is inclusive, so one byte too many shows that.
  const bytes = yield* reading(() => buffer(file.createReadStream({ end: maxBytes, autoClose: false })));
  if (bytes.length > maxBytes) return yield* tooLarge(maxBytes);
  return { name: basename(realPath), bytes, realPath, needsApproval };
}, Effect.scoped);
