/** The chat commands, as the platform's menu and `/help` show them. */
import type { ChatCommand } from "../adapter.ts";

export const commands = [
  { name: "stop", description: "Stop what the bots are doing here" },
  { name: "new", description: "Start a fresh conversation here" },
  { name: "bots", description: "List the bots" },
  { name: "status", description: "Show what is waiting and what has failed" },
  { name: "retry", description: "Deliver the rest of answers that failed" },
  { name: "again", description: "Ask the bot again what it could not answer" },
  { name: "help", description: "Show how to use this" },
] as const satisfies ReadonlyArray<ChatCommand>;

export const HELP: string = [
  "Write a message and the default bot answers. Start with `@name` for another, or reply to a bot's answer.",
  ...commands.map(({ name, description }) => `\`/${name}\` ${description}`),
].join("\n");
