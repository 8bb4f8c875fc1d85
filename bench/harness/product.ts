/** The built command, set up as its manual says. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Launch, runToEnd } from "./child.ts";
import type { Prepare, Surroundings } from "./stage.ts";

const BIN = join(import.meta.dirname, "../../bin/crumble-gateway.js");
export const BOT_ID = "helper";
export const NO_REQUEST_LIMIT = 1_000_000;

type Place = Pick<Surroundings, "folder">;

export const databaseOf = ({ folder }: Place): string => join(folder, "data/gateway.db");

export const command = ({ folder }: Place, ...args: ReadonlyArray<string>): Launch => ({
  args: [BIN, ...args, "--data-dir", join(folder, "data")],
  cwd: folder,
});

export const product: Prepare = async (surroundings) => {
  const { folder, discord, model } = surroundings;
  const config = {
    bots: [{ id: BOT_ID, kind: "openai", baseUrl: model.baseUrl, model: "test" }],
    adapters: {
      discord: {
        enabled: true,
        ownerId: discord.ids.owner,
        allowDirectMessages: true,
        allowedChannelIds: discord.ids.channels,
      },
    },
    settings: {
      "discord:apiUrl": discord.apiUrl,
      "discord:requestsPerSecond": discord.rateLimits ? undefined : NO_REQUEST_LIMIT,
    },
  };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  await runToEnd(command(surroundings, "config", "apply", "config.json"));
  await runToEnd(command(surroundings, "secret", "set", "discord:token"), discord.token);
  return { launch: command(surroundings, "serve", "--port", "0") };
};
