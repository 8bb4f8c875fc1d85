/** What the page knows about each kind of bot. */
import type { BotConfig } from "@crumble/bots/bot-config";
import type { VNode } from "preact";
import { AgentFields } from "./agent-fields.tsx";
import type { FieldsProps } from "./draft.ts";
import { OpenAiFields } from "./openai-fields.tsx";

interface Kind<Bot extends BotConfig> {
  readonly summary: (bot: Bot) => string;
  readonly Fields: (props: FieldsProps<Bot>) => VNode | null;
}

const kinds: { readonly [Bot in BotConfig as Bot["kind"]]: Kind<Bot> } = {
  echo: { summary: () => "Repeats what you write", Fields: () => null },
  openai: { summary: ({ model, baseUrl }) => `${model} at ${new URL(baseUrl).host}`, Fields: OpenAiFields },
  acp: { summary: ({ command, cwd }) => `${command[0]} in ${cwd}`, Fields: AgentFields },
};

export const kindOf = (bot: BotConfig): Kind<BotConfig> => kinds[bot.kind] as Kind<BotConfig>;
