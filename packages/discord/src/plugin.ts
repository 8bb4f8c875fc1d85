/** The Discord plugin. Importing it is cheap: the SDK loads with the first connection or inspection. */
import type { CrumblePlugin } from "@crumble/gateway/plugins";
import { Effect } from "effect";
import { makeDiscordAdapter } from "./adapter.ts";
import type { OpenClient, OpenRest } from "./client.ts";
import { settings } from "./settings.ts";

const loadClient = Effect.promise(() => import("./live-client/open.ts"));
const loadRest = Effect.promise(() => import("./live-client/rest.ts"));
const liveClient: OpenClient = (options) => Effect.flatMap(loadClient, ({ open }) => open(options));
const liveRest: OpenRest = (options) => Effect.flatMap(loadRest, ({ openRest }) => openRest(options));

export const discordPlugin: CrumblePlugin = {
  id: "discord",
  settings,
  chatAdapters: [makeDiscordAdapter(liveClient, liveRest)],
};
