import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { exitLike, runNpm, say } from "../bin/processes.js";

export const root = fileURLToPath(new URL("..", import.meta.url));

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
const packagesIn = (lockfile) => JSON.parse(readFileSync(join(root, lockfile), "utf8")).packages;

/** @returns {boolean} */
const matchesLockfile = () => {
  // npm writes this record last, so an interrupted install has none.
  const record = "node_modules/.package-lock.json";
  if (!existsSync(join(root, record))) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn("package-lock.json")).every(([path, { version, optional }]) =>
    path in installed ? installed[path]?.version === version : optional || path === "",
  );
};

/**
 * Installs the locked dependencies, unless they are already there.
 * @returns {Promise<void>}
 */
export const installDependencies = async () => {
  if (matchesLockfile()) return;
  say("Installing dependencies.");
  // `npm ci` would empty an existing folder under whatever is running from it.
  const command = existsSync(join(root, "node_modules")) ? ["install", "--no-save"] : ["ci"];
  const ending = await runNpm([...command, "--include=dev", "--ignore-scripts"], root);
  if (ending.code === 0) return;
  say("Could not install the dependencies. Put right what npm reports, then try again.");
  exitLike(ending);
};
