/** Who is compared. */
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Responder } from "@crumble/bots/testing/model-server";
import { type Launch, runToEnd } from "../harness/child.ts";
import { freePort, postgresPrograms, PostgresServer } from "../harness/postgres.ts";
import { NO_REQUEST_LIMIT, product } from "../harness/product.ts";
import { answerTo } from "../harness/questions.ts";
import { accountsLine, runner } from "../harness/runner.ts";
import type { Prepare, Surroundings } from "../harness/stage.ts";
import { installPackages, PEERS } from "./install.ts";
import { installOpenClaw, OPENCLAW_VERSION, prepareOpenClaw } from "./openclaw.ts";

export type Name = "gateway" | "postgres" | "floor" | "chat-sdk" | "openclaw";

interface Contender {
  readonly label: string;
  readonly prepare: Prepare;
  readonly install?: () => void;
  readonly version?: () => string;
}

const DISCORD_JS = "14.28.1";
const CHAT_SDK = "4.41.0";

/** For the bots that do not ask for a stream. */
const wholeAnswer: Responder = (call) => ({
  status: 200,
  body: { choices: [{ message: { content: answerTo(call) } }] },
});

/** Runs a script of `bots/` on the packages of the peer with the same name. */
const script = (name: Name, { folder, discord, model }: Surroundings, more: object): Launch => {
  cpSync(join(import.meta.dirname, "bots"), folder, { recursive: true });
  symlinkSync(join(PEERS, name, "node_modules"), join(folder, "node_modules"));
  model.reply = wholeAnswer;
  const { apiUrl, token, ids } = discord;
  const settings = { apiUrl, token, botId: ids.bot, ownerId: ids.owner, modelUrl: model.baseUrl, ...more };
  return { args: [`${name}.mjs`], cwd: folder, env: { BENCH_BOT: JSON.stringify(settings) } };
};

export const contenders: Readonly<Record<Name, Contender>> = {
  gateway: { label: "crumble-gateway", prepare: product },
  postgres: {
    label: "crumble-gateway on PostgreSQL",
    install: postgresPrograms,
    version: () =>
      `One account on one runner, with PostgreSQL ${postgresPrograms().version}. Its bot asks the model through node:http, and keeps no transcript`,
    prepare: async ({ discord, model }) => {
      model.reply = wholeAnswer;
      const database = await PostgresServer.start();
      const port = await freePort();
      const launch = runner({ url: database.socketUrl, port, token: discord.token, modelUrl: model.baseUrl });
      await runToEnd(launch, accountsLine([discord]));
      return { launch, database };
    },
  },
  floor: {
    label: "Floor",
    install: () => installPackages("floor", { "discord.js": DISCORD_JS }),
    version: () => `A bare discord.js ${DISCORD_JS} bot that stores nothing`,
    prepare: async (surroundings) => {
      const requestsPerSecond = surroundings.discord.rateLimits ? 50 : NO_REQUEST_LIMIT;
      return { launch: script("floor", surroundings, { requestsPerSecond }) };
    },
  },
  "chat-sdk": {
    label: "Chat SDK",
    install: () => {
      const packages = ["chat", "@chat-adapter/discord", "@chat-adapter/state-pg"];
      installPackages("chat-sdk", Object.fromEntries(packages.map((name) => [name, CHAT_SDK])));
      postgresPrograms();
    },
    version: () => `${CHAT_SDK}, concurrent, with its state in PostgreSQL ${postgresPrograms().version}`,
    prepare: async (surroundings) => {
      const database = await PostgresServer.start();
      return { launch: script("chat-sdk", surroundings, { postgresUrl: database.socketUrl }), database };
    },
  },
  openclaw: {
    label: "OpenClaw",
    install: installOpenClaw,
    version: () => `${OPENCLAW_VERSION}. It runs a whole agent turn for each message`,
    prepare: prepareOpenClaw,
  },
};
