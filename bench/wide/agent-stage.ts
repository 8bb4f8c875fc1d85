/** The built command with the scripted agent as its bot, and what a person in its chat waits for. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AcpConfig } from "@crumble/bots/bot-config";
import { agentBot, canFence } from "@crumble/bots/testing/agent-bot";
import { runToEnd, timed } from "../harness/child.ts";
import { command, product } from "../harness/product.ts";
import type { Prepare, Stage, Surroundings } from "../harness/stage.ts";
import { nextSent } from "./platforms.ts";

export const FENCE_NOTE = canFence
  ? "The gateway's agent runs inside the fence."
  : "**No fence can be built here**, so these figures leave it out.";

export const folderOf = ({ folder }: Surroundings): string => join(folder, "app");

export const agentIn = (folder: string): AcpConfig => agentBot(folder, { managesSessions: true });

/** The parts of a configuration that a benchmark changes. */
export interface Config {
  readonly bots: ReadonlyArray<object>;
  readonly adapters: Readonly<Record<string, object>>;
  readonly settings: object;
}

/** `change` gets the usual configuration, and the agent as a bot. */
export const productWith =
  (change: (config: Config, agent: AcpConfig) => object): Prepare =>
  async (surroundings) => {
    const prepared = await product(surroundings);
    const [folder, file] = [folderOf(surroundings), join(surroundings.folder, "config.json")];
    mkdirSync(folder);
    writeFileSync(file, JSON.stringify(change(JSON.parse(readFileSync(file, "utf8")), agentIn(folder))));
    await runToEnd(command(surroundings, "config", "apply", "--force", file));
    return prepared;
  };

export const withAgent = (changes: Partial<AcpConfig> = {}): Prepare =>
  productWith((config, agent) => ({ ...config, bots: [{ ...agent, ...changes }] }));

/** Milliseconds from saying `text`, by default in the DM, until the bot sends something that fits `pattern`. */
export const exchange = (
  { discord, child }: Stage,
  text: string,
  pattern: RegExp,
  channelId: string = discord.ids.dm,
): Promise<number> =>
  timed(() => {
    const shown = nextSent(discord, (sent) => pattern.test(sent.text));
    discord.say(text, { channelId });
    return child.expect(`send ${pattern}`, shown);
  });

/** A turn in which the agent says one word. */
export const turn = (stage: Stage, channelId?: string): Promise<number> =>
  exchange(stage, "say Done.", /^Done\./, channelId);
