/** What processes and their descendants have used, as the kernel counts it. */
import { readdirSync, readFileSync } from "node:fs";
import { sum } from "./report.ts";

export interface Usage {
  /** Resident. */
  readonly megabytes: number;
  readonly cpuMs: number;
  /** How often each thread has gone to sleep, by its ID. */
  readonly sleeps: ReadonlyMap<string, number>;
}

const TICK_MS = 10;

/** A process or thread may end while it is being read. */
const orElse = <A>(read: () => A, fallback: A): A => {
  try {
    return read();
  } catch {
    return fallback;
  }
};
const read = (path: string): string => orElse(() => readFileSync(`/proc/${path}`, "utf8"), "");
const list = (path: string): Array<string> => orElse(() => readdirSync(`/proc/${path}`), []);
const field = (status: string, name: string): number =>
  Number(new RegExp(`^${name}:\\s*(\\d+)`, "m").exec(status)?.[1] ?? 0);

/** Mapped files and shared memory count once in a family, since a database's processes all map the same. */
const megabytesOf = (family: ReadonlyArray<string>): number => {
  const statuses = family.map((pid) => read(`${pid}/status`));
  const own = statuses.map((status) => field(status, "RssAnon"));
  const shared = statuses.map((status) => field(status, "RssFile") + field(status, "RssShmem"));
  return (sum(own) + Math.max(...shared)) / 1024;
};

export const usageOf = (roots: ReadonlyArray<number>): Usage => {
  const everyone = list("")
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({
      pid,
      stat: read(`${pid}/stat`)
        .replace(/^.*\) /s, "")
        .split(" "),
    }));
  const family = (pid: string): Array<string> => [
    pid,
    ...everyone.filter(({ stat }) => stat[1] === pid).flatMap((child) => family(child.pid)),
  ];
  const families = roots.map(String).map(family);
  const pids = families.flat();
  // User and system time, of the process and of its children that have ended.
  const ticks = everyone.flatMap(({ pid, stat }) => (pids.includes(pid) ? stat.slice(11, 15) : []));
  const threads = pids.flatMap((pid) => list(`${pid}/task`).map((id) => `${pid}/task/${id}`));
  return {
    megabytes: sum(families.map(megabytesOf)),
    cpuMs: sum(ticks.map(Number)) * TICK_MS,
    sleeps: new Map(threads.map((id) => [id, field(read(`${id}/status`), "voluntary_ctxt_switches")])),
  };
};

export const wakeUps = (before: Usage, after: Usage): number =>
  sum(Array.from(after.sleeps, ([thread, count]) => count - (before.sleeps.get(thread) ?? 0)));
