/** How long accounts go unanswered when their runner ends. */
import { setTimeout as sleep } from "node:timers/promises";
import { figure, percentile, progress, range, type Row, verdict } from "../harness/report.ts";
import type { Fleet, Side } from "./fleet.ts";
import type { Settings } from "./sizes.ts";

const ENDINGS = [
  { label: "Clean stop", signal: "SIGTERM", targetMs: 2000 },
  { label: "Kill", signal: "SIGKILL", targetMs: 10_000 },
] as const;

/**
 * Gives the milliseconds from the signal to an answer, for each account that the runner had, earliest first.
 * An account is asked once it has lost its session, since until then the runner that is ending could answer.
 */
const takeOver = async (fleet: Fleet, side: Side, signal: NodeJS.Signals): Promise<Array<number>> => {
  const answers: Array<Promise<number>> = [];
  let isOver = false;
  for (const discord of fleet.discords) {
    void discord
      .waitFor(() => isOver || discord.live() === 0)
      .then(() => isOver || answers.push(fleet.ask(discord)));
  }
  const began = performance.now();
  await fleet.stop(side, signal);
  // The simulators may learn of a closed socket later than this process learns of the exit.
  let asked;
  do {
    asked = answers.length;
    await fleet.expect("take over", Promise.all([...answers, sleep(200)]));
  } while (answers.length > asked);
  isOver = true;
  return (await Promise.all(answers)).map((at) => at - began).toSorted((a, b) => a - b);
};

export const TAKEOVER_HEAD = [
  "Ending",
  "Accounts",
  "Moved",
  "First, ms",
  "Median, ms",
  "Last, ms",
  "Target, ms",
  "Met",
];

export const takeoverRows = async (fleet: Fleet, { rounds, rest }: Settings): Promise<Array<Row>> => {
  const rows: Array<Row> = [];
  for (const { label, signal, targetMs } of ENDINGS) {
    const trials: Array<Array<number>> = [];
    for (const round of range(rounds)) {
      const side = round % 2 === 0 ? 0 : 1;
      const times = await takeOver(fleet, side, signal);
      progress(
        `${label}, round ${round + 1}: ${times.length} moved, the last in ${figure(percentile(times, 100), " ms")}`,
      );
      if (times.length > 0) trials.push(times);
      await fleet.start(side);
      await fleet.settle(rest);
    }
    const [worst = []] = trials.toSorted((a, b) => Math.max(...b) - Math.max(...a));
    const last = percentile(worst, 100);
    const figures = [
      fleet.discords.length,
      worst.length,
      worst[0] ?? NaN,
      percentile(worst, 50),
      last,
      targetMs,
    ];
    rows.push([
      label,
      ...figures.map((value) => figure(value)),
      worst.length > 0 ? verdict(last <= targetMs) : "not measured",
    ]);
  }
  return rows;
};
