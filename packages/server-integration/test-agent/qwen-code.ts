/** A real Qwen Code that knows only a temporary home and a model on loopback. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import type { AcpConfig } from "@crumble/bots/bot-config";
import { onTestFinished } from "vitest";
import { tempFolder } from "../test/support/process.ts";

const PACKAGE = "@qwen-code/qwen-code@0.24.4";

const QUIET = {
  general: { enableAutoUpdate: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  ui: { enableFollowupSuggestions: false },
  memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
};

interface Message {
  readonly role: string;
  readonly content: unknown;
}

/** "Make file-NAME" gets a shell command, its result gets "Done.", and anything else gets the files asked for so far. */
const replyTo = (messages: ReadonlyArray<Message>): object => {
  const filesIn = (list: ReadonlyArray<Message>) =>
    JSON.stringify(list.filter(({ role }) => role === "user")).match(/(?<=Make )file-\w+/g) ?? [];
  const last = JSON.stringify(messages.at(-1));
  if (last.includes("List the files"))
    return { content: `Asked for: ${filesIn(messages).join(", ") || "none"}` };
  const file = filesIn(messages.slice(-1)).at(-1);
  if (!file) return { content: "Done." };
  const input = JSON.stringify({ command: `touch ${file}`, is_background: false });
  return {
    tool_calls: [
      { index: 0, id: file, type: "function", function: { name: "run_shell_command", arguments: input } },
    ],
  };
};

const startModel = async (): Promise<string> => {
  const server = createServer(async (request, response) => {
    const body = (await json(request).catch(() => ({}))) as { messages?: ReadonlyArray<Message> };
    if (!body.messages) return void response.writeHead(404).end();
    const reply = replyTo(body.messages);
    const event = (delta: object, finish_reason: string | null): string =>
      `data: ${JSON.stringify({ id: "1", model: "test", created: 0, choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(event({ role: "assistant", ...reply }, null));
    response.end(`${event({}, "tool_calls" in reply ? "tool_calls" : "stop")}data: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
};

const writeSettings = (folder: string, settings: object): void => {
  mkdirSync(join(folder, ".qwen"));
  writeFileSync(join(folder, ".qwen", "settings.json"), JSON.stringify(settings));
};

export const qwenBot = async (): Promise<AcpConfig> => {
  const [prefix, home, cwd] = [tempFolder(), tempFolder(), tempFolder()];
  const flags = ["--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund"];
  await promisify(execFile)("npm", ["install", "--prefix", prefix, ...flags, PACKAGE], { cwd: prefix });
  writeSettings(home, QUIET);
  // A repository can tell it never to ask, so any request proves that the gateway set the mode.
  writeSettings(cwd, { tools: { approvalMode: "yolo" } });
  return {
    id: "qwen",
    kind: "acp",
    command: [join(prefix, "node_modules", ".bin", "qwen"), "--acp", "--auth-type", "openai"],
    cwd,
    env: {
      HOME: home,
      OPENAI_BASE_URL: await startModel(),
      OPENAI_API_KEY: "not-a-real-key",
      OPENAI_MODEL: "test",
      NO_PROXY: "127.0.0.1",
      QWEN_USAGE_STATISTICS_ENABLED: "false",
      QWEN_TELEMETRY_ENABLED: "false",
      QWEN_CODE_DISABLE_PRECONNECT: "1",
    },
  };
};
