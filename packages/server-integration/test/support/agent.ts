/** An installation whose one bot is an agent, on a simulated Discord. */
import type { AcpConfig } from "@crumble/bots/bot-config";
import { startSimulator } from "@crumble/discord/testing/simulator";
import { onTestFinished, vi } from "vitest";
import { installation } from "./process.ts";

export const simulatedAgent = async (bot: AcpConfig) => {
  const discord = await startSimulator();
  onTestFinished(discord.stop);
  const gateway = installation();
  await gateway.apply({
    bots: [bot],
    adapters: { discord: { enabled: true, ownerId: discord.ids.owner, allowDirectMessages: true } },
    settings: { "discord:apiUrl": discord.apiUrl },
  });
  const serve = async () => {
    const server = await gateway.serve({ env: { CRUMBLE_DISCORD_TOKEN: discord.token } });
    await discord.connected();
    return server;
  };
  let seen = 0;
  /** The next message that is no preview. */
  const next = () =>
    vi.waitFor(
      () => {
        const message = discord.sent.filter(({ silent }) => !silent)[seen];
        if (!message) throw new Error("The bot has sent nothing more.");
        seen++;
        return message;
      },
      { timeout: 50_000 },
    );
  return { discord, gateway, serve, next };
};
