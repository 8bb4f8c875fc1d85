/** Many accounts on two runners and one PostgreSQL. */
import { setTimeout as sleep } from "node:timers/promises";
import { isIsolated, isolate } from "../harness/isolation.ts";
import { choose, readOptions } from "../harness/options.ts";
import { postgresPrograms } from "../harness/postgres.ts";
import { figure, printSetting, printTable, progress, type Row } from "../harness/report.ts";
import { Fleet, SIDES } from "./fleet.ts";
import { idleRows, MEMORY_HEAD, memoryOf, memoryRows } from "./footprint.ts";
import { heavyLoad, lightLoad } from "./load.ts";
import { type Settings, SIZES } from "./sizes.ts";
import { TAKEOVER_HEAD, takeoverRows } from "./takeover.ts";

const onFleet = async <A>(
  accounts: number,
  sizes: Settings,
  use: (fleet: Fleet) => Promise<A>,
): Promise<A> => {
  const fleet = await Fleet.open(accounts, sizes.starts);
  try {
    await Promise.all(SIDES.map((side) => fleet.start(side)));
    // The runners find each other first, or accounts would start on one and then move.
    await sleep(sizes.rest * 1000);
    return await use(fleet);
  } finally {
    await fleet.close();
  }
};

const untilAllAnswer = async (fleet: Fleet, label: string, begin: () => unknown): Promise<Row> => {
  progress(label);
  const began = performance.now();
  const [answeredAt] = await Promise.all([fleet.allAnswer(), begin()]);
  return [`${label}, until all have answered`, figure(answeredAt - began, " ms")];
};

const cost = (sizes: Settings): Promise<void> =>
  onFleet(sizes.accounts, sizes, async (fleet) => {
    const empty = await memoryOf(fleet);
    const rows = await idleRows(fleet, "with no accounts", sizes.quiet);
    rows.push(await untilAllAnswer(fleet, "Saving the accounts", () => fleet.saveAccounts()));
    await fleet.settle(sizes.rest);
    progress("Idle");
    rows.push(...(await idleRows(fleet, "with all", sizes.quiet)));
    const idle = await memoryOf(fleet);
    progress("Light load");
    rows.push(...(await lightLoad(fleet, sizes)));
    progress("Heavy load");
    rows.push(...(await heavyLoad(fleet, sizes)));
    const loaded = await memoryOf(fleet);

    await Promise.all(SIDES.map((side) => fleet.stop(side)));
    await Promise.all(fleet.discords.map((discord) => discord.waitFor(() => discord.live() === 0)));
    rows.push(
      await untilAllAnswer(fleet, "Starting both runners", () =>
        Promise.all(SIDES.map((side) => fleet.start(side))),
      ),
    );

    printTable(
      `Memory of ${figure(sizes.accounts)} accounts on two runners`,
      MEMORY_HEAD,
      [
        ...memoryRows("idle", empty, idle, sizes.accounts),
        ...memoryRows("after the heavy load", empty, loaded, sizes.accounts),
      ],
      "The runners' figures are of both together. Each account has a Discord connection of its own.",
    );
    printTable(
      "Time, CPU and storage",
      ["Measure", "Result"],
      rows,
      "In the heavy load, every owner asks again as soon as they are answered. The simulators share the machine's cores.",
    );
  });

const takeover = async (sizes: Settings): Promise<void> => {
  const rows: Array<Row> = [];
  for (const accounts of new Set([sizes.few, sizes.accounts])) {
    await onFleet(accounts, sizes, async (fleet) => {
      fleet.saveAccounts();
      await fleet.settle(sizes.rest);
      rows.push(...(await takeoverRows(fleet, sizes)));
    });
  }
  printTable(
    "From the end of a runner until its accounts answer again",
    TAKEOVER_HEAD,
    rows,
    `Rounds: ${sizes.rounds}. Each row is of the round whose last answer took longest.`,
  );
};

const PARTS = { cost, takeover };

const USAGE = `npm run bench -- cluster [${Object.keys(PARTS).join("] [")}] [FLAGS]`;

export const cluster = async (args: Array<string>): Promise<void> => {
  const { sizes, words } = readOptions(args, USAGE, SIZES);
  const chosen = choose(words, PARTS);
  const { version } = postgresPrograms();
  await isolate();
  for (const name of chosen) await PARTS[name](sizes);
  printSetting([
    ["PostgreSQL", `${version} with its default settings, by TCP on the same machine`],
    ["Runners", `Two, which each start ${sizes.starts} accounts a second, with a bot that answers at once`],
    [
      "Sizes",
      `${sizes.samples} in the light load, ${sizes.messages} in the heavy one, ${sizes.quiet} s idle`,
    ],
    ["Network", isIsolated() ? "Loopback only" : "Not isolated"],
  ]);
};
