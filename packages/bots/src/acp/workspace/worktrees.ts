/**
 * A Git worktree and branch for each chat. Beside a worktree NAME lies an empty file: `NAME.used`, whose time is that
 * of its last turn, or `NAME.unfinished` while it is being made or removed.
 */
import { hash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import * as Fs from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, relative, sep } from "node:path";
import { Lanes } from "@crumble/gateway/support/lanes";
import { Clock, Context, Effect } from "effect";
import type { TurnError } from "../../backend.ts";
import type { Workspace, Worktree } from "../child.ts";
import { codeOf } from "../inbox.ts";
import * as Faults from "./faults.ts";
import * as Git from "./git.ts";
import { hiddenTest, ifMissing, isWithin, onDisk, stampOf } from "./paths.ts";
import { holdsWork } from "./unsaved-work.ts";

/** Holds a folder of worktrees for each repository. It is outside them, so that no build or `git clean` finds it. */
export const WorktreeRoot: Context.Reference<string> = Context.Reference("crumble/WorktreeRoot", {
  defaultValue: () => join(homedir(), ".local", "share", "crumble-worktrees"),
});

const UNUSED_MS = 7 * 24 * 60 * 60 * 1000;
const CHECKOUT = { seconds: 600 };
const USED = ".used";
const UNFINISHED = ".unfinished";

/** One queue for each worktree, and one for each repository: Git can trip over a worktree that is half made. */
const queues = new Lanes();

/** The hash tells names apart, whatever the label has lost. */
const nameOf = (label: string, identity: ReadonlyArray<string>): string => {
  const words =
    label
      .toLowerCase()
      .slice(0, 24)
      .match(/[a-z0-9]+/g) ?? [];
  return [...words, hash("sha256", JSON.stringify(identity)).slice(0, 12)].join("-");
};

const branchFor = (path: string): string => `crumble-${basename(path)}`;

const shelfOf = (root: string, { commonFolder }: Git.Repository): string =>
  join(root, nameOf(basename(commonFolder.replace(/\.git$/, "")), [commonFolder]));

/** It never follows a link, which an agent could have put in the file's place. */
const ensureFile = (path: string, content: string = ""): Effect.Effect<void, TurnError> =>
  onDisk(path, async () => {
    await Fs.writeFile(path, content, { flag: "wx" }).catch(
      (error) => codeOf(error) === "EEXIST" || Promise.reject(error),
    );
  });

const removeFile = (path: string): Effect.Effect<void, TurnError> =>
  onDisk(path, () => Fs.unlink(path).catch(ifMissing));

const ensureFolder = (path: string, mode?: number): Effect.Effect<string, TurnError> =>
  onDisk(path, () => Fs.mkdir(path, { recursive: true, mode }).then(() => Fs.realpath(path)));

const create = Effect.fnUntraced(function* (
  base: Workspace,
  { commonFolder }: Git.Repository,
  path: string,
): Effect.fn.Return<void, TurnError> {
  const branch = branchFor(path);
  const hasBranch = (yield* Git.commitOf(base, `refs/heads/${branch}`)) !== undefined;
  if (!hasBranch && !(yield* Git.commitOf(base, "HEAD"))) return yield* Faults.noCommit;

  if (existsSync(path + UNFINISHED)) {
    // It is set aside and not deleted, in case someone has worked in it since.
    const aside = `${path}.interrupted-${randomUUID().slice(0, 8)}`;
    yield* onDisk(path, () => Fs.rename(path, aside).catch(ifMissing));
    yield* removeFile(join(commonFolder, "refs", "heads", `${branch}.lock`));
  }
  yield* onDisk(path, () => Fs.rmdir(path).catch(ifMissing));
  yield* ensureFile(path + UNFINISHED);
  // The folder is gone, so this only clears Git's record of it, if there is one.
  yield* Git.attempt(base, ["worktree", "remove", "--force", "--force", path]);

  const add = ["worktree", "add", "--quiet", "--no-checkout"];
  const args = [...add, ...(hasBranch ? [path, branch] : ["--no-track", "-b", branch, path, "HEAD"])];
  const added = yield* Git.attempt(base, args);
  if (/already (checked out|used by worktree)/.test(added.said ?? ""))
    return yield* Faults.branchTaken(branch);
  if (added.status !== "0") return yield* Git.faultOf(base, args, added);
  // The files come in a step of their own, since some settings may apply only in the new worktree.
  const tree = yield* Git.unfiltered({ ...base, folder: path });
  yield* Git.git(tree, ["read-tree", "--reset", "-u", "HEAD"], CHECKOUT);
  yield* removeFile(path + UNFINISHED);
});

/** Fails unless the folder is the top of a worktree of that repository. */
const inspect = Effect.fnUntraced(function* (
  tree: Workspace,
  { commonFolder }: Git.Repository,
): Effect.fn.Return<Git.Repository, TurnError> {
  const isLinked = existsSync(join(tree.folder, ".git"));
  const found = isLinked ? yield* Git.repositoryOf(tree) : undefined;
  return found?.top === tree.folder && found.commonFolder === commonFolder
    ? found
    : yield* Faults.notOurWorktree(tree.folder);
});

const tiesOf = (top: string, ownFolder: string): string =>
  stampOf([join(top, ".git"), join(ownFolder, "commondir"), top + UNFINISHED]);

const markUsed = Effect.fnUntraced(function* (path: string): Effect.fn.Return<void, TurnError> {
  const now = new Date(yield* Clock.currentTimeMillis);
  yield* ensureFile(path + USED);
  yield* onDisk(path + USED, (file) => Fs.lutimes(file, now, now));
});

/** Gives whether it is still as it was found, and if so marks it as used. */
const reuse = Effect.fnUntraced(function* ({
  folder,
  top,
  ownFolder,
  stamp,
}: Worktree): Effect.fn.Return<boolean, TurnError> {
  const real = yield* onDisk(folder, () => Fs.realpath(folder).catch(ifMissing));
  if (real !== folder || tiesOf(top, ownFolder) !== stamp) return false;
  yield* markUsed(top);
  return true;
});

/**
 * Makes the chat's worktree if it is missing, from the commit that `base` is on. `known` is the one that its agent
 * runs in already, about which Git need not be asked again.
 */
export const worktreeFor = Effect.fnUntraced(function* (
  base: Workspace,
  { adapterId, channelId }: { readonly adapterId: string; readonly channelId: string },
  known?: Worktree,
): Effect.fn.Return<Worktree, TurnError> {
  if (known && (yield* queues.run(known.top, reuse(known)))) return known;
  const repository = yield* Git.repositoryOf(base);
  const root = yield* ensureFolder(yield* WorktreeRoot, 0o700);
  if ((yield* hiddenTest)(root)) return yield* Faults.rootHidden(root);
  // The home folder may be a repository too.
  yield* ensureFile(join(root, ".gitignore"), "*\n");
  const shelf = shelfOf(root, repository);
  const path = join(shelf, nameOf(adapterId, [adapterId, channelId]));
  const tree = { ...base, folder: path };

  const open = Effect.gen(function* () {
    if ((yield* ensureFolder(shelf)) !== shelf) return yield* Faults.notOurWorktree(shelf);
    const contents = yield* onDisk(path, () => Fs.readdir(path).catch(ifMissing));
    if (!contents?.length || existsSync(path + UNFINISHED)) {
      yield* queues.run(shelf, create(base, repository, path));
    }
    const { ownFolder } = yield* inspect(tree, repository);
    yield* markUsed(path);
    return { top: path, ownFolder, stamp: tiesOf(path, ownFolder) };
  });
  const found = yield* queues.run(path, open);

  // A subfolder is missing if Git tracks nothing in it. It is made a step at a time, so that no link leads out.
  let folder = path;
  for (const name of relative(repository.top, base.folder).split(sep)) {
    folder = yield* ensureFolder(join(folder, name));
    if (!isWithin(folder, path)) return yield* Faults.notOurWorktree(path);
  }
  return { ...found, folder };
});

/** What Git said last of each worktree's branch, and the stamp that its HEAD had then. */
const branches = new WeakMap<Worktree, { readonly stamp: string; readonly branch: string | undefined }>();

/** Nothing, outside a thread's worktree, or if HEAD is detached or Git fails. */
export const branchOf = Effect.fnUntraced(
  function* (workspace: Workspace): Effect.fn.Return<string | undefined, TurnError> {
    const { worktree } = workspace;
    if (!worktree) return undefined;
    // A repository that keeps its references in tables has HEAD in those.
    const stamp = stampOf(["HEAD", "reftable/tables.list"].map((name) => join(worktree.ownFolder, name)));
    const last = branches.get(worktree);
    if (last?.stamp === stamp) return last.branch;
    const branch = yield* Git.currentBranch(workspace);
    branches.set(worktree, { stamp, branch });
    return branch;
  },
  Effect.orElseSucceed(() => undefined),
);

const removeIfSpent = Effect.fnUntraced(function* (
  base: Workspace,
  repository: Git.Repository,
  path: string,
  isInUse: (folder: string) => boolean,
): Effect.fn.Return<void, TurnError> {
  const { mtimeMs } = yield* onDisk(path + USED, (file) => Fs.lstat(file));
  if ((yield* Clock.currentTimeMillis) - mtimeMs < UNUSED_MS) return;
  if (path === repository.top || !existsSync(path) || existsSync(path + UNFINISHED)) return;
  if ([path, join(path, relative(repository.top, base.folder))].some((folder) => isInUse(folder))) return;

  const tree = yield* Git.unfiltered({ ...base, folder: path });
  const merged = yield* Git.commitOf(base, "HEAD");
  if (!merged || (yield* holdsWork(tree, yield* inspect(tree, repository), branchFor(path), merged))) return;

  yield* ensureFile(path + UNFINISHED);
  // Without --force, Git checks once more.
  const args = ["worktree", "remove", path];
  const removal = yield* queues.run(dirname(path), Git.attempt({ ...tree, ...base }, args, CHECKOUT));
  // With 128, it has refused and deleted nothing.
  if (removal.status === "0" || removal.status === "128") yield* removeFile(path + UNFINISHED);
  if (removal.status !== "0") return yield* Git.faultOf(base, args, removal);
  yield* removeFile(path + USED);
  yield* Git.git(base, ["branch", "--delete", branchFor(path)]);
});

const logFailure = Effect.catch((error: TurnError) =>
  Effect.logWarning(`Worktrees were not all tidied: ${error.message}`),
);

/**
 * Removes the worktrees that have had no turn for a week and hold no work, with their branches. `isInUse` is asked
 * about each one's top, and about the folder in it that corresponds to `base`.
 */
export const tidyWorktrees = (base: Workspace, isInUse: (folder: string) => boolean): Effect.Effect<void> =>
  Effect.gen(function* () {
    const root = yield* onDisk(yield* WorktreeRoot, (path) => Fs.realpath(path).catch(ifMissing));
    if (!root) return;
    const repository = yield* Git.repositoryOf(base);
    const shelf = shelfOf(root, repository);
    const names = (yield* onDisk(shelf, () => Fs.readdir(shelf).catch(ifMissing))) ?? [];
    for (const name of names.filter((name) => name.endsWith(USED))) {
      const path = join(shelf, basename(name, USED));
      yield* logFailure(queues.run(path, removeIfSpent(base, repository, path, isInUse)));
    }
  }).pipe(logFailure);
