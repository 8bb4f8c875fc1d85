// Chat SDK with its Postgres state, handling messages concurrently.
import { createDiscordAdapter } from "@chat-adapter/discord";
import { createPostgresState } from "@chat-adapter/state-pg";
import { Chat, ConsoleLogger } from "chat";
import { DefaultRestOptions } from "discord.js";
import { askModel } from "./ask-model.mjs";

const { apiUrl, token, botId, ownerId, modelUrl, postgresUrl } = JSON.parse(process.env.BENCH_BOT);
const DAY_MS = 24 * 60 * 60_000;

// The adapter's `apiUrl` does not reach the discord.js client that it listens with.
DefaultRestOptions.api = apiUrl;

const logger = new ConsoleLogger("warn");
const discord = createDiscordAdapter({
  apiUrl: `${apiUrl}/v10`,
  applicationId: botId,
  botToken: token,
  publicKey: "0".repeat(64),
  logger,
});
const chat = new Chat({
  userName: "bench",
  adapters: { discord },
  state: createPostgresState({ url: postgresUrl, logger }),
  concurrency: "concurrent",
  logger,
});

// A mention would open a thread for each message, which is one more request.
chat.onNewMessage(/./, async (thread, { author, text }) => {
  if (author.userId === ownerId) await thread.post(await askModel(modelUrl, text));
});
await chat.initialize();
await discord.startGatewayListener({ waitUntil: () => {} }, DAY_MS);
