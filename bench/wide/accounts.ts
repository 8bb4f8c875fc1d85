/** What each further account costs a server that links the library. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startSimulator } from "@crumble/discord/testing/simulator";
import { Child, newFolder, removeFolder } from "../harness/child.ts";
import { NO_REQUEST_LIMIT } from "../harness/product.ts";
import { Questions } from "../harness/questions.ts";
import { figure, median, printTable, range } from "../harness/report.ts";
import { usageOf } from "../harness/usage.ts";
import type { Part } from "./measure.ts";

interface Host {
  readonly child: Child;
  /** Until every account has answered. */
  readonly startMs: number;
  /** Asks every account, and waits for the answers. */
  readonly ask: (more: string) => Promise<unknown>;
}

/** Runs host.js, with a simulated Discord for each account. */
export const onHost = async <A>(count: number, use: (host: Host) => Promise<A>): Promise<A> => {
  const questions = new Questions();
  const discords = await Promise.all(
    range(count).map(() => startSimulator({ onSent: ({ text }) => questions.hear(text) })),
  );
  const accounts = discords.map(({ token, ids, apiUrl }) => ({
    token,
    ownerId: ids.owner,
    settings: { "discord:apiUrl": apiUrl, "discord:requestsPerSecond": NO_REQUEST_LIMIT },
  }));
  const cwd = newFolder();
  const began = performance.now();
  const env = { BENCH_ACCOUNTS: JSON.stringify(accounts) };
  const child = new Child({ args: [join(import.meta.dirname, "host.js")], cwd, env });
  const ask = (more: string): Promise<unknown> => {
    const answers = discords.map(async (discord) => {
      await discord.connected();
      await questions.ask((text) => discord.say(text + more));
    });
    return child.expect("answer", Promise.all(answers));
  };
  try {
    await ask("");
    return await use({ child, startMs: performance.now() - began, ask });
  } finally {
    await child.stop();
    await Promise.all(discords.map((discord) => discord.stop()));
    removeFolder(cwd);
  }
};

export const accounts: Part = async ({ accounts: most, rounds }) => {
  const counts = [...new Set([1, Math.ceil(most / 10), Math.ceil(most / 2), most])];
  const runs: Array<{ count: number; startMs: number; megabytes: number }> = [];
  for (const count of range(rounds).flatMap(() => counts)) {
    await onHost(count, async ({ child, startMs }) => {
      await sleep(1000);
      runs.push({ count, startMs, megabytes: usageOf([child.pid]).megabytes });
    });
  }
  const cells = (count: number, measure: "startMs" | "megabytes"): Array<string> => {
    const of = (size: number): number =>
      median(runs.flatMap((run) => (run.count === size ? run[measure] : [])));
    return [figure(of(count)), figure(of(count) / of(1), "x"), figure((of(count) - of(1)) / (count - 1))];
  };
  printTable(
    "Accounts in one process",
    ["Accounts", "Memory, MB", "Ratio", "Each further", "Start to all answered, ms", "Ratio", "Each further"],
    counts.map((count) => [String(count), ...cells(count, "megabytes"), ...cells(count, "startMs")]),
    "Each has a Discord connection of its own, and all share one new database.",
  );
};
