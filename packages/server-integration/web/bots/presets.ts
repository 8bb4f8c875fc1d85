/** Starting points for a new bot. Choosing one contacts nothing. */
import type { BotConfig } from "@crumble/bots/bot-config";

export interface Preset {
  readonly label: string;
  readonly hint: string;
  /** The ID is made from the name when the bot is saved. */
  readonly bot: BotConfig;
  /** Where to get the API key, for a service that needs one. */
  readonly keyLink?: string;
  /** The npm package that holds an agent's command. */
  readonly npmPackage?: string;
}

const endpoint = (baseUrl: string): BotConfig => ({ id: "", kind: "openai", baseUrl, model: "" });

const agent = (label: string, npmPackage: string, ...command: ReadonlyArray<string>): Preset => ({
  label,
  hint: "Agent",
  bot: { id: "", kind: "acp", command, cwd: "" },
  npmPackage,
});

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
  agent("Claude Code", "@agentclientprotocol/claude-agent-acp", "claude-agent-acp"),
  agent("Codex", "@agentclientprotocol/codex-acp", "codex-acp"),
  agent("Gemini CLI", "@google/gemini-cli", "gemini", "--acp"),
  agent("OpenCode", "opencode-ai", "opencode", "acp"),
  agent("Qwen Code", "@qwen-code/qwen-code", "qwen", "--acp"),
];
