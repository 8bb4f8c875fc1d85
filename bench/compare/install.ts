/** Keeps the peers, at pinned versions, in a cache folder outside the repository. */
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { BenchError, progress } from "../harness/report.ts";

const { BENCH_PEERS, XDG_CACHE_HOME, PATH } = process.env;
export const PEERS = resolve(
  BENCH_PEERS || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "crumble-gateway-bench"),
);

export const runInstaller = (cwd: string, [command = "", ...args]: ReadonlyArray<string>, env = {}): void => {
  const { status, error } = spawnSync(command, args, {
    cwd,
    stdio: ["ignore", 2, 2],
    env: { ...process.env, PATH: `${dirname(process.execPath)}:${PATH}`, ...env },
  });
  if (status === 0) return;
  throw new BenchError(
    `Could not install into ${cwd}: ${error?.message ?? `${command} failed`}. Put that right, or leave the peer out with --skip.`,
  );
};

export const installPackages = (name: string, pins: Readonly<Record<string, string>>): void => {
  const folder = join(PEERS, name);
  // npm writes this record last, so an interrupted install has none.
  const record = join(folder, "node_modules/.package-lock.json");
  const installed = existsSync(record) ? JSON.parse(readFileSync(record, "utf8")).packages : {};
  if (Object.entries(pins).every(([id, pin]) => installed[`node_modules/${id}`]?.version === pin)) return;
  progress(`installing ${name} into ${folder}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies: pins }));
  runInstaller(folder, ["npm", "install", "--prefix=.", "--no-audit", "--no-fund", "--loglevel=error"]);
};
