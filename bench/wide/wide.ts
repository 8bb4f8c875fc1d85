/** Every feature on small and large inputs. Each result is a ratio within one run. */
import { isolate } from "../harness/isolation.ts";
import { choose, readOptions } from "../harness/options.ts";
import { BenchError, printError, printSetting, progress } from "../harness/report.ts";
import { accounts } from "./accounts.ts";
import { agentSessions } from "./agent-sessions.ts";
import { agentTurns } from "./agent-turns.ts";
import { cleanup } from "./cleanup.ts";
import { commands } from "./commands.ts";
import { files } from "./files.ts";
import { api, discord, library, slack, telegram, terminal } from "./interfaces.ts";
import { messages, reconnects } from "./memory.ts";
import { SIZES } from "./measure.ts";
import { page } from "./page.ts";
import { plans } from "./plans.ts";
import { queues } from "./queues.ts";
import { repositories } from "./repositories.ts";
import { catchUp, routing, slackFormatting, splitting, tables, telegramFormatting } from "./scaling.ts";
import { store } from "./store.ts";
import { upgrade, upkeep } from "./upkeep.ts";

const PARTS = {
  store,
  cleanup,
  plans,
  upgrade,
  upkeep,
  queues,
  files,
  splitting,
  tables,
  "telegram-formatting": telegramFormatting,
  "slack-formatting": slackFormatting,
  routing,
  "catch-up": catchUp,
  messages,
  reconnects,
  accounts,
  "agent-turns": agentTurns,
  "agent-sessions": agentSessions,
  repositories,
  discord,
  telegram,
  slack,
  terminal,
  api,
  commands,
  library,
  page,
};

const USAGE = `npm run bench -- wide [PARTS] [FLAGS]

Parts (default: all): ${Object.keys(PARTS).join(" ")}`;

export const wide = async (args: Array<string>): Promise<void> => {
  const { sizes, words } = readOptions(args, USAGE, SIZES);
  const chosen = choose(words, PARTS);
  await isolate();
  const failed: Array<string> = [];
  for (const name of chosen) {
    progress(name);
    await PARTS[name](sizes).catch((error) => {
      printError(error);
      failed.push(name);
    });
  }
  printSetting([["Platforms", "Simulated, with their rate limits off and an instant model"]]);
  if (failed.length > 0) throw new BenchError(`These parts failed: ${failed.join(", ")}.`);
};
