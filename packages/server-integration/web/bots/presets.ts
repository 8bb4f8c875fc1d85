/** Starting points for a new bot. Choosing one contacts nothing. */
import type { BotConfig } from "@crumble/bots/bot-config";

export interface Preset {
  readonly label: string;
  readonly hint: string;
  /** The ID is made from the name when the bot is saved. */
  readonly bot: BotConfig;
  /** Where to get the API key, for a service that needs one. */
  readonly keyLink?: string;
}

const endpoint = (baseUrl: string): BotConfig => ({ id: "", kind: "openai", baseUrl, model: "" });

export const presets: readonly [Preset, ...Array<Preset>] = [
  { label: "Ollama", hint: "Local models", bot: endpoint("http://127.0.0.1:11434/v1") },
  {
    label: "OpenAI",
    hint: "Needs a key",
    bot: endpoint("https://api.openai.com/v1"),
    keyLink: "https://platform.openai.com/api-keys",
  },
  {
    label: "OpenRouter",
    hint: "Needs a key",
    bot: endpoint("https://openrouter.ai/api/v1"),
    keyLink: "https://openrouter.ai/keys",
  },
  { label: "Other", hint: "OpenAI-style", bot: endpoint("") },
];
