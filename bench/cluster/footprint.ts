/** What accounts cost while nobody writes to them. */
import { setTimeout as sleep } from "node:timers/promises";
import { figure, type Row, sum, verdict } from "../harness/report.ts";
import { type Fleet, SIDES } from "./fleet.ts";

const AIM_MB = 1;

/** In megabytes. The first two are of both runners together. */
export interface Memory {
  readonly resident: number;
  readonly live: number;
  readonly postgres: number;
}

export const memoryOf = async (fleet: Fleet): Promise<Memory> => {
  // Reading the live heap collects garbage, so it comes second.
  const { runners, postgres } = fleet.usage();
  const live = await Promise.all(SIDES.map((side) => fleet.runner(side).probe("liveMegabytes")));
  return {
    resident: sum(runners.map(({ megabytes }) => megabytes)),
    live: sum(live),
    postgres: postgres.megabytes,
  };
};

export const MEMORY_HEAD = ["Memory, MB", "No accounts", "All accounts", "For each", `Below ${AIM_MB} MB`];

export const memoryRows = (when: string, empty: Memory, full: Memory, accounts: number): Array<Row> => {
  const row = (label: string, kind: keyof Memory): Row => {
    const each = (full[kind] - empty[kind]) / accounts;
    const met = kind === "postgres" ? "" : verdict(each < AIM_MB);
    return [`${label}, ${when}`, figure(empty[kind]), figure(full[kind]), figure(each), met];
  };
  return [
    row("Runners' resident", "resident"),
    row("Runners' live heap", "live"),
    row("PostgreSQL", "postgres"),
  ];
};

export interface Cpu {
  readonly runnersMs: number;
  readonly postgresMs: number;
}

export const cpuDuring = async (fleet: Fleet, work: () => Promise<unknown>): Promise<Cpu> => {
  const used = (): Cpu => {
    const { runners, postgres } = fleet.usage();
    return { runnersMs: sum(runners.map(({ cpuMs }) => cpuMs)), postgresMs: postgres.cpuMs };
  };
  const before = used();
  await work();
  const after = used();
  return { runnersMs: after.runnersMs - before.runnersMs, postgresMs: after.postgresMs - before.postgresMs };
};

export const idleRows = async (fleet: Fleet, when: string, seconds: number): Promise<Array<Row>> => {
  const { runnersMs, postgresMs } = await cpuDuring(fleet, () => sleep(seconds * 1000));
  const share = (ms: number): string => figure(ms / seconds / 10, "% of a core");
  return [
    [`Idle CPU of the runners, ${when}`, share(runnersMs)],
    [`Idle CPU of PostgreSQL, ${when}`, share(postgresMs)],
  ];
};
