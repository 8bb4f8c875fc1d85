/** `DiscordClient` on discord.js, which is loaded only now: a server without Discord never pays for it. */
import { Effect, Layer } from "effect";
import { type ClientLayer, DiscordClient, type OpenRest } from "./client.ts";

export const liveClient: ClientLayer = (options) =>
  Layer.effect(
    DiscordClient,
    Effect.flatMap(
      Effect.promise(() => import("./live-client/open.ts")),
      ({ open }) => open(options),
    ),
  );

export const liveRest: OpenRest = (options) =>
  Effect.flatMap(
    Effect.promise(() => import("./live-client/open-rest.ts")),
    ({ openRest }) => openRest(options),
  );
