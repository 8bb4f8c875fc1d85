/** A whole gateway from plain values, for a server that keeps its configuration in code. */
import { existsSync, writeFileSync } from "node:fs";
import type { SettingValue } from "@crumble/gateway/adapter";
import { AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import type { Bots } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import {
  contributions,
  type CrumblePlugin,
  PluginError,
  PluginSettings,
  settingsOf,
} from "@crumble/gateway/plugins";
import * as Sqlite from "@crumble/gateway/sqlite";
import { Store } from "@crumble/gateway/store";
import { StoreError } from "@crumble/gateway/store-error";
import { Effect, Layer, Redacted, Schema } from "effect";
import { errorText } from "../host-error.ts";

export interface EmbeddedOptions {
  /** The path of a SQLite file that no other gateway uses, or `:memory:`. */
  readonly database: string;
  readonly plugins: ReadonlyArray<CrumblePlugin>;
  /** By full key, such as `discord:token`. One that is undefined takes its default. */
  readonly settings?: Readonly<Record<string, SettingValue | Redacted.Redacted<string> | undefined>>;
  /**
   * By adapter ID. It replaces what is stored, except that an adapter without `ownerId` keeps its owner, who may
   * have come by pairing. Leave it out to keep everything.
   */
  readonly adapters?: Readonly<Record<string, Partial<AdapterConfig>>>;
}

const unknown = (what: string, name: string, known: Iterable<string>): PluginError =>
  new PluginError({ message: `No plugin has the ${what} "${name}". They have: ${[...known].join(", ")}.` });

const makeSettings = Effect.fnUntraced(function* ({
  plugins,
  settings = {},
}: EmbeddedOptions): Effect.fn.Return<PluginSettings["Service"], PluginError> {
  const declared = new Map(plugins.flatMap((plugin) => [...settingsOf(plugin)]));
  const secrets = new Map<string, Redacted.Redacted<string>>();
  const values: Record<string, SettingValue> = {};
  for (const [key, given] of Object.entries(settings)) {
    const setting = declared.get(key);
    if (!setting) return yield* unknown("setting", key, declared.keys());
    if (given === undefined) continue;
    const value = Redacted.isRedacted(given) ? Redacted.value(given) : given;
    if (setting.type === "secret") secrets.set(key, Redacted.make(String(value).trim()));
    else values[key] = value;
  }
  return { secret: (key) => Effect.succeed(secrets.get(key)), values: Effect.succeed(values) };
});

const decodeConfig = Schema.decodeUnknownEffect(AdapterConfig, { onExcessProperty: "error" });

const configure = Effect.fnUntraced(function* ({
  plugins,
  adapters,
}: EmbeddedOptions): Effect.fn.Return<void, PluginError | StoreError, Store> {
  if (!adapters) return;
  const ids = (yield* contributions(plugins)).map(({ adapter }) => adapter.id);
  const stray = Object.keys(adapters).find((id) => !ids.includes(id));
  if (stray !== undefined) return yield* unknown("adapter", stray, ids);

  const store = yield* Store;
  const stored = yield* store.configs;
  const configs: Record<string, AdapterConfig> = {};
  for (const id of ids) {
    const ownerId = adapters[id]?.ownerId ?? stored[id]?.ownerId ?? "";
    configs[id] = yield* Effect.mapError(
      decodeConfig({ ...defaultAdapterConfig, ...adapters[id], ownerId }),
      ({ message }) => new PluginError({ message: `adapters.${id}: ${message}` }),
    );
  }
  yield* store.saveConfigs(configs);
});

/** It will hold messages, and SQLite would make it readable by all. */
const createPrivately = (database: string): Effect.Effect<void, StoreError> =>
  Effect.try({
    try: () => {
      if (database !== ":memory:" && !existsSync(database))
        writeFileSync(database, "", { flag: "a", mode: 0o600 });
    },
    catch: (error) =>
      new StoreError({
        reason: "other",
        message: `The database cannot be created (${errorText(error)}). Give it a path in a folder that this user can write to.`,
      }),
  });

/** Runs for as long as the layer's scope is open. */
export const embeddedGateway = (
  options: EmbeddedOptions,
): Layer.Layer<Gateway | Store, PluginError | StoreError, Bots> =>
  Gateway.layer(options.plugins).pipe(
    Layer.provide(Layer.effectDiscard(configure(options))),
    Layer.provideMerge(Store.layer),
    Layer.provide(Sqlite.layer(options.database)),
    Layer.provide(Layer.effectDiscard(createPrivately(options.database))),
    Layer.provide(Layer.effect(PluginSettings, makeSettings(options))),
  );
