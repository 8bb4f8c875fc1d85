// The gateway inside a server of your own: DISCORD_TOKEN=... OWNER_ID=... node embed.ts
import { Bots, embeddedGateway } from "crumble-gateway";
import { discordPlugin } from "crumble-gateway/discord";
import { Effect, Layer } from "effect";

// Real bots keep these on disk, so that a turn which a restart cuts off does not run twice.
const answers = new Map<string, string>();

const bots = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "shout", name: "Shout", enabled: true }]),
  submit: ({ requestId, text }) =>
    Effect.sync(() => {
      if (!answers.has(requestId)) answers.set(requestId, text.toUpperCase());
      return requestId;
    }),
  answer: (submissionId) => Effect.sync(() => answers.get(submissionId) ?? ""),
  cancel: () => Effect.void,
});

const { DISCORD_TOKEN, DISCORD_API_URL, OWNER_ID } = process.env;

const gateway = embeddedGateway({
  database: "gateway.db",
  plugins: [discordPlugin],
  settings: { "discord:token": DISCORD_TOKEN, "discord:apiUrl": DISCORD_API_URL },
  adapters: { discord: { enabled: true, ownerId: OWNER_ID, allowDirectMessages: true } },
});

await Effect.runPromise(Layer.launch(Layer.provide(gateway, bots)));
