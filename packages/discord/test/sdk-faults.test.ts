/** The faults that `patched-shard.ts` mends, on the SDK as it comes. If one of these fails, drop its patch. */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { startSimulator } from "@crumble/discord/testing/simulator";
import { expect, it, onTestFinished } from "vitest";

/** In a process of its own, since both faults end it. A line on its input destroys the shard. */
const PROGRAM = `
  import { DefaultWebSocketManagerOptions, WebSocketShard } from "@discordjs/ws";
  const [url, token] = process.argv.slice(1);
  const options = { ...DefaultWebSocketManagerOptions, token, shardCount: 1, gatewayInformation: { url } };
  const shard = new WebSocketShard(
    { options, retrieveSessionInfo: () => null, updateSessionInfo() {}, async waitForIdentify() {} },
    0,
  );
  shard.on("error", () => {}).connect().catch(() => {});
  process.stdin.once("data", () => shard.destroy().then(() => console.log("destroyed")));
`;

const unpatched = async (options) => {
  const discord = await startSimulator(options);
  const url = discord.apiUrl.replace("http", "ws");
  const args = ["--input-type=module", "--eval", PROGRAM, url, discord.token];
  const running = promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  onTestFinished(() => {
    running.child.kill();
    return discord.stop();
  });
  return { discord, child: running.child, crash: running.catch((error) => error.stderr) };
};

it("ends the process on a malformed frame", async () => {
  const { discord, crash } = await unpatched();
  await discord.connected();
  discord.sendFrame('{"op":9}');
  expect(await crash).toMatch(/TypeError.*\n.*onMessage/);
});

it("leaves a connecting socket open when destroyed, and ends the process when that socket breaks", async () => {
  const { discord, child, crash } = await unpatched({ socketFault: "no-upgrade" });
  await discord.waitFor(() => discord.counts.upgrades === 1);
  await new Promise((resolve) => child.stdout.once("data", resolve) && child.stdin.write("\n"));
  expect(discord.sockets()).toBe(1);
  await discord.stop();
  expect(await crash).toContain("Unhandled 'error' event");
});
