/** A PostgreSQL with default settings, on a socket in a temporary folder. */
import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { Child, runToEnd } from "../harness/child.ts";
import { progress } from "../harness/report.ts";
import { PEERS, runInstaller } from "./install.ts";

const PIN = "postgresql=18.6";
const PREFIX = join(PEERS, "svc");
const NOBODY = 65534;

const find = (): string | undefined =>
  [join(PREFIX, "bin"), ...(process.env.PATH ?? "").split(":")].find((bin) =>
    ["initdb", "postgres"].every((name) => existsSync(join(bin, name))),
  );

const program = (name: string): string => join(find() ?? "", name);

export const installPostgres = (): void => {
  if (find()) return;
  progress(`PostgreSQL is not on the PATH, so micromamba installs it into ${PREFIX}`);
  const from = ["--override-channels", "--channel", "conda-forge", PIN];
  runInstaller(PEERS, ["micromamba", "create", "--yes", "--quiet", "--prefix", PREFIX, ...from]);
};

export const postgresVersion = (): string =>
  /\d[\d.]*/.exec(execFileSync(program("postgres"), ["--version"], { encoding: "utf8" }))?.[0] ?? "";

export const startPostgres = async (folder: string): Promise<{ server: Child; url: string }> => {
  const cwd = join(folder, "postgres");
  mkdirSync(cwd, { mode: 0o700 });
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) {
    chmodSync(folder, 0o711);
    chownSync(cwd, user.uid, user.gid);
  }
  const init = ["--pgdata=data", "--username=bench", "--auth=trust", "--no-sync"];
  await runToEnd({ command: program("initdb"), args: init, cwd, ...user });
  const args = ["-D", "data", "--listen_addresses=", `--unix_socket_directories=${cwd}`];
  const server = new Child({ command: program("postgres"), args, cwd, ...user });
  await server.printed(/ready to accept connections/);
  return { server, url: `postgresql://bench@/postgres?host=${encodeURIComponent(cwd)}` };
};
