/** The plugins that are compiled into the server. To add a platform, add its plugin here. */
import { discordPlugin } from "@crumble/discord/plugin";
import type { ChatAdapter } from "@crumble/gateway/adapter";
import type { CrumblePlugin } from "@crumble/gateway/plugins";

export const builtinPlugins: ReadonlyArray<CrumblePlugin> = [discordPlugin];

export const builtinAdapters: ReadonlyArray<ChatAdapter> = builtinPlugins.flatMap(
  (plugin) => plugin.chatAdapters ?? [],
);

/** Adapters whose user and channel IDs are numbers, so that a name in their place can be refused. */
export const adaptersWithNumericIds: ReadonlySet<string> = new Set(["discord"]);
