/** The Discord plugin. Importing it is cheap: the SDK loads with the first connection or inspection. */
import type { CrumblePlugin } from "@crumble/gateway/plugins";
import { makeDiscordAdapter } from "./adapter.ts";
import { liveClient, liveRest } from "./live-client.ts";
import { settings } from "./settings.ts";

export const discordPlugin: CrumblePlugin = {
  id: "discord",
  settings,
  chatAdapters: [makeDiscordAdapter(liveClient, liveRest)],
};
