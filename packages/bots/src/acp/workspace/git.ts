/** Runs Git in a repository whose hooks and settings an agent may have written. It needs Git 2.31 or later. */
import { devNull } from "node:os";
import { resolve } from "node:path";
import { Effect } from "effect";
import type { TurnError } from "../../backend.ts";
import type { Workspace } from "../child.ts";
import { fenceFailed } from "../faults.ts";
import type { Ending, Environment } from "../keeper.ts";
import * as Faults from "./faults.ts";
import { type Output, run, type RunOptions } from "./run.ts";

/** Where Git runs, and with which further settings. */
export interface Checkout extends Workspace {
  readonly settings?: Environment;
}

type Args = ReadonlyArray<string>;

const SETTINGS: Environment = {
  "core.hooksPath": devNull,
  "core.fsmonitor": "",
  // These two would let a changed file pass for unchanged.
  "core.ignoreStat": "false",
  "core.checkStat": "default",
  // A split index keeps a part in the repository, even when the index itself is elsewhere.
  "core.splitIndex": "false",
  "core.quotePath": "true",
  "color.ui": "false",
  "diff.suppressBlankEmpty": "false",
  "log.showSignature": "false",
  "submodule.recurse": "false",
};

const VARIABLES: Environment = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_NO_REPLACE_OBJECTS: "1",
  // A partial clone would fetch what it lacks, by a program that its settings name.
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
};

/** As they are used here, these only read, so they hold no lock that a kill could leave behind. */
const READING: ReadonlySet<string> = new Set(
  "check-attr config diff-index ls-files merge-base rev-list rev-parse symbolic-ref".split(" "),
);

/** Unlike `-c`, variables can carry a key that holds `=`. */
const asVariables = (settings: Environment): Environment =>
  Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(Object.keys(settings).length)],
    ...Object.entries(settings).flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, value],
    ]),
  ]);

/** Succeeds whatever Git's exit code is. */
export const attempt = (
  checkout: Checkout,
  args: Args,
  options: RunOptions = {},
): Effect.Effect<Output & Ending, TurnError> =>
  run(checkout, ["git", "--no-pager", "-C", checkout.folder, ...args], {
    isSafeToKill: READING.has(args[0] ?? ""),
    ...options,
    env: { ...VARIABLES, ...asVariables({ ...SETTINGS, ...checkout.settings }), ...options.env },
  });

export const isNoRepository = ({ said = "" }: Ending): boolean =>
  said.includes("not a git repository (or any");

export const faultOf = ({ folder }: Checkout, [command = ""]: Args, ending: Ending): TurnError => {
  const { spawnError, fenceError, said = "" } = ending;
  if (fenceError) return fenceFailed(fenceError);
  if (spawnError === "E2BIG") return Faults.tooManyFiles;
  if (spawnError) return Faults.noGit(spawnError);
  if (said.includes("safe.directory")) return Faults.otherOwner(folder);
  if (/not a git repository|must be run in a work tree/.test(said)) return Faults.noRepository(folder);
  return Faults.gitFailed(folder, command, said.trim());
};

/** All of the output of a command that must succeed. */
export const git = (checkout: Checkout, args: Args, options?: RunOptions): Effect.Effect<Buffer, TurnError> =>
  Effect.flatMap(attempt(checkout, args, options), (result) => {
    if (result.isCut) return Effect.fail(Faults.tooManyFiles);
    return result.status === "0"
      ? Effect.succeed(result.bytes)
      : Effect.fail(faultOf(checkout, args, result));
  });

/** For a command that exits with 1 when it finds nothing. */
export const lookUp = (checkout: Checkout, args: Args): Effect.Effect<string | undefined, TurnError> =>
  Effect.flatMap(attempt(checkout, args), (result) =>
    result.status === "0" || result.status === "1"
      ? Effect.succeed(result.bytes.toString().trimEnd() || undefined)
      : Effect.fail(faultOf(checkout, args, result)),
  );

/** Splits the output of `-z`. */
export const entriesOf = (bytes: Buffer, encoding?: BufferEncoding): Array<string> =>
  bytes.toString(encoding).split("\0").slice(0, -1);

export const commitOf = (checkout: Checkout, name: string): Effect.Effect<string | undefined, TurnError> =>
  lookUp(checkout, ["rev-parse", "--quiet", "--verify", `${name}^{commit}`]);

/** Nothing, if HEAD is detached. */
export const currentBranch = (checkout: Checkout): Effect.Effect<string | undefined, TurnError> =>
  Effect.map(lookUp(checkout, ["symbolic-ref", "--quiet", "HEAD"]), (ref) => ref?.replace("refs/heads/", ""));

export interface Repository {
  /** The top of this working tree. */
  readonly top: string;
  /** Git's folder for this working tree alone. */
  readonly ownFolder: string;
  /** Git's folder for what all working trees share. */
  readonly commonFolder: string;
  readonly hashName: string;
}

export const repositoryOf = Effect.fnUntraced(function* (
  checkout: Checkout,
): Effect.fn.Return<Repository, TurnError> {
  const questions = ["--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format"];
  const answer = yield* git(checkout, ["rev-parse", "--path-format=absolute", ...questions]);
  const [top = "", own = "", common = "", hashName = ""] = answer.toString().split("\n");
  if (!["sha1", "sha256"].includes(hashName)) return yield* Faults.notUnderstood(checkout.folder);
  return { top: resolve(top), ownFolder: resolve(own), commonFolder: resolve(common), hashName };
});

/** The names of the filters, such as Git LFS's. Git runs them whenever it reads or writes a working file. */
export const filtersOf = (checkout: Checkout): Effect.Effect<ReadonlyArray<string>, TurnError> =>
  Effect.map(git(checkout, ["config", "-z", "--list", "--name-only"]), (keys) => [
    ...new Set(entriesOf(keys).flatMap((key) => /^filter\.(.*)\.[^.]+$/s.exec(key)?.[1] ?? [])),
  ]);

/** Git has no switch for all filters, so each is emptied by name. */
export const without = (filters: ReadonlyArray<string>, workspace: Workspace): Checkout => ({
  ...workspace,
  settings: Object.fromEntries(
    filters.flatMap((name) =>
      ["clean", "smudge", "process", "required"].map((key) => [`filter.${name}.${key}`, ""]),
    ),
  ),
});

export const unfiltered = (workspace: Workspace): Effect.Effect<Checkout, TurnError> =>
  Effect.map(filtersOf(workspace), (filters) => without(filters, workspace));
