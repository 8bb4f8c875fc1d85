/** Reading, applying and exporting the configuration. */
import { defaultBots } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import { type AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import { Database } from "@crumble/gateway/database";
import { Store } from "@crumble/gateway/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Record, Schema, Struct } from "effect";
import type { Account } from "../account-runtime.ts";
import { Configuration, referenceProblems } from "../config/configuration.ts";
import { refusal, schemaProblems } from "../config/problems.ts";
import { strandedSecrets } from "../config/secret-addresses.ts";
import { parseYaml } from "../config/yaml-text.ts";
import type { HostError } from "../host-error.ts";
import { wakeServer } from "../running-server.ts";
import { SettingsStore } from "../settings-store.ts";
import { TERMINAL_ID } from "../terminal.ts";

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
export const applyConfig = Effect.fnUntraced(function* (
  configuration: Configuration,
): Effect.fn.Return<ReadonlyArray<string>, HostError | StoreError, Account> {
  const { adapters = {}, settings = {} } = configuration;
  const bots = configuration.bots?.length ? configuration.bots : defaultBots;
  const problems = [...referenceProblems(bots, adapters)];
  if (problems.length > 0) return yield* refusal(problems);

  const [database, store, botStore, settingsStore] = yield* Effect.all([
    Database,
    Store,
    BotStore,
    SettingsStore,
  ]);
  const notes = yield* database.write(
    Effect.gen(function* () {
      // A secret goes in the same commit as the address that it was entered for, so it can reach no other.
      const before = { bots: yield* botStore.configs, settings: yield* settingsStore.values };
      const removed = yield* Effect.filter(strandedSecrets(before, { bots, settings }), ({ key }) =>
        settingsStore.removeSecret(key),
      );
      yield* botStore.saveConfigs(bots);
      yield* store.saveConfigs(withStoredOwners(adapters, yield* store.configs));
      yield* settingsStore.saveValues(settings);
      return removed.map(({ note }) => note);
    }),
  );
  yield* wakeServer;
  return notes;
});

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
