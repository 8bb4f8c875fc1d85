/** Since when the owner has been heard in each place. What was written before that is never taken up. */
import { Schema } from "effect";
import type { Place } from "../abilities.ts";
import type { AdapterConfig } from "../adapter-config.ts";
import { OWNER_DM } from "./receipt.ts";

/** Pairs of an allowed channel, or the owner's DM, and a time. */
export const OpenSince = Schema.Array(Schema.Tuple([Schema.String, Schema.Finite]));
export type OpenSince = typeof OpenSince.Type;

export const openSinceAfter = (
  config: AdapterConfig,
  earlier: { readonly config: AdapterConfig; readonly openSince: OpenSince } | undefined,
  now: number,
): OpenSince => {
  if (!config.enabled || config.ownerId === "") return [];
  const kept = new Map(earlier?.config.ownerId === config.ownerId ? earlier.openSince : []);
  const places = [...config.allowedChannelIds, ...(config.allowDirectMessages ? [OWNER_DM] : [])];
  return places.map((id) => {
    // What was chatter while the channel needed a mention must not become input afterwards.
    const widened = earlier?.config.channels[id]?.requireMention && !config.channels[id]?.requireMention;
    return [id, (widened ? undefined : kept.get(id)) ?? now];
  });
};

/** Names a place without needing the ID of the owner's DM. */
export const placeKey = (place: Place): string => (place.isDirectMessage ? OWNER_DM : place.channelId);

/** Infinity for a place that is closed. */
export const openedAt = (
  openSince: ReadonlyMap<string, number>,
  { channelId, parentChannelId }: Pick<Place, "channelId" | "parentChannelId">,
): number =>
  Math.min(
    openSince.get(channelId) ?? Infinity,
    (parentChannelId ? openSince.get(parentChannelId) : undefined) ?? Infinity,
  );
