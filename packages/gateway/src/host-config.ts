/** Checks and stores an account's configuration, as a host that links the gateway gives it in code. */
import { Effect, Schema, Struct } from "effect";
import { AdapterConfig, defaultAdapterConfig } from "./adapter-config.ts";
import { replaceKeepingOwner } from "./adapter-entry.ts";
import { contributions, type CrumblePlugin, PluginError } from "./plugins.ts";
import type { Stored } from "./store-error.ts";
import type { Store } from "./store/store.ts";

/** By adapter ID. */
export type AdapterEntries = Readonly<Record<string, Partial<AdapterConfig>>>;

export const notInPlugins = (what: string, name: string, known: Iterable<string>): PluginError =>
  new PluginError({ message: `No plugin has the ${what} "${name}". They have: ${[...known].join(", ")}.` });

const decodeConfig = Schema.decodeUnknownEffect(AdapterConfig, { onExcessProperty: "error" });

/** Gives the write that replaces what is stored with the entries. Without any, it keeps everything. */
export const checkAdapters = Effect.fnUntraced(function* (
  plugins: ReadonlyArray<CrumblePlugin>,
  entries: AdapterEntries | undefined,
): Effect.fn.Return<(store: Store["Service"]) => Stored<void>, PluginError> {
  if (!entries) return () => Effect.void;
  const ids = (yield* contributions(plugins)).map(({ adapter }) => adapter.id);
  for (const [id, entry] of Object.entries(entries)) {
    if (!ids.includes(id)) return yield* notInPlugins("adapter", id, ids);
    yield* Effect.mapError(
      decodeConfig(replaceKeepingOwner(undefined, entry)),
      ({ message }) => new PluginError({ message: `adapters.${id}: ${message}` }),
    );
  }

  return Effect.fnUntraced(function* (store) {
    const stored = yield* store.configs;
    const configs: Record<string, AdapterConfig> = {};
    for (const id of ids) {
      const [given, earlier = defaultAdapterConfig] = [entries[id], stored[id]];
      // Pairing also turns on the adapter and direct messages. A restart must not silently turn them off again.
      const keepsPairing =
        given && given.ownerId === undefined && (yield* store.pairingCodes(id)).some(({ used }) => used);
      const fromPairing = keepsPairing && Struct.pick(earlier, ["enabled", "allowDirectMessages"]);
      configs[id] = replaceKeepingOwner(earlier, { ...fromPairing, ...given });
    }
    yield* store.saveConfigs(configs);
  });
});
