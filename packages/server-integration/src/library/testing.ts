/** `crumble-gateway/testing`: stand-ins for the bots and for the platforms. */
export {
  type Simulator as DiscordSimulator,
  startSimulator as startDiscordSimulator,
} from "@crumble/discord/testing/simulator";
export * from "@crumble/gateway/testing/fake-bots";
export * from "@crumble/gateway/testing/fake-platform";
