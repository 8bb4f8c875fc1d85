/** Who may write, and where. */
import type { Place } from "./abilities.ts";
import type { AdapterConfig, ChannelOptions } from "./adapter-config.ts";
import type { OwnerDm } from "./chat.ts";

/** Permission is checked several times for each message, so each list of channels is made a set once. */
const allowedSets = new WeakMap<AdapterConfig, ReadonlySet<unknown>>();

/** Why this person is refused in this place, or undefined when they are not. */
export const whyNotAllowed = (
  config: AdapterConfig,
  senderId: string,
  place: Place | OwnerDm,
): string | undefined => {
  if (config.ownerId === "") return "no owner is set";
  if (senderId !== config.ownerId) return "the sender is not the owner";
  if (place.isDirectMessage)
    return config.allowDirectMessages ? undefined : "direct messages are not allowed";
  const allowed = allowedSets.get(config) ?? new Set(config.allowedChannelIds);
  allowedSets.set(config, allowed);
  return allowed.has(place.channelId) || allowed.has(place.parentChannelId)
    ? undefined
    : "the channel is not allowed";
};

/** A thread has its channel's options, under any of its own. */
export const optionsFor = (config: AdapterConfig, place: Place): ChannelOptions => ({
  ...(place.parentChannelId ? config.channels[place.parentChannelId] : undefined),
  ...config.channels[place.channelId],
});
