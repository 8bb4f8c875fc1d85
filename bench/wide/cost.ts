/** The time that one piece of work takes, and the most memory that its process holds meanwhile. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Child, type Launch, newFolder, runToEnd, timed } from "../harness/child.ts";

export interface Cost {
  readonly ms: number;
  readonly megabytes: number;
}

const PEAK = new URL("../harness/peak.js", import.meta.url).href;

/** Reads a process's status as Linux gives it. Node's own `maxRSS` would start at that of the parent. */
const peakIn = (path: string): number =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(path, "utf8"))?.[1]) / 1024;

/** `megabytes` is all that the command holds. */
export const costOfCommand = async (launch: Launch): Promise<Cost> => {
  const file = join(newFolder(), "status");
  const watched = { ...launch, args: ["--import", PEAK, ...launch.args], env: { BENCH_STATUS: file } };
  const ms = await timed(() => runToEnd(watched));
  return { ms, megabytes: peakIn(file) };
};

/** `megabytes` is what the server holds beyond what it held before. */
export const costToServer = async ({ pid }: Child, work: () => Promise<unknown>): Promise<Cost> => {
  const peak = (): number => peakIn(`/proc/${pid}/status`);
  // This makes the kernel count the peak from now on.
  writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = peak();
  const ms = await timed(work);
  return { ms, megabytes: peak() - before };
};
