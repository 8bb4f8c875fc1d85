import type { GatewayHost } from "@crumble/gateway/adapter";
import type { PluginSetting } from "@crumble/gateway/plugins";
import type { ClientOptions } from "./client.ts";

const API_URL = "https://discord.com/api";
const REQUESTS_PER_SECOND = 50;

export const settings: ReadonlyArray<PluginSetting> = [
  {
    key: "token",
    type: "secret",
    label: "Bot token",
    description: "From the Bot page of your application in the Discord Developer Portal.",
  },
  {
    key: "apiUrl",
    type: "url",
    label: "API address",
    description: "Where requests go, token included. Change it only for a proxy or a simulator.",
    default: API_URL,
  },
  {
    key: "requestsPerSecond",
    type: "number",
    label: "Requests a second",
    description: "Raise it only if Discord has raised your application's global limit.",
    default: REQUESTS_PER_SECOND,
    minimum: 1,
  },
];

export const clientOptions = (host: GatewayHost): ClientOptions => ({
  token: host.token,
  // The SDK appends the version, which an address copied from Discord's documentation already has.
  apiUrl: String(host.settings["discord:apiUrl"] ?? API_URL).replace(/(\/v\d+)?\/?$/, ""),
  requestsPerSecond: Math.floor(Number(host.settings["discord:requestsPerSecond"] ?? REQUESTS_PER_SECOND)),
});
