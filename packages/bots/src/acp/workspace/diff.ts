/**
 * What has changed in a workspace. It uses Git's plumbing, which never refreshes the index and heeds few settings.
 * New files are entered in a throwaway index, without their contents, so the repository gains no objects.
 *
 * File names need not be UTF-8, so here they are strings of bytes (latin1), decoded only to be shown.
 */
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { existsSync, lstatSync } from "node:fs";
import * as Fs from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import { Effect, Result, type Scope } from "effect";
import type { TurnError } from "../../backend.ts";
import type { Workspace } from "../child.ts";
import type { Environment } from "../keeper.ts";
import { type ChangedFile, summaryOf } from "./diff-summary.ts";
import * as Git from "./git.ts";
import { hiddenTest, isWithin, onDisk } from "./paths.ts";

export interface Diff {
  /** Markdown. */
  readonly summary: string;
  /** For `git apply` at the top of the repository. */
  readonly patch: Uint8Array | undefined;
}

const MEBIBYTE = 1024 * 1024;
const MAX_PATCH_BYTES = 8 * MEBIBYTE;
const MAX_FILE_BYTES = 4 * MEBIBYTE;
const MAX_NEW_FILES = 2000;
const MAX_NAMED = 50;

const CUT = `The whole patch is over ${MAX_PATCH_BYTES / MEBIBYTE} MiB, so it stops after the files that fit.`;
const HIDDEN = "hidden from agents";
const SUBMODULES = "Uncommitted changes inside submodules are not included.";

/** To look into a submodule's files, Git would run there with that submodule's own filters. */
const DIFF = ["diff-index", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty"];
const PATCH = ["--patch", "--binary", "--unified=3", "--src-prefix=a/", "--dst-prefix=b/"];

const bytesOf = (name: string): Buffer => Buffer.from(name, "latin1");
const textOf = (name: string): string => bytesOf(name).toString();
const listOf = (names: ReadonlyArray<string>): Buffer => bytesOf(names.map((name) => `${name}\0`).join(""));

const namesFrom = (
  tree: Git.Checkout,
  args: ReadonlyArray<string>,
): Effect.Effect<Array<string>, TurnError> =>
  Effect.map(Git.git(tree, args), (output) => Git.entriesOf(output, "latin1"));

/** Sorts out the names that have a reason to be left out. There can be very many, so other work gets a turn between. */
const reasonsFor = Effect.fnUntraced(function* (
  names: ReadonlyArray<string>,
  why: (name: string) => string | undefined,
): Effect.fn.Return<ReadonlyMap<string, string>> {
  const reasons = new Map<string, string>();
  for (const [index, name] of names.entries()) {
    if (index % 1000 === 0) yield* Effect.yieldNow;
    const reason = why(name);
    if (reason) reasons.set(name, reason);
  }
  return reasons;
});

const asLeftOut = (reasons: Iterable<readonly [string, string]>, isNew: boolean): Array<ChangedFile> =>
  Array.from(reasons, ([name, leftOut]) => ({ name: textOf(name), isNew, change: { leftOut } }));

const sizeOf = (top: string, name: string): number => {
  const path = Buffer.concat([Buffer.from(top + sep), bytesOf(name)]);
  return Result.getOrElse(
    Result.try(() => lstatSync(path).size),
    () => 0,
  );
};

/** Those among the files that go through a filter. Unfiltered, one that git-crypt guards would be sent in the clear. */
const filteredAmong = Effect.fnUntraced(function* (
  tree: Git.Checkout,
  filters: ReadonlyArray<string>,
  names: ReadonlyArray<string>,
): Effect.fn.Return<ReadonlySet<string>, TurnError> {
  if (filters.length === 0 || names.length === 0) return new Set();
  const answer = yield* Git.git(tree, ["check-attr", "-z", "--stdin", "filter"], { input: listOf(names) });
  const fields = Git.entriesOf(answer, "latin1");
  return new Set(names.filter((_, index) => filters.includes(textOf(fields[3 * index + 2] ?? ""))));
});

/** The variable that makes Git use an index of just these files. They have no times in it, so Git reads each afresh. */
const indexOf = Effect.fnUntraced(function* (
  tree: Git.Checkout,
  names: ReadonlyArray<string>,
  anyId: string,
): Effect.fn.Return<Environment, TurnError, Scope.Scope> {
  const folder = yield* Effect.acquireRelease(
    onDisk(tmpdir(), (path) => Fs.mkdtemp(join(path, "crumble-diff-"))),
    // Not recursively: an agent could swap a folder in it for a link meanwhile.
    (folder) =>
      Effect.ignore(
        onDisk(folder, async () => {
          for (const name of ["index", "index.lock"]) await Fs.rm(join(folder, name), { force: true });
          await Fs.rmdir(folder);
        }),
      ),
  );
  const env = { GIT_INDEX_FILE: join(folder, "index") };
  const input = listOf(names.map((name) => `100644 ${anyId}\t${name}`));
  yield* Git.git(tree, ["update-index", "-z", "--index-info"], { env, input, isSafeToKill: true });
  return env;
});

/**
 * Names the files, so that Git does not look at all the others again. Git tries each name on each file, so many would
 * cost more than they save, and an argument can only be UTF-8. Without names, it looks at everything.
 */
const narrowedTo = (names: ReadonlyArray<string>): ReadonlyArray<string> =>
  names.length <= MAX_NAMED && names.every((name) => isUtf8(bytesOf(name)))
    ? names.map((name) => `:(literal)${textOf(name)}`)
    : [];

/** One run of `diff-index`. */
interface Comparison {
  readonly args: ReadonlyArray<string>;
  readonly env: Environment;
  readonly isNew: boolean;
}

const filesOf = (
  tree: Git.Checkout,
  { args, env, isNew }: Comparison,
): Effect.Effect<Array<ChangedFile>, TurnError> =>
  Effect.map(Git.git(tree, [...DIFF, "--numstat", "-z", ...args], { env }), (output) =>
    // A renamed file has two names, each in a field of its own.
    Array.from(
      output.toString().matchAll(/(\S+)\t(\S+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g),
      ([, added, removed, from, name = ""]) => ({
        name: from ? `${from} → ${name}` : name,
        isNew,
        change: added === "-" ? "binary" : { added: Number(added), removed: Number(removed) },
      }),
    ),
  );

/** If it is too long, it ends after the last file that fits, so that it still applies. */
const patchOf = Effect.fnUntraced(function* (
  tree: Git.Checkout,
  comparisons: ReadonlyArray<Comparison>,
): Effect.fn.Return<{ readonly patch: Buffer; readonly isCut: boolean }, TurnError> {
  let patch = Buffer.alloc(0);
  for (const { args, env } of comparisons) {
    const maxBytes = MAX_PATCH_BYTES - patch.length;
    const result = yield* Git.attempt(tree, [...DIFF, ...PATCH, ...args], { env, maxBytes });
    patch = Buffer.concat([patch, result.bytes]);
    if (result.isCut)
      return { patch: patch.subarray(0, patch.lastIndexOf("\ndiff --git ") + 1), isCut: true };
    if (result.status !== "0") return yield* Git.faultOf(tree, DIFF, result);
  }
  return { patch, isCut: false };
});

interface Start {
  /** Nothing, before the first commit. */
  readonly commit: string | undefined;
  readonly commits: number;
  readonly notes: ReadonlyArray<string>;
}

/** What to compare with: HEAD, or where its history left that of `base`. */
const startOf = Effect.fnUntraced(function* (
  tree: Workspace,
  base: Workspace | undefined,
): Effect.fn.Return<Start, TurnError> {
  const head = yield* Git.commitOf(tree, "HEAD");
  if (!head || !base) return { commit: head, commits: 0, notes: [] };
  const baseHead = yield* Git.commitOf(base, "HEAD");
  const fork = baseHead && (yield* Git.lookUp(tree, ["merge-base", head, baseHead]));
  if (!fork) {
    const note = "This branch shares no history with the bot's own folder, so its commits are not included.";
    return { commit: head, commits: 0, notes: [note] };
  }
  const commits = yield* Git.git(tree, ["rev-list", "--count", `${fork}..${head}`]);
  return { commit: fork, commits: Number(commits.toString()), notes: [] };
});

/** With `base`, the commits since the workspace's branch left that of `base` count too. */
export const diffOf = Effect.fnUntraced(function* (
  workspace: Workspace,
  base?: Workspace,
): Effect.fn.Return<Diff, TurnError, Scope.Scope> {
  const { top, hashName } = yield* Git.repositoryOf(workspace);
  const filters = yield* Git.filtersOf(workspace);
  const tree = Git.without(filters, { ...workspace, folder: top });
  const { commit, commits, notes } = yield* startOf(tree, base);
  const emptyTree = hash(hashName, "tree 0\0");
  const start = commit ?? emptyTree;

  const listTouched = [...DIFF, "--name-only", "-z", start, "--"];
  const [touched, others, branch] = yield* Effect.all(
    [
      namesFrom(tree, listTouched),
      namesFrom(tree, ["ls-files", "-z", "--others", "--exclude-standard"]),
      Git.currentBranch(tree),
    ],
    { concurrency: "unbounded" },
  );
  const isHidden = yield* hiddenTest;
  const pathOf = (name: string): string => join(top, textOf(name));
  const filtered = yield* filteredAmong(tree, filters, [...touched, ...others]);
  const whyLeftOut = (name: string): string | undefined => {
    if (filtered.has(name)) return "Git filters it";
    return sizeOf(top, name) > MAX_FILE_BYTES ? `over ${MAX_FILE_BYTES / MEBIBYTE} MiB` : undefined;
  };

  const unread = yield* reasonsFor(touched, (name) => (isHidden(pathOf(name)) ? HIDDEN : whyLeftOut(name)));
  // Root is another user inside the fence, which makes every file look touched. So these go by time and size alone.
  const lenient = { ...tree, settings: { ...tree.settings, "core.checkStat": "minimal" } };
  const modified = new Set(unread.size > 0 ? yield* namesFrom(lenient, listTouched) : []);

  const added: Array<string> = [];
  let room = MAX_PATCH_BYTES;
  const notAdded = yield* reasonsFor(others, (name) => {
    if (isHidden(pathOf(name))) return HIDDEN;
    if (name.endsWith("/")) return "another repository";
    // The repository may be a whole home folder, with keys that nobody has thought to ignore.
    if (!isWithin(pathOf(name), workspace.folder)) return "outside the working folder";
    const reason = added.length >= MAX_NEW_FILES || room <= 0 ? "too much is new" : whyLeftOut(name);
    if (!reason) {
      added.push(name);
      room -= sizeOf(top, name);
    }
    return reason;
  });
  const leftOut = [
    ...asLeftOut(
      [...unread].filter(([name]) => modified.has(name)),
      false,
    ),
    ...asLeftOut(
      [...notAdded].filter(([, reason]) => reason !== HIDDEN),
      true,
    ),
  ];

  const comparisons: Array<Comparison> = [];
  if (touched.length > unread.size) {
    const excluded = [...unread.keys()].map((name) => `:(exclude,literal)${textOf(name)}`);
    const paths = [...narrowedTo(touched), ...excluded];
    comparisons.push({ args: ["--find-renames", start, "--", ...paths], env: {}, isNew: false });
  }
  if (added.length > 0) {
    comparisons.push({ args: [emptyTree, "--"], env: yield* indexOf(tree, added, emptyTree), isNew: true });
  }
  const [files, { patch, isCut }] = yield* Effect.all(
    [Effect.forEach(comparisons, (comparison) => filesOf(tree, comparison)), patchOf(tree, comparisons)],
    { concurrency: "unbounded" },
  );
  return {
    summary: summaryOf({
      branch,
      commits,
      files: [...files.flat(), ...leftOut],
      notes: [
        ...notes,
        ...(isCut ? [CUT] : []),
        ...(existsSync(join(top, ".gitmodules")) ? [SUBMODULES] : []),
      ],
    }),
    patch: patch.length > 0 ? patch : undefined,
  };
}, Effect.scoped);
