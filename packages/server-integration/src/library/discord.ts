/** `crumble-gateway/discord`. */
export { discordPlugin } from "@crumble/discord/plugin";
