/** Reading, applying and exporting the configuration. */
import { BotStore } from "@crumble/bots/bot-store";
import { type AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import { Store } from "@crumble/gateway/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Record, Schema, Struct } from "effect";
import type { Account } from "../account-runtime.ts";
import { Configuration } from "../config/configuration.ts";
import { refusal, schemaProblems } from "../config/problems.ts";
import { parseYaml } from "../config/yaml-text.ts";
import type { HostError } from "../host-error.ts";
import { SettingsStore } from "../settings-store.ts";
import { TERMINAL_ID } from "../terminal.ts";
import { changeConfiguration, type ChangeOptions, type Changing } from "./change.ts";

export const parseConfig = (source: string): Effect.Effect<Configuration, HostError> =>
  Effect.flatMap(parseYaml(source), (tree) =>
    Schema.decodeUnknownEffect(Schema.toCodecStringTree(Configuration))(tree, {
      errors: "all",
      onExcessProperty: "error",
    }).pipe(Effect.mapError(({ issue }) => refusal(schemaProblems(issue)))),
  );

/** An owner is kept unless the file speaks of one, since they may have come by pairing. */
const withStoredOwners = (
  given: NonNullable<Configuration["adapters"]>,
  stored: Readonly<Record<string, AdapterConfig>>,
): Record<string, AdapterConfig> => {
  const owned = Object.keys(stored).filter((id) => stored[id]?.ownerId);
  return Record.fromIterableWith([...owned, ...Object.keys(given)], (id) => [
    id,
    { ...defaultAdapterConfig, ownerId: stored[id]?.ownerId ?? "", ...given[id] },
  ]);
};

/** Replaces the whole configuration or nothing. Gives what the owner should be told besides. */
export const applyConfig = (
  { bots = [], adapters = {}, settings = {} }: Configuration,
  options?: ChangeOptions,
): Changing =>
  changeConfiguration(
    (stored) => ({ bots, adapters: withStoredOwners(adapters, stored.adapters), settings }),
    options,
  );

/** The stored configuration, without secrets. Applying it changes nothing. */
export const exportConfig: Effect.Effect<Required<Configuration>, StoreError, Account> = Effect.gen(
  function* () {
    const bots = yield* BotStore.use((store) => store.configs);
    const configs = yield* Store.use((store) => store.configs);
    const settings = yield* SettingsStore.use((store) => store.values);
    const adapters = Record.map(configs, (config, id) =>
      id === TERMINAL_ID ? Struct.pick(config, ["defaultBotId", "aliases"]) : config,
    );
    return { bots, adapters, settings };
  },
);
