/** Works out the mounts that keep guarded paths from an agent, including through links and renamed folders. */
import * as Fs from "node:fs";
import { dirname, join, sep } from "node:path";
import { Result } from "effect";
import type { Guarded } from "./guarded-paths.ts";
import { isWithin, withinAny } from "./workspace/paths.ts";

export interface Mount {
  /** A real path. */
  readonly path: string;
  /** Nothing can be added to a `frozen` folder, or renamed or removed there. What it holds can still be written. */
  readonly access: "open" | "frozen" | "readOnly" | "hidden";
}

/** As many as Linux follows. */
const MAX_LINKS = 40;
/** For each frozen folder. Every mount slows the start, and bubblewrap takes 3,000 at most. */
const MAX_OPEN_FILES = 200;

const orUndefined = <A>(action: () => A): A | undefined => Result.getOrUndefined(Result.try(action));

/** A folder that we own counts even if it is read-only, because the agent could `chmod` it. */
const isChangeable = (folder: string): boolean =>
  Fs.statSync(folder).uid === process.getuid?.() ||
  Result.isSuccess(Result.try(() => Fs.accessSync(folder, Fs.constants.W_OK)));

/** Its folders and files, without links. Dotfiles come before other files, since programs keep their state in them. */
const contentsOf = (folder: string): ReadonlyArray<string> => {
  const entries = orUndefined(() => Fs.readdirSync(folder, { withFileTypes: true })) ?? [];
  const files = entries
    .filter((entry) => entry.isFile())
    .toSorted((one, other) => Number(other.name.startsWith(".")) - Number(one.name.startsWith(".")))
    .slice(0, MAX_OPEN_FILES);
  return [...entries.filter((entry) => entry.isDirectory()), ...files].map(({ name }) => join(folder, name));
};

interface Route {
  /** The real path, unless it is missing. */
  readonly end: string | undefined;
  /** Each real folder on the way. */
  readonly passed: ReadonlyArray<string>;
  /** Those among them where the next step is a link, or is missing. */
  readonly replaceable: ReadonlyArray<string>;
}

type LookUp = (path: string) => Fs.Stats | undefined;

/** Most guarded paths begin alike, so each step is looked at once. One that is missing may yet be made, so it is not kept. */
const makeLookUp = (): LookUp => {
  const seen = new Map<string, Fs.Stats | undefined>();
  return (path) =>
    seen.get(path) ??
    seen
      .set(
        path,
        orUndefined(() => Fs.lstatSync(path)),
      )
      .get(path);
};

/** Follows a path step by step, as the system does. */
const routeTo = (path: string, lookUp: LookUp): Route => {
  if (!Fs.existsSync(path)) orUndefined(() => Fs.mkdirSync(path, { recursive: true }));
  const passed: Array<string> = [];
  const replaceable: Array<string> = [];
  const names = path.split(sep);
  let at: string = sep;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(at, name);
    const found = lookUp(next);
    passed.push(at);
    if (!found || replaceable.length > MAX_LINKS)
      return { end: undefined, passed, replaceable: [...replaceable, at] };
    if (found.isSymbolicLink()) {
      const target = Fs.readlinkSync(next);
      replaceable.push(at);
      names.unshift(...target.split(sep));
      if (target.startsWith(sep)) at = sep;
    } else at = next;
  }
  return { end: at, passed, replaceable };
};

const endsOf = (routes: ReadonlyArray<Route>): Array<string> => routes.flatMap(({ end }) => end ?? []);

/**
 * Parents come first. An agent that could rename a folder above a guarded path could put its own in that place,
 * so each is made a mount point, which cannot be renamed from this namespace. Bubblewrap cannot mount on a link, so
 * the folder that holds one is frozen, and its contents are opened again one by one.
 */
export const mountsFor = (guarded: Guarded): ReadonlyArray<Mount> => {
  const lookUp = makeLookUp();
  const follow = (path: string): Route => routeTo(path, lookUp);
  const [toHidden, toReadOnly] = [guarded.hidden.map(follow), guarded.readOnly.map(follow)];
  const [hidden, readOnly] = [endsOf(toHidden), endsOf(toReadOnly)];
  const routes = [...toHidden, ...toReadOnly];
  const isGuarded = withinAny([...hidden, ...readOnly]);
  const isOpen = (path: string): boolean => !isGuarded(path);
  const frozen = [...new Set(routes.flatMap(({ replaceable }) => replaceable))]
    .filter(isOpen)
    .filter(isChangeable);
  const pinned = [...new Set(routes.flatMap(({ passed }) => passed))].filter((folder) =>
    isChangeable(dirname(folder)),
  );

  // A later entry replaces an earlier one.
  const mounts = new Map<string, Mount["access"]>([
    ...[sep, ...pinned, ...frozen.flatMap(contentsOf)].filter(isOpen).map((path) => [path, "open"] as const),
    ...frozen.map((path) => [path, "frozen"] as const),
    ...readOnly.map((path) => [path, "readOnly"] as const),
    ...hidden.map((path) => [path, "hidden"] as const),
  ]);
  return [...mounts]
    .map(([path, access]) => ({ path, access }))
    .toSorted((one, other) => one.path.length - other.path.length);
};

/** The mount that decides what an agent can do at this real path. */
export const mountAt = (mounts: ReadonlyArray<Mount>, path: string): Mount | undefined =>
  mounts.findLast((mount) => isWithin(path, mount.path));
