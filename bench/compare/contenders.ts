/** Who is compared. */
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Launch } from "../harness/child.ts";
import { NO_REQUEST_LIMIT, product } from "../harness/product.ts";
import { answerTo } from "../harness/questions.ts";
import type { Prepare, Surroundings } from "../harness/stage.ts";
import { installPackages, PEERS } from "./install.ts";
import { installOpenClaw, OPENCLAW_VERSION, prepareOpenClaw } from "./openclaw.ts";
import { installPostgres, postgresVersion, startPostgres } from "./postgres.ts";

export type Name = "gateway" | "floor" | "chat-sdk" | "openclaw";

interface Contender {
  readonly label: string;
  readonly prepare: Prepare;
  readonly install?: () => void;
  readonly version?: () => string;
}

const DISCORD_JS = "14.28.1";
const CHAT_SDK = "4.41.0";

/** Runs a script of `bots/` on the packages of the peer with the same name. */
const script = (name: Name, { folder, discord, model }: Surroundings, more: object): Launch => {
  cpSync(join(import.meta.dirname, "bots"), folder, { recursive: true });
  symlinkSync(join(PEERS, name, "node_modules"), join(folder, "node_modules"));
  // These bots do not ask for a stream.
  model.reply = (call) => ({ status: 200, body: { choices: [{ message: { content: answerTo(call) } }] } });
  const { apiUrl, token, ids } = discord;
  const settings = { apiUrl, token, botId: ids.bot, ownerId: ids.owner, modelUrl: model.baseUrl, ...more };
  return { args: [`${name}.mjs`], cwd: folder, env: { BENCH_BOT: JSON.stringify(settings) } };
};

export const contenders: Readonly<Record<Name, Contender>> = {
  gateway: { label: "crumble-gateway", prepare: product },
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
      installPostgres();
    },
    version: () => `${CHAT_SDK}, concurrent, with its state in PostgreSQL ${postgresVersion()}`,
    prepare: async (surroundings) => {
      const { server, url } = await startPostgres(surroundings.folder);
      return { launch: script("chat-sdk", surroundings, { postgresUrl: url }), database: server };
    },
  },
  openclaw: {
    label: "OpenClaw",
    install: installOpenClaw,
    version: () => `${OPENCLAW_VERSION}. It runs a whole agent turn for each message`,
    prepare: prepareOpenClaw,
  },
};
