// `npm run build`, which npm also runs before it packs.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build, command, dist, library, page } from "./bundle.js";
import { installDependencies } from "./dependencies.js";

const DAY_MS = 24 * 60 * 60_000;

await installDependencies();
const written = [...(await build(command)), ...(await build(page)), ...(await build(library))];

// A running server may yet load a chunk of an earlier build. So such a file is at first only kept out of the
// package, and removed by a later build, once it is a day old.
const ignoreFile = join(dist, ".npmignore");
const ignoredBefore = existsSync(ignoreFile) ? readFileSync(ignoreFile, "utf8").split("\n") : [];
const ignored = ["*.tmp"];
for (const name of readdirSync(dist, { recursive: true, encoding: "utf8" })) {
  const path = join(dist, name);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || written.includes(path)) continue;
  const rule = `/${name.replaceAll("\\", "/")}`;
  if (ignoredBefore.includes(rule) && Date.now() - stats.mtimeMs > DAY_MS) rmSync(path, { force: true });
  else ignored.push(rule);
}
writeFileSync(ignoreFile, `${ignored.join("\n")}\n`);
