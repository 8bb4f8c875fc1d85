/** An adapter's configuration as the owner gives it: in a file, through the API, or in code. */
import { Schema, Struct } from "effect";
import { AdapterConfig, defaultAdapterConfig } from "./adapter-config.ts";

export const AdapterEntry = AdapterConfig.mapFields(Struct.map(Schema.optionalKey));

/** An entry replaces what is stored, except for an owner that it leaves out: they may have come by pairing. */
export const replaceKeepingOwner = (
  stored?: AdapterConfig,
  entry?: Partial<AdapterConfig>,
): AdapterConfig => ({
  ...defaultAdapterConfig,
  ...entry,
  ownerId: entry?.ownerId ?? (stored ?? defaultAdapterConfig).ownerId,
});
