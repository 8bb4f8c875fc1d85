/** Which source file imports which, and what is wrong with that. Type-only and dynamic imports count. */
import { globSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { parseAst } from "rolldown/parseAst";
import { importsIn } from "../scripts/syntax.js";

export interface Source {
  /** From the root of the repository, as are `imports`. */
  readonly path: string;
  readonly home: string;
  readonly text: string;
  /** Only those of the repository's own files. */
  readonly imports: ReadonlyArray<{ readonly target: string; readonly isRelative: boolean }>;
}

/**
 * A package's folders, highest first. A file may import from its own level and from those below. Each entry is a
 * folder or a file in `src/`, and `*` stands for the other files directly in `src/`.
 */
export type Order = ReadonlyArray<ReadonlyArray<string> | string>;

const resolve = (specifier: string, importer: string): string | undefined => {
  const [first, home, ...rest] = specifier.split("/");
  if (first === "@crumble") return `packages/${home}/src/${rest.join("/")}.ts`;
  return specifier.startsWith(".") ? posix.join(posix.dirname(importer), specifier) : undefined;
};

export const sourcesIn = (root: string): ReadonlyArray<Source> =>
  globSync("packages/*/{src,web}/**/*.{ts,tsx}", { cwd: root })
    .map((path) => path.replaceAll("\\", "/"))
    .toSorted()
    .map((path) => {
      const text = readFileSync(join(root, path), "utf8");
      const tree = parseAst(text, { lang: path.endsWith(".tsx") ? "tsx" : "ts" }, path);
      const imports = importsIn(tree).flatMap(({ value }) => {
        const target = resolve(value, path);
        return target === undefined ? [] : { target, isRelative: value.startsWith(".") };
      });
      return { path, home: path.split("/")[1] ?? "", text, imports };
    });

/** At least one circle for each group of files that import each other. */
export const circlesIn = (sources: ReadonlyArray<Source>): ReadonlyArray<string> => {
  const graph = new Map(
    sources.map(({ path, imports }) => [path, new Set(imports.map(({ target }) => target))]),
  );
  const visited = new Set<string>();
  const visit = (path: string, trail: ReadonlyArray<string>): ReadonlyArray<string> => {
    if (trail.includes(path)) return [[...trail.slice(trail.indexOf(path)), path].join(" -> ")];
    if (visited.has(path)) return [];
    visited.add(path);
    return [...(graph.get(path) ?? [])].flatMap((next) => visit(next, [...trail, path]));
  };
  return sources.flatMap(({ path }) => visit(path, []));
};

/** Imports within a package that point upwards, and files in a folder that the order leaves out. */
export const againstOrder = (
  sources: ReadonlyArray<Source>,
  home: string,
  order: Order,
): ReadonlyArray<string> => {
  const src = `packages/${home}/src/`;
  const indexOf = (entry: string): number => order.findIndex((level) => [level].flat().includes(entry));
  const levelOf = (path: string): number => {
    const [top = "", ...below] = path.slice(src.length).split("/");
    return below.length === 0 && indexOf(top) < 0 ? indexOf("*") : indexOf(top);
  };
  return sources
    .filter(({ path }) => path.startsWith(src))
    .flatMap(({ path, imports }) =>
      levelOf(path) < 0
        ? `${path} is in a folder that has no place in the order`
        : imports
            .filter(({ target }) => target.startsWith(src) && levelOf(target) < levelOf(path))
            .map(({ target }) => `${path} imports ${target}`),
    );
};
