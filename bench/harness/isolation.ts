/** A network namespace with nothing but loopback, so that no bot can reach anything but the simulators. */
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { exitLike, run } from "../../bin/processes.js";

// Mapping the user to root instead would stop PostgreSQL from starting.
const AS_USER = process.getuid?.() === 0 ? [] : ["--map-current-user", "--keep-caps"];
const UNSHARE = [
  ...AS_USER,
  "--net",
  "sh",
  "-c",
  'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
  "sh",
];

export const isIsolated = (): boolean =>
  Object.values(networkInterfaces()).every((addresses) => addresses?.every(({ internal }) => internal));

export const canIsolate = (): boolean =>
  isIsolated() || spawnSync("unshare", [...UNSHARE, "true"]).status === 0;

/** Runs this benchmark again in a namespace, and ends as it ends. Returns if it is in one, or can have none. */
export const isolate = async (): Promise<void> => {
  if (isIsolated() || !canIsolate()) return;
  const again = [process.execPath, ...process.execArgv, join(import.meta.dirname, "../main.ts")];
  // From here on a signal is for the new process, which has children to end.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.removeAllListeners(signal);
  exitLike(await run("unshare", [...UNSHARE, ...again, ...process.argv.slice(2)], { stdio: "inherit" }));
};
