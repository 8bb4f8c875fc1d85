import { licenceNotices } from "./scripts/licence-notices.js";

/** @type {import("rolldown").BuildOptions} */
export default {
  input: { main: "packages/server-integration/src/main.ts" },
  platform: "node",
  // Optional native accelerators that discord.js and ws look for and do without.
  external: ["zlib-sync", "bufferutil", "utf-8-validate"],
  // discord.js has an `eval` for sharding, which is not used here.
  checks: { eval: false },
  plugins: [licenceNotices],
  onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
  output: { dir: "dist", format: "esm", minify: true, comments: false },
};
