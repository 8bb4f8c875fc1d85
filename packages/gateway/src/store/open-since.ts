/** Since when the owner has been listened to in each chat. What was written before that is never taken up. */
import { Schema } from "effect";
import type { AdapterConfig } from "../adapter-config.ts";
import { chatKey, ownerDm } from "../chat.ts";

/** Pairs of a chat's key and a time. */
export const OpenSince = Schema.Array(Schema.Tuple([Schema.String, Schema.Finite]));
export type OpenSince = typeof OpenSince.Type;

export const openSinceAfter = (
  config: AdapterConfig,
  earlier: { readonly config: AdapterConfig; readonly openSince: OpenSince } | undefined,
  now: number,
): OpenSince => {
  if (!config.enabled || config.ownerId === "") return [];
  const kept = new Map(earlier?.config.ownerId === config.ownerId ? earlier.openSince : []);
  const keys = [...config.allowedChannelIds, ...(config.allowDirectMessages ? [chatKey(ownerDm)] : [])];
  return keys.map((key) => {
    // What was chatter while the channel needed a mention must not become input afterwards.
    const widened = earlier?.config.channels[key]?.requireMention && !config.channels[key]?.requireMention;
    return [key, (widened ? undefined : kept.get(key)) ?? now];
  });
};
