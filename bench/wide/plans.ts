/** The query plans of the statements that really run, on a full store. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { runToEnd } from "../harness/child.ts";
import { command, databaseOf, product } from "../harness/product.ts";
import { BenchError, figure, printTable } from "../harness/report.ts";
import { CHANNELS, onStage, type Stage } from "../harness/stage.ts";
import { apiOf, askByApi, READS } from "./api-client.ts";
import type { Part } from "./measure.ts";
import { BUSY_CHANNEL, seed } from "./seed.ts";

/** The tables that grow with use. */
const GROWING = /\b(receipts|sent_parts|files|turns)\b/;
const SLOW_MS = 20;

/** Gives the longest run of each statement. */
const exercise = async (stage: Stage): Promise<Map<string, number>> => {
  const { discord } = stage;
  const log = join(stage.folder, "statements.jsonl");
  const watched = { probed: true, env: { BENCH_STATEMENTS: log } };
  const missed = stage.ask(BUSY_CHANNEL, "", false);
  await stage.start(watched);
  await stage.child.expect("catch up", missed);
  await stage.burst(CHANNELS);
  const { id: replyTo, channelId } = discord.sent.at(-1) ?? {};
  await stage.child.expect(
    "answer",
    stage.questions.ask((text) => discord.say(text, { channelId, replyTo })),
  );
  for (const text of ["/stop", "/new", "/help"]) discord.say(text, { channelId: discord.ids.channels[0] });
  await stage.latency(0);

  const api = await apiOf(stage);
  for (const path of READS) await api("GET", path);
  await askByApi(api, "Hello");
  for (const args of [
    ["status"],
    ["transcript"],
    ["doctor"],
    ["retry"],
    ["send", "discord"],
    ["ask", "discord"],
    ["pair", "discord"],
  ])
    await runToEnd({ ...command(stage, ...args), ...watched }, "Hello");
  await stage.stop();

  const runs = readFileSync(log, "utf8")
    .trim()
    .split("\n")
    .flatMap((line): Array<[string, number]> => JSON.parse(line));
  return new Map(runs.toSorted((a, b) => a[1] - b[1]));
};

export const plans: Part = ({ receipts, turns }) =>
  onStage(product, async (stage) => {
    await seed(stage, { receipts, turns });
    const statements = [...(await exercise(stage))].filter(([sql]) => GROWING.test(sql));
    if (statements.length === 0) throw new BenchError("The probe saw no statement.");

    using database = new DatabaseSync(databaseOf(stage), { readOnly: true });
    const partial = database
      .prepare("SELECT name FROM sqlite_master WHERE type = 'index' AND sql LIKE '%WHERE%'")
      .all()
      .map(({ name }) => ` INDEX ${name} `);
    /** Every row has the account and the adapter, so a search by those alone narrows nothing. */
    const isBroad = (step: string): boolean =>
      /^SCAN (?!CONSTANT|\(|json_each)|\(account_id=\?( AND adapter_id=\?)?\)$|AUTOMATIC/.test(step) &&
      !partial.some((index) => `${step} `.includes(index));

    const rows = statements.toReversed().flatMap(([sql, ms]) => {
      const steps = database
        .prepare(`EXPLAIN QUERY PLAN ${sql}`)
        .all()
        .map(({ detail }) => String(detail));
      if (!steps.some(isBroad) && ms < SLOW_MS) return [];
      const text = sql.replace(/\s+/g, " ").replace(/^(.{40}).{20,}(.{200})$/, "$1 … $2");
      return [[`\`${text}\``, steps.join("; "), figure(ms)]];
    });
    printTable(
      `Query plans, with ${figure(receipts)} receipts and ${figure(turns)} transcript entries`,
      ["Statement", "Plan", "Longest run, ms"],
      rows,
      `Of ${statements.length} statements on the tables that grow, ${rows.length} may read a whole table or took ${SLOW_MS} ms. A \`LIMIT\` can end such a read early, which its time shows.`,
    );
  });
