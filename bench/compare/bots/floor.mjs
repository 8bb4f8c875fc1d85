// The least that a discord.js bot can do: no storage, history, order or retries.
import { Client, Events, GatewayIntentBits } from "discord.js";
import { askModel } from "./ask-model.mjs";

const { apiUrl, token, ownerId, modelUrl, requestsPerSecond } = JSON.parse(process.env.BENCH_BOT);
const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;

const client = new Client({
  intents: [Guilds, GuildMessages, DirectMessages, MessageContent],
  rest: { api: apiUrl, globalRequestsPerSecond: requestsPerSecond },
});

client.on(Events.Error, console.error);
client.on(Events.MessageCreate, async (message) => {
  if (message.author.id === ownerId) await message.reply(await askModel(modelUrl, message.content));
});
await client.login(token);
