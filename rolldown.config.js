import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, join } from "node:path";
import { licenceNotices } from "./scripts/licence-notices.js";
import { programs, wasmFiles } from "./scripts/side-files.js";
import { replaceSpans } from "./scripts/syntax.js";

/** Optional native accelerators that discord.js and ws look for and do without. */
const ACCELERATORS = ["zlib-sync", "bufferutil", "utf-8-validate"];

/** @type {import("rolldown").BuildOptions} */
const shared = {
  platform: "node",
  // That warning only says that tsc is slow.
  checks: { bundlerTimings: false },
  plugins: [licenceNotices],
  onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
};

const BUILTIN = "\0builtin:";

/**
 * An `import` of one of Node's modules loads all that it offers, which for `node:http` is a whole fetch client.
 * @type {import("rolldown").Plugin}
 */
const lazyBuiltins = {
  name: "lazy-builtins",
  // The bundler's own runtime imports `node:module`, before anything in the bundle can be called.
  resolveId: (id) => (isBuiltin(id) && id !== "node:module" ? BUILTIN + id.replace("node:", "") : null),
  load: (id) =>
    id.startsWith(BUILTIN)
      ? `module.exports = process.getBuiltinModule("node:${id.slice(BUILTIN.length)}");`
      : null,
};

/**
 * The build of Discord's REST client for Node loads a fetch client, which the adapter replaces with its own requests.
 * The build for browsers is the same code without that.
 * @type {import("rolldown").Plugin}
 */
const restWithoutFetch = {
  name: "rest-without-fetch",
  resolveId: (id) =>
    id === "@discordjs/rest" ? join(import.meta.dirname, "node_modules/@discordjs/rest/dist/web.mjs") : null,
};

const ABSENT = "\0absent:";

/**
 * Looking for an accelerator would run code from any `node_modules` above the install folder, where an agent can write.
 * @type {import("rolldown").Plugin}
 */
const noAccelerators = {
  name: "no-accelerators",
  resolveId: (id) => (ACCELERATORS.includes(id) ? ABSENT + id : null),
  load: (id) => (id.startsWith(ABSENT) ? `module.exports = {}; throw new Error("not installed");` : null),
};

/**
 * The command carries all that it needs.
 * @type {import("rolldown").BuildOptions}
 */
export const command = {
  ...shared,
  plugins: [licenceNotices, lazyBuiltins, restWithoutFetch, noAccelerators, programs, wasmFiles("command")],
  input: { main: "packages/server-integration/src/main.ts" },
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
 * Importing from `effect` loads all of its modules, at 30 MB and 120 ms more than those in use.
 * @type {import("rolldown").Plugin}
 */
const narrowEffectImports = {
  name: "narrow-effect-imports",
  renderChunk(code) {
    const edits = this.parse(code).body.flatMap((node) => {
      if (node.type !== "ImportDeclaration" || node.source.value !== "effect") return [];
      const lines = node.specifiers.map((specifier) => {
        if (specifier.type !== "ImportSpecifier" || specifier.imported.type !== "Identifier") {
          return this.error('Import from "effect" by name.');
        }
        const [name, local] = [specifier.imported.name, specifier.local.name];
        // The few exports in lower case are functions, not modules.
        return /^[a-z]/.test(name)
          ? `import { ${name} as ${local} } from "effect/Function";`
          : `import * as ${local} from "effect/${name}";`;
      });
      return { start: node.start, end: node.end, text: lines.join("\n") };
    });
    return replaceSpans(code, edits);
  },
};

/**
 * The library runs on the Effect of the server that links it.
 * @type {import("rolldown").BuildOptions}
 */
export const library = {
  ...shared,
  plugins: [licenceNotices, narrowEffectImports, restWithoutFetch, programs, wasmFiles("library")],
  input: libraryEntries,
  external: [...ACCELERATORS, /^effect($|\/)/, /^@effect\//],
  output: { dir: "dist/library", format: "esm", comments: false },
};
