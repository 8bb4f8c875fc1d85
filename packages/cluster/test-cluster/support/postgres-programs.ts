/** Finds PostgreSQL's programs for the tests and the benchmarks, and installs them if there are none. */
import { spawnSync } from "node:child_process";
import { existsSync, globSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { cacheFolder } from "../../../../bin/cache-folder.js";

const OLDEST = 14;
const PIN = "postgresql=18.6";
const NOBODY = 65534;

/** PostgreSQL refuses to run as root. */
export const serverUser = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;

/** Root's home is closed to the user that the server then runs as. */
const PREFIX = join(serverUser ? "/var/cache/crumble-gateway" : cacheFolder(), "postgresql");

export interface Programs {
  readonly folder: string;
  readonly version: string;
}

const inspect = (bin: string): Programs | undefined => {
  if (!existsSync(join(bin, "postgres"))) return undefined;
  // A folder on the PATH may hold links to only some of them.
  const folder = dirname(realpathSync(join(bin, "postgres")));
  if (!["initdb", "pg_dump", "psql"].every((name) => existsSync(join(folder, name)))) return undefined;
  const { stdout } = spawnSync(join(folder, "postgres"), ["--version"], { ...serverUser, cwd: "/" });
  const [version] = /\d[\d.]*/.exec(String(stdout)) ?? [];
  return version && Number.parseInt(version) >= OLDEST ? { folder, version } : undefined;
};

const find = (): Programs | undefined =>
  [
    ...(process.env.PATH ?? "").split(delimiter),
    ...globSync("/usr/lib/postgresql/*/bin").toSorted().toReversed(),
    join(PREFIX, "bin"),
  ]
    .values()
    .map(inspect)
    .find((programs) => programs !== undefined);

const install = (): Programs => {
  console.error(`There is no PostgreSQL ${OLDEST} or later here, so micromamba installs one into ${PREFIX}.`);
  const from = ["--override-channels", "--channel", "conda-forge", PIN];
  const { error } = spawnSync("micromamba", ["create", "--yes", "--quiet", "--prefix", PREFIX, ...from], {
    stdio: ["ignore", 2, 2],
  });
  const programs = inspect(join(PREFIX, "bin"));
  if (programs) return programs;
  throw new Error(
    `Could not install PostgreSQL: ${error ? "micromamba is not on the PATH" : "micromamba gave none that runs"}. ` +
      `Install version ${OLDEST} or later (on Debian, \`apt-get install postgresql\`), with \`postgres\` on the PATH.`,
  );
};

let known: Programs | undefined;

export const postgresPrograms = (): Programs => (known ??= find() ?? install());
