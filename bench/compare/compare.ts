/** The gateway beside its peers. */
import { canIsolate, isIsolated, isolate } from "../harness/isolation.ts";
import { choose, readOptions } from "../harness/options.ts";
import { product } from "../harness/product.ts";
import { BenchError, figure, median, printSetting, printTable, progress, range } from "../harness/report.ts";
import { onStage } from "../harness/stage.ts";
import { contenders, type Name } from "./contenders.ts";
import { type Figures, type Measure, MEASURES, scenarios, SIZES, sizesFor } from "./scenarios.ts";
import { targetRows } from "./targets.ts";

const USAGE = `npm run bench -- [${Object.keys(scenarios).join("] [")}] [FLAGS]
npm run bench -- wide --help
npm run bench -- cluster --help

Compares the gateway with its peers, which are installed on first use. BENCH_PEERS names their folder.`;

const FLAGS = {
  "only NAMES": `Some of ${Object.keys(contenders).join(",")}`,
  "skip NAMES": "All but these",
  "allow-network": "Runs OpenClaw even where it cannot be kept to loopback",
};

/** A median would hide a round that lost messages. */
const WORST_OF: ReadonlyArray<Measure> = ["burstLost", "serialLost", "limitedLost", "refusals", "statements"];

const listed = (value: unknown): Array<string> => (typeof value === "string" ? value.split(",") : []);

export const compare = async (args: Array<string>): Promise<void> => {
  const { sizes, words, given } = readOptions(args, USAGE, SIZES, FLAGS);
  const chosen = choose(words, scenarios);
  const skipped = given.skip ? choose(listed(given.skip), contenders) : [];
  const names = choose(listed(given.only), contenders).filter((name) => !skipped.includes(name));
  if (names.includes("openclaw") && !given["allow-network"] && !canIsolate()) {
    throw new BenchError(
      "OpenClaw may reach for the internet, and `unshare` and `ip` cannot make a loopback-only network here. Pass --skip openclaw, or --allow-network.",
    );
  }
  for (const name of names) contenders[name].install?.();
  await isolate();

  // Or whoever goes first would meet simulators that are not yet compiled.
  await onStage(product, (stage) => stage.start().then(() => stage.burst(2 * sizes.burst)));

  const runs: Array<{ name: Name; figures: Figures }> = [];
  for (const round of range(sizes.rounds)) {
    const first = round % names.length;
    for (const scenario of chosen) {
      for (const name of [...names.slice(first), ...names.slice(0, first)]) {
        const figures = await scenarios[scenario](name, sizesFor(name, sizes));
        runs.push({ name, figures });
        const shown = Object.entries(figures).map(([measure, value]) => `${measure} ${figure(value)}`);
        progress(`round ${round + 1}, ${scenario}, ${name}: ${shown.join("; ")}`);
      }
    }
  }

  const result = (name: Name, measure: Measure): number => {
    const values = runs.flatMap((run) => (run.name === name ? (run.figures[measure] ?? []) : []));
    return values.length > 0 && WORST_OF.includes(measure) ? Math.max(...values) : median(values);
  };
  const measures = (Object.keys(MEASURES) as Array<Measure>).filter((measure) =>
    runs.some(({ figures }) => measure in figures),
  );
  printTable(
    "Against a simulated Discord and, unless stated, an instant model",
    ["Measure", ...names.map((name) => contenders[name].label)],
    measures.map((measure) => [MEASURES[measure], ...names.map((name) => figure(result(name, measure)))]),
    `Rounds: ${sizes.rounds}. Losses, 429s and statements are of the worst round, and the rest are medians. A database server's memory, CPU and wake-ups count. Where the simulators' busy time nears 100%, the burst measures them.`,
  );
  printTable("Targets", ["Measure", "Target", "Result", "Met"], targetRows(result));
  printSetting([
    ...names.flatMap((name) => {
      const { label, version } = contenders[name];
      return version ? [[label, version()]] : [];
    }),
    ...names
      .filter((name) => name === names[0] || name === "openclaw")
      .map((name) => {
        const { burst, serial, limited, quiet } = sizesFor(name, sizes);
        return [
          name === "openclaw" ? "OpenClaw's sizes" : "Sizes",
          `${burst} in the burst, ${serial} one at a time, ${limited} with limits on, ${quiet} s idle`,
        ];
      }),
    ...(chosen.includes("limits") && names.includes("gateway")
      ? [
          [
            "Link",
            `Each way varies by up to ${sizes.jitter}%, and a new connection costs two round trips. The model streams in ${sizes["stream-channels"]} channels`,
          ],
        ]
      : []),
    ["Network", isIsolated() ? "Loopback only" : "Not isolated"],
  ]);
};
