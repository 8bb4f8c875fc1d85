/** `DiscordClient` on discord.js, which is loaded only now: a server without Discord never pays for it. */
import { Effect, Layer } from "effect";
import { type ClientLayer, DiscordClient } from "./client.ts";

export const liveClient: ClientLayer = (options) =>
  Layer.effect(
    DiscordClient,
    Effect.flatMap(
      Effect.promise(() => import("./live-client/open.ts")),
      ({ open }) => open(options),
    ),
  );
