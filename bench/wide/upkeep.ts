/** The long jobs on a full store: upgrading, searching, checking, copying and erasing. */
import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { RETENTION } from "@crumble/gateway/limits";
import { newFolder, removeFolder, runToEnd, timed } from "../harness/child.ts";
import { BOT_ID, command, databaseOf, product } from "../harness/product.ts";
import { BenchError, figure, median, percentile, printTable, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { type Api, apiOf } from "./api-client.ts";
import { costOfCommand } from "./cost.ts";
import type { Part } from "./measure.ts";
import { copyRows, seed, SEEDED_ABOVE } from "./seed.ts";

const FORMAT_1 = join(import.meta.dirname, "../../test/formats/1/data");
const DAY = 86_400_000;

const megabytesOf = (path: string): string => figure(statSync(path).size / 2 ** 20);

export const upgrade: Part = async ({ receipts, turns }) => {
  const place = { folder: newFolder() };
  cpSync(FORMAT_1, join(place.folder, "data"), { recursive: true });
  {
    using database = new DatabaseSync(databaseOf(place));
    const id = `${SEEDED_ABOVE} + n`;
    database.exec("PRAGMA cache_size = -500000; BEGIN");
    copyRows(database, "receipts", receipts, { id, message_id: "CAST(1400000000000000000 + n AS TEXT)" });
    copyRows(database, "sent_parts", receipts, {
      receipt_id: id,
      message_id: "CAST(1500000000000000000 + n AS TEXT)",
    });
    copyRows(database, "turns", turns, { id, request_id: "request_id || n" });
    database.exec("COMMIT");
  }
  const rows: Array<Row> = [];
  for (const label of ["The first command, which upgrades", "The next"]) {
    const before = megabytesOf(databaseOf(place));
    const { ms, megabytes } = await costOfCommand(command(place, "token", "list"));
    rows.push([label, figure(ms), figure(megabytes), before]);
  }
  removeFolder(place.folder);
  printTable(
    `Upgrading ${figure(receipts)} receipts and ${figure(turns)} transcript entries from 0.1.0`,
    ["`token list`", "ms", "Peak memory, MB", "File before it, MB"],
    rows,
  );
};

/** Asks one question after another while `work` runs, so that every pause meets one. */
const whileAsking = async (stage: Stage, label: string, work: () => Promise<unknown>): Promise<Row> => {
  const latencies: Array<number> = [];
  const ended = new AbortController();
  const asking = async (): Promise<void> => {
    while (!ended.signal.aborted) latencies.push(await stage.latency(latencies.length % 40));
  };
  const [ms] = await Promise.all([timed(work).finally(() => ended.abort()), asking()]);
  return [label, figure(ms), figure(median(latencies)), figure(percentile(latencies, 100))];
};

/** Goes through the whole transcript, which has no such words. */
const searchAll = async (api: Api, words: string): Promise<void> => {
  for (let rest = ""; ;) {
    const found = JSON.parse(
      await api("GET", `/api/bots/${BOT_ID}/search?words=${encodeURIComponent(words)}${rest}`),
    );
    if (found.hits.length > 0) throw new BenchError(`The search found "${words}".`);
    if (found.before === null) return;
    rest = `&before=${found.before}`;
  }
};

export const upkeep: Part = ({ receipts, turns }) =>
  onStage(product, async (stage) => {
    await seed(stage, { receipts, turns });
    const size = megabytesOf(databaseOf(stage));
    const run = (...args: Array<string>): Promise<string> => runToEnd(command(stage, ...args));
    const rows: Array<Row> = [["`doctor`, with no server", figure(await timed(() => run("doctor"))), "", ""]];
    await stage.start();
    const api = await apiOf(stage);
    const add = async (label: string, work: () => Promise<unknown>): Promise<void> =>
      void rows.push(await whileAsking(stage, label, work));

    // The seeded turns are spread evenly over this many days.
    const days = RETENTION / 2 / DAY;
    const keepDays = async (): Promise<void> => {
      const { text } = JSON.parse(await api("GET", "/api/config"));
      await api("PUT", "/api/config", { text: `${text}\nkeepDays: ${days - 2}\n` });
      await stage.child.printed(/Turns erased because of keepDays/);
    };
    const oneDayIn = new Date(Date.now() - (days - 1) * DAY).toISOString();
    await add("Nothing", () => sleep(1000));
    await add("Searching it all for `quick foxes`", () => searchAll(api, "quick foxes"));
    await add("Searching it all for `привет`", () => searchAll(api, "привет"));
    await add("`doctor`", () => run("doctor"));
    await add("`backup`", () => run("backup", "copy"));
    await add("`forget`, of the oldest day", () => run("forget", "--before", oneDayIn));
    await add("`keepDays`, of the next day", keepDays);
    await add("`forget --all`", () => run("forget", "--all"));
    printTable(
      `Long jobs on ${figure(receipts)} receipts and ${figure(turns)} transcript entries (${size} MB)`,
      ["ms", "The job", "An answer meanwhile, median", "Longest"],
      rows,
      `Each is run once. The transcript covers ${days} days.`,
    );
  });
