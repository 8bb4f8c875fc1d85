/** Each command beside a running server, on a small installation and a large one. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runToEnd, timed } from "../harness/child.ts";
import { BOT_ID, command } from "../harness/product.ts";
import { figure, printTable, range } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { both, filled, type Part, PROSE, sampledRow } from "./measure.ts";
import { onEmptyAndFull } from "./seed.ts";

const BOTS = 100;
const ALIASES = 1000;

interface Case {
  /** `RUN` stands for a word that differs from one run to the next. */
  readonly line: string;
  readonly input?: (isLarge: boolean) => string;
}

const CASES: ReadonlyArray<Case> = [
  { line: "--help" },
  { line: "config apply config.json" },
  { line: "config export" },
  { line: `secret set bots.${BOT_ID}:apiKey`, input: (isLarge) => filled("k", isLarge ? 8000 : 80) },
  { line: `secret unset bots.${BOT_ID}:apiKey` },
  { line: "token create RUN" },
  { line: "token list" },
  { line: "token revoke RUN" },
  { line: "open" },
  { line: "status" },
  { line: "doctor" },
  { line: "transcript" },
  { line: `transcript ${BOT_ID} --limit 10000` },
  { line: "send discord", input: (isLarge) => filled(PROSE, isLarge ? 1_000_000 : 100) },
  { line: "retry" },
  { line: "pair discord" },
  { line: "backup RUN" },
];

const enlargeConfig = ({ folder }: Stage): void => {
  const file = join(folder, "config.json");
  const config = JSON.parse(readFileSync(file, "utf8"));
  config.bots.push(...range(BOTS - 1).map((index) => ({ ...config.bots[0], id: `bot-${index}` })));
  config.adapters.discord.defaultBotId = BOT_ID;
  config.adapters.discord.aliases = Object.fromEntries(range(ALIASES).map((index) => [`a${index}`, BOT_ID]));
  writeFileSync(file, JSON.stringify(config));
};

export const commands: Part = ({ receipts, turns, rounds }) =>
  onEmptyAndFull({ receipts, turns }, async (stages) => {
    enlargeConfig(stages[1]);
    for (const stage of stages) await stage.start();
    const rows = [];
    for (const { line, input } of CASES) {
      const samples = both(stages, (stage) => {
        const text = input?.(stage === stages[1]);
        let runs = 0;
        return () =>
          timed(() => runToEnd(command(stage, ...line.replace("RUN", `run-${runs++}`).split(" ")), text));
      });
      rows.push(await sampledRow(`\`${line.replace(" RUN", "")}\``, rounds, samples));
    }
    printTable(
      "Commands",
      ["Median, ms", "Small", "Large", "Ratio"],
      rows,
      `The large installation has ${BOTS} bots, ${figure(ALIASES)} aliases, ${figure(receipts)} receipts and ${figure(turns)} transcript entries, and \`send\` gets a million characters.`,
    );
  });
