import { mkdirSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exitLike, say } from "../bin/processes.js";
import * as config from "../rolldown.config.js";
import { declarations } from "./declarations.js";
import { root } from "./dependencies.js";

export const dist = join(root, "dist");
const WEB = "packages/server-integration/web";

/**
 * @typedef {object} Target
 * @property {string} entry The file in dist/ that is written last, and whose time is that of the build.
 * @property {ReadonlyArray<string>} [sources] What it is built from, apart from the packages' src folders.
 * @property {() => Promise<ReadonlyArray<import("rolldown").BuildOptions>>} options
 */

/** @type {Target} */
export const command = { entry: "main.js", options: async () => [config.command] };

/** @type {Target} */
export const page = {
  entry: "web/index.html",
  sources: [WEB],
  options: async () => (await import("../packages/server-integration/web/build.js")).default,
};

/** @type {Target} */
export const library = {
  entry: "library/index.js",
  options: async () => [
    { ...config.library, plugins: [config.library.plugins, declarations(config.libraryEntries)] },
  ],
};

/**
 * When a file, or anything in a folder, last changed; 0 if there is none.
 * @param {string} path
 * @returns {number}
 */
const changedAt = (path) => {
  const stats = statSync(path, { throwIfNoEntry: false });
  const children = stats?.isDirectory() ? readdirSync(path) : [];
  return Math.max(stats?.mtimeMs ?? 0, ...children.map((name) => changedAt(join(path, name))));
};

/**
 * @param {import("rolldown").BuildOptions} options
 * @returns {Promise<Array<{ path: string, content: string | Uint8Array, isEntry: boolean }>>}
 */
const generate = async (options) => {
  const rolldown = await import("rolldown");
  const { output } = await rolldown
    .build({ ...options, cwd: root, write: false })
    .catch((error) => exitLike({ code: 1, signal: null, error }));
  return output.map((file) => ({
    path: join(root, options.output?.dir ?? "dist", file.fileName),
    content: file.type === "chunk" ? file.code : file.source,
    isEntry: file.type === "chunk" && file.isEntry,
  }));
};

/**
 * Builds into dist/. A program that starts meanwhile sees a whole bundle: chunks are named by their content, each
 * file arrives by a rename, and entries come last.
 * @param {Target} target
 * @returns {Promise<ReadonlyArray<string>>} The files written.
 */
export const build = async ({ entry, options }) => {
  const startedAt = new Date();
  const files = (await Promise.all((await options()).map(generate))).flat();
  /** @param {(typeof files)[number]} file */
  const turn = ({ path, isEntry }) => (path === join(dist, entry) ? 2 : Number(isEntry));
  const draft = join(dist, `${process.pid}.tmp`);
  for (const { path, content } of files.toSorted((a, b) => turn(a) - turn(b))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, content);
    // An edit made during the build must leave the bundle stale.
    utimesSync(draft, startedAt, startedAt);
    renameSync(draft, path);
  }
  return files.map(({ path }) => path);
};

/**
 * @param {ReadonlyArray<Target>} targets
 * @returns {Promise<void>}
 */
export const buildIfStale = async (targets) => {
  /** @param {ReadonlyArray<string>} paths */
  const newest = (paths) => Math.max(...paths.map((path) => changedAt(join(root, path))));
  const packages = readdirSync(join(root, "packages")).map((name) => join("packages", name, "src"));
  const shared = newest([...packages, "package.json", "package-lock.json", "rolldown.config.js", "scripts"]);
  const stale = targets.filter(
    ({ entry, sources = [] }) => Math.max(shared, newest(sources)) >= changedAt(join(dist, entry)),
  );
  if (stale.length > 0) say("Building.");
  for (const target of stale) await build(target);
};
