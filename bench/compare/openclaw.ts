/** OpenClaw's gateway with its own Discord plugin. All that would call home or run by itself is turned off. */
import { randomUUID } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Prepare } from "../harness/stage.ts";
import { installPackages, PEERS, runInstaller } from "./install.ts";

export const OPENCLAW_VERSION = "2026.9.6";
const HOME = join(PEERS, "openclaw");
const ENTRY = join(HOME, "node_modules/openclaw/openclaw.mjs");
/** A state folder with the plugin. Only one that OpenClaw has installed itself gets its durable queue. */
const TEMPLATE = join(HOME, "template");

const QUIET = {
  DO_NOT_TRACK: "1",
  OPENCLAW_DISABLE_BONJOUR: "1",
  OPENCLAW_EXEC_SHELL_SNAPSHOT: "0",
  OPENCLAW_NO_AUTO_UPDATE: "1",
  OPENCLAW_NO_RESPAWN: "1",
};

export const installOpenClaw = (): void => {
  installPackages("openclaw", { openclaw: OPENCLAW_VERSION });
  if (existsSync(join(TEMPLATE, "openclaw.json"))) return;
  const plugin = `npm:@openclaw/discord@${OPENCLAW_VERSION}`;
  runInstaller(HOME, [process.execPath, ENTRY, "plugins", "install", plugin, "--pin"], {
    ...QUIET,
    OPENCLAW_STATE_DIR: TEMPLATE,
  });
};

export const prepareOpenClaw: Prepare = async ({ folder, discord, model }) => {
  const { bot, owner, guild } = discord.ids;
  const state = join(folder, "state");
  const workspace = join(folder, "workspace");
  mkdirSync(workspace);
  cpSync(join(TEMPLATE, "state"), join(state, "state"), { recursive: true });

  // It reads its application's ID out of the token, and uses routes that the gateway has no need of.
  discord.token = discord.token.replace(/^[^.]+/, Buffer.from(bot).toString("base64url"));
  discord.fault = ({ method, path, body }) => {
    if (path.includes("/reactions/")) return { status: 204 };
    if (path === "/oauth2/applications/@me") return { status: 200, body: { id: bot, flags: 1 << 19 } };
    if (path === `/guilds/${guild}`) return { status: 200, body: { id: guild, name: "Simulated server" } };
    return method === "PUT" && path.endsWith("/commands") ? { status: 200, body } : undefined;
  };

  const models = [
    { id: "test", name: "test", input: ["text"], reasoning: false, contextWindow: 200_000, maxTokens: 4096 },
  ];
  const config = {
    ...JSON.parse(readFileSync(join(TEMPLATE, "openclaw.json"), "utf8")),
    agents: {
      defaults: {
        workspace,
        model: { primary: "bench/test" },
        heartbeat: { every: "0m" },
        skipBootstrap: true,
      },
    },
    channels: {
      discord: {
        enabled: true,
        token: discord.token,
        allowFrom: [owner],
        dmPolicy: "allowlist",
        groupPolicy: "allowlist",
        guilds: { [guild]: { users: [owner], requireMention: false } },
        joinIntro: false,
        voice: { enabled: false },
      },
    },
    discovery: { mdns: { mode: "off" } },
    gateway: { mode: "local", bind: "loopback", auth: { mode: "token", token: randomUUID() } },
    logging: { file: join(folder, "openclaw.log") },
    models: {
      providers: { bench: { api: "openai-completions", apiKey: "none", baseUrl: model.baseUrl, models } },
      catalogRefresh: { enabled: false },
    },
    telemetry: { enabled: false },
    update: { checkOnStart: false },
  };
  writeFileSync(join(state, "openclaw.json"), JSON.stringify(config));
  const env = {
    ...QUIET,
    HOME: folder,
    OPENCLAW_STATE_DIR: state,
    DISCORD_API_URL: `${discord.apiUrl}/v10`,
    NODE_COMPILE_CACHE: join(HOME, "compile-cache"),
  };
  return { launch: { args: [ENTRY, "gateway"], cwd: folder, env } };
};
