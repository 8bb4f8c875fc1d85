/** How long a message waits while cleanup works through a backlog. */
import { DatabaseSync } from "node:sqlite";
import { databaseOf } from "../harness/product.ts";
import { BenchError, figure, median, percentile, printTable, range, verdict } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { both, type Pair, type Part, ratioRow } from "./measure.ts";
import { onEmptyAndFull, SEEDED_ABOVE } from "./seed.ts";

const MOST_MS = 20;
/** These are slow with or without a backlog, since their code is not yet compiled. */
const FIRST_MESSAGES = 5;

/** Cleanup begins with the start. One question follows another, so that every pause meets one. */
const askWhile = async (stage: Stage, goOn: (asked: number) => boolean): Promise<[number, Array<number>]> => {
  const startMs = await stage.start();
  for (const index of range(FIRST_MESSAGES)) await stage.latency(index);
  const latencies: Array<number> = [];
  while (goOn(latencies.length)) latencies.push(await stage.latency(latencies.length % 40));
  await stage.stop();
  return [startMs, latencies];
};

export const cleanup: Part = ({ backlog }) =>
  onEmptyAndFull({ receipts: backlog, turns: 0, expired: true }, async ([empty, full]) => {
    using database = new DatabaseSync(databaseOf(full), { readOnly: true, timeout: 5000 });
    const left = database.prepare("SELECT 1 FROM receipts WHERE id > ? AND id <= ? LIMIT 1");
    const deadline = performance.now() + 10 * 60_000;
    const [fullStart, during] = await askWhile(full, () => {
      if (performance.now() > deadline) throw full.child.failure("did not finish its cleanup in ten minutes");
      return left.get(SEEDED_ABOVE, SEEDED_ABOVE + backlog) !== undefined;
    });
    if (during.length === 0)
      throw new BenchError(
        `Cleanup was over before a message was timed, with a start of ${figure(fullStart)} ms. Raise --backlog.`,
      );
    const [emptyStart, without] = await askWhile(empty, (asked) => asked < during.length);

    const latencies: Pair<Array<number>> = [without, during];
    const delay = percentile(during, 100) - median(without);
    printTable(
      `Cleanup of ${figure(backlog)} receipts`,
      ["ms", "No backlog", "During cleanup", "Ratio"],
      [
        ratioRow("Start to first answer", [emptyStart, fullStart]),
        ...[50, 99, 100].map((rank) =>
          ratioRow(
            `Question to answer, ${rank === 100 ? "longest" : `p${rank}`}`,
            both(latencies, (all) => percentile(all, rank)),
          ),
        ),
      ],
      `The slowest of ${figure(during.length)} messages took ${figure(delay)} ms longer than the median with no backlog. Within ${MOST_MS} ms: ${verdict(delay <= MOST_MS)}. With no backlog, the slowest took ${figure(percentile(without, 100) - median(without))} ms longer than it, which is the noise of this machine.`,
    );
  });
