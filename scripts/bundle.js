import { mkdirSync, readdirSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { exitLike, say } from "../bin/processes.js";
import config from "../rolldown.config.js";
import { root } from "./dependencies.js";

export const dist = join(root, "dist");
const ENTRY = "main.js";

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
 * Builds into dist/. A command that starts meanwhile sees a whole bundle: chunks are named by their content, each
 * file arrives by a rename, and the entry comes last.
 * @returns {Promise<ReadonlyArray<string>>} The files written.
 */
export const build = async () => {
  const startedAt = new Date();
  const rolldown = await import("rolldown");
  const { output } = await rolldown
    .build({ ...config, cwd: root, write: false })
    .catch((error) => exitLike({ code: 1, signal: null, error }));
  for (const file of output.toSorted((a, b) => Number(a.fileName === ENTRY) - Number(b.fileName === ENTRY))) {
    const path = join(dist, file.fileName);
    const draft = `${path}.${process.pid}.tmp`;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(draft, file.type === "chunk" ? file.code : file.source);
    // An edit made during the build must leave the bundle stale.
    utimesSync(draft, startedAt, startedAt);
    renameSync(draft, path);
  }
  return output.map(({ fileName }) => join(dist, fileName));
};

/** @returns {Promise<void>} */
export const buildIfStale = async () => {
  const sources = readdirSync(join(root, "packages")).map((name) => join("packages", name, "src"));
  const inputs = [...sources, "package.json", "package-lock.json", "rolldown.config.js", "scripts"];
  const builtAt = changedAt(join(dist, ENTRY));
  if (inputs.every((input) => changedAt(join(root, input)) < builtAt)) return;
  say("Building.");
  await build();
};
