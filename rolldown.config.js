import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { licenceNotices } from "./scripts/licence-notices.js";

/** Optional native accelerators that discord.js and ws look for and do without. */
const ACCELERATORS = ["zlib-sync", "bufferutil", "utf-8-validate"];

/** @type {import("rolldown").BuildOptions} */
const shared = {
  platform: "node",
  // discord.js has an `eval` for sharding, which is not used here.
  checks: { eval: false },
  plugins: [licenceNotices],
  onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
};

/**
 * The command carries all that it needs.
 * @type {import("rolldown").BuildOptions}
 */
export const command = {
  ...shared,
  input: { main: "packages/server-integration/src/main.ts" },
  external: ACCELERATORS,
  output: { dir: "dist", format: "esm", minify: true, comments: false },
};

/**
 * The source of each of the `exports` in package.json, by name.
 * @type {Record<string, string>}
 */
export const libraryEntries = Object.fromEntries(
  Object.values(JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8")).exports)
    .filter((path) => path.endsWith(".js"))
    .map((path) => basename(path, ".js"))
    .map((name) => [name, `packages/server-integration/src/library/${name}.ts`]),
);

/**
 * The library runs on the Effect of the server that links it.
 * @type {import("rolldown").BuildOptions}
 */
export const library = {
  ...shared,
  input: libraryEntries,
  external: [...ACCELERATORS, /^effect($|\/)/, /^@effect\//],
  output: { dir: "dist/library", format: "esm", comments: false },
};
