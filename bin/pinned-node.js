// Keeps one pinned Node in the user's cache folder, for machines whose own is too old.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { exitLike, runInstaller, runNpm, say } from "./processes.js";

const VERSION = "24.16.0";
const WINDOWS = process.platform === "win32";

/**
 * Tried in order; one that is missing or fails gives way to the next.
 * @type {ReadonlyArray<{ binary: string, install: (folder: string) => Promise<import("./processes.js").Ending> }>}
 */
const SOURCES = [
  {
    binary: WINDOWS ? "env/node.exe" : "env/bin/node",
    install: (folder) => {
      const from = ["--override-channels", "--channel", "conda-forge", `nodejs=${VERSION}`];
      return runInstaller(
        "micromamba",
        ["create", "--yes", "--quiet", "--prefix", join(folder, "env"), ...from],
        folder,
      );
    },
  },
  {
    binary: `node_modules/node/bin/node${WINDOWS ? ".exe" : ""}`,
    install: (folder) => {
      // The package fetches the binary for this machine in its install script.
      const manifest = { private: true, dependencies: { node: VERSION }, allowScripts: { node: true } };
      writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
      return runNpm(["install", "--prefix=.", "--global=false"], folder);
    },
  },
];

/**
 * @param {string} folder
 * @returns {void}
 */
const remove = (folder) => rmSync(folder, { recursive: true, force: true });

/**
 * A conda environment cannot be moved, so each install stays in its own folder and what is published, by an atomic
 * rename, is a pointer to it. Of several starts at once the first to finish wins, and the others use its copy.
 * @param {string} cache
 * @param {string} pointer
 * @returns {Promise<void>}
 */
const install = async (cache, pointer) => {
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  for (const source of SOURCES) {
    const folder = mkdtempSync(`${pointer}-`);
    const binary = join(folder, source.binary);
    const ending = await source.install(folder);
    if (ending.code === 0 && spawnSync(binary, ["--version"]).stdout?.toString().trim() === `v${VERSION}`) {
      mkdirSync(join(folder, "pointer"));
      writeFileSync(join(folder, "pointer", "path"), relative(cache, binary));
      try {
        renameSync(join(folder, "pointer"), pointer);
      } catch (error) {
        remove(folder);
        if (!existsSync(pointer)) throw error;
      }
      return;
    }
    remove(folder);
    if (ending.signal !== null) exitLike(ending);
  }
  throw new Error("neither micromamba nor npm could fetch it");
};

/**
 * The path of the pinned Node, which is installed first if need be.
 * @param {string} cache
 * @returns {Promise<string>}
 */
export const pinnedNode = async (cache) => {
  const pointer = join(cache, `node-${VERSION}-${process.platform}-${process.arch}`);
  const binary = () => join(cache, readFileSync(join(pointer, "path"), "utf8"));
  const tooOld = `Node ${process.versions.node} is not supported (it takes 22.19+ or 24+)`;
  try {
    // A cache cleaner may have taken the binary and left the pointer.
    if (existsSync(pointer) && !(existsSync(join(pointer, "path")) && existsSync(binary()))) remove(pointer);
    if (existsSync(pointer)) {
      say(`${tooOld}; using Node ${VERSION} from ${cache}.`);
    } else {
      say(`${tooOld}; installing Node ${VERSION} into ${cache}, once.`);
      await install(cache, pointer);
    }
    return binary();
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    say(
      `Could not install Node ${VERSION}: ${cause}. Try again, or install Node 24 from https://nodejs.org.`,
    );
    return process.exit(1);
  }
};
