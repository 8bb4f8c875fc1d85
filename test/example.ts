/** Child processes that end with the test, and the embedding example as one. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startSimulator } from "@crumble/discord/testing/simulator";
import { expect, onTestFinished } from "vitest";

export const tempFolder = () => {
  const folder = mkdtempSync(join(tmpdir(), "crumble-package-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
};

export const simulatedDiscord = async () => {
  const discord = await startSimulator();
  onTestFinished(discord.stop);
  return discord;
};

/** `whileRunning` rejects, with what the process said, if it ends before the promise settles. */
export const startServer = (command, args, options) => {
  const child = spawn(command, args, options);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  return {
    output: () => output,
    whileRunning: (promise) =>
      Promise.race([promise, closed.then(() => Promise.reject(new Error(`It ended early:\n${output}`)))]),
  };
};

/** Runs scratchpad/embed.ts, or a copy of it, and has the owner and a stranger write to it. */
export const expectExampleToAnswer = async (path) => {
  const discord = await simulatedDiscord();
  const { whileRunning } = startServer(process.execPath, [path], {
    cwd: tempFolder(),
    env: { DISCORD_TOKEN: discord.token, DISCORD_API_URL: discord.apiUrl, OWNER_ID: discord.ids.owner },
  });
  await whileRunning(discord.connected());
  discord.say("let me in", { authorId: discord.ids.stranger });
  const question = discord.say("hello");
  expect(await whileRunning(discord.nextSent())).toMatchObject({ text: "HELLO", replyTo: question.id });
};
