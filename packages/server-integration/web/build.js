import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { licenceNotices } from "../../../scripts/licence-notices.js";

const STATIC = join(import.meta.dirname, "static");

/** @type {import("rolldown").Plugin} */
const staticFiles = {
  name: "static-files",
  generateBundle() {
    for (const fileName of readdirSync(STATIC)) {
      this.emitFile({ type: "asset", fileName, source: readFileSync(join(STATIC, fileName)) });
    }
  },
};

/** @type {ReadonlyArray<import("rolldown").BuildOptions>} */
export default [
  {
    input: { page: join(import.meta.dirname, "main.tsx") },
    platform: "browser",
    plugins: [staticFiles, licenceNotices],
    // Such as a Node module that came in through the API's definition.
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    output: { dir: "dist/web", format: "esm", minify: true, comments: false },
  },
];
