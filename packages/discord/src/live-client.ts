/** `DiscordClient` on the REST and gateway packages of discord.js, which load only when Discord is first used. */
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
    Effect.promise(() => import("./live-client/rest.ts")),
    ({ openRest }) => openRest(options),
  );
