import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix } from "node:path";
import { root } from "./dependencies.js";
import { importsIn, replaceSpans } from "./syntax.js";

/**
 * The path from the root, without an extension, of an import of the project's own code.
 * @param {string} specifier
 * @param {string} folder The importing file's.
 * @returns {string | undefined}
 */
const ownModule = (specifier, folder) => {
  const [first, workspace, ...rest] = specifier.split("/");
  if (first === "@crumble") return posix.join("packages", workspace ?? "", "src", ...rest);
  const { dir, name } = posix.parse(specifier);
  return specifier.startsWith(".") ? posix.join(folder, dir, name) : undefined;
};

/**
 * Checking is left to `npm run typecheck`.
 * @param {ReadonlyArray<string>} sources
 * @param {string} outDir
 * @returns {void}
 */
const compile = (sources, outDir) => {
  // What is found through node_modules counts as someone else's code, and gets no declarations.
  const paths = Object.fromEntries(
    readdirSync(join(root, "packages")).map((name) => [
      `@crumble/${name}/*`,
      [join(root, "packages", name, "src/*.ts")],
    ]),
  );
  const project = {
    extends: join(root, "tsconfig.json"),
    compilerOptions: {
      noEmit: false,
      noCheck: true,
      declaration: true,
      emitDeclarationOnly: true,
      rootDir: root,
      outDir,
      paths,
      typeRoots: [join(root, "node_modules/@types")],
    },
    include: sources.map((source) => join(root, source)),
  };
  writeFileSync(join(outDir, "tsconfig.json"), JSON.stringify(project));
  const tsc = join(root, "node_modules/typescript/lib/tsc.js");
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, "-p", outDir], { encoding: "utf8" });
  if (status !== 0) throw new Error(`The library's declarations could not be built.\n${stdout}${stderr}`);
};

/**
 * Puts a declaration file beside each entry, and those that it reaches under types/. The workspace's packages
 * are not installed with the library, so imports of them become relative.
 * @param {Record<string, string>} entries Source files by entry name.
 * @returns {import("rolldown").Plugin}
 */
export const declarations = (entries) => ({
  name: "declarations",
  generateBundle() {
    const compiled = mkdtempSync(join(tmpdir(), "crumble-types-"));
    /** @type {Set<string>} Paths from the root, without an extension. It grows while it is walked. */
    const reached = new Set();
    try {
      compile(Object.values(entries), compiled);
      for (const [name, path] of Object.entries(entries)) {
        const module = path.replace(/\.ts$/, "");
        reached.add(module);
        this.emitFile({
          type: "asset",
          fileName: `${name}.d.ts`,
          source: `export * from "./types/${module}.js";\n`,
        });
      }
      for (const module of reached) {
        const folder = posix.dirname(module);
        const code = readFileSync(join(compiled, `${module}.d.ts`), "utf8");
        const edits = importsIn(this.parse(code, { lang: "dts" })).flatMap(({ start, end, value }) => {
          const target = ownModule(value, folder);
          if (target === undefined) return [];
          reached.add(target);
          return { start, end, text: `"./${posix.relative(folder, target)}.js"` };
        });
        const source = replaceSpans(code, edits);
        this.emitFile({ type: "asset", fileName: `types/${module}.d.ts`, source });
      }
    } finally {
      rmSync(compiled, { recursive: true, force: true });
    }
  },
});
