/** Puts one account together: its storage for every command, and its gateway for the server. */
import { botInfo } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import { LocalBots } from "@crumble/bots/local-bots";
import { botTables } from "@crumble/bots/tables";
import type { Bots } from "@crumble/gateway/bots";
import type { Database } from "@crumble/gateway/store/database";
import { Gateway } from "@crumble/gateway/gateway";
import type { CrumblePlugin, PluginError, PluginSettings } from "@crumble/gateway/plugins";
import * as Sqlite from "@crumble/gateway/store/sqlite";
import { Store } from "@crumble/gateway/store/store";
import { StoreError } from "@crumble/gateway/store-error";
import { Effect, Layer, Logger } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import { builtinPlugins } from "./builtin-plugins.ts";
import { Credentials } from "./credentials.ts";
import { DataFolder } from "./data-folder.ts";
import { guardedDataFolder } from "./guarded-paths.ts";
import type { HostError } from "./host-error.ts";
import { HttpListener, type ListenerOptions } from "./http-server.ts";
import { guarded } from "./integrity.ts";
import { RunningServer } from "./running-server.ts";
import { takeServerLock } from "./server-lock.ts";
import { SettingsStore } from "./settings-store.ts";
import { hostTables } from "./tables.ts";
import { TERMINAL_ID, terminalConfig } from "./terminal.ts";

export type Storage = Database | SqlClient | Store | BotStore | SettingsStore | PluginSettings | Credentials;

/** What the operations need. Both a command and the server have it. */
export type Account = Storage | DataFolder | RunningServer;

const storageWith = (options: Sqlite.Options): Layer.Layer<Storage, StoreError, DataFolder> =>
  Layer.provideMerge(
    Layer.mergeAll(Store.layer, Credentials.layer, Layer.provideMerge(SettingsStore.layer, BotStore.layer)),
    guarded((filename) => Sqlite.layer(filename, [botTables, hostTables], options)),
  );

const olderServer = new StoreError({
  reason: "locked",
  message:
    "The data has to be upgraded for this version, and an older server is still using it. Restart that server, then run this again.",
});

/** For a command. A server that is still the older release must not have its tables changed under it. */
export const storage: Layer.Layer<Storage, StoreError, DataFolder> = Layer.unwrap(
  Effect.map(DataFolder, (folder) =>
    storageWith({
      whileUpgrading: takeServerLock.pipe(
        Effect.provideService(DataFolder, folder),
        Effect.mapError(() => olderServer),
      ),
    }),
  ),
);

/** The store as the gateway sees it while the terminal is open. Nothing of this is saved. */
const storeWithTerminal: Layer.Layer<Store, never, Store | BotStore> = Layer.effect(
  Store,
  Effect.gen(function* () {
    const store = yield* Store;
    const botStore = yield* BotStore;
    const configs = Effect.zipWith(store.configs, botStore.configs, (stored, bots) => ({
      ...stored,
      [TERMINAL_ID]: terminalConfig(stored[TERMINAL_ID], bots.map(botInfo)),
    }));
    return { ...store, configs };
  }),
);

/** What a command has even when the database cannot be opened. */
export const folderRuntime = (dataFolder: string): Layer.Layer<DataFolder | RunningServer, HostError> =>
  Layer.provideMerge(RunningServer.remote, guardedDataFolder(dataFolder));

/** For a command, which works whether or not a server runs. It ends with a storage fault, so none is logged too. */
export const commandRuntime = (dataFolder: string): Layer.Layer<Account, HostError | StoreError> =>
  Layer.provideMerge(Layer.provide(storage, Logger.layer([])), folderRuntime(dataFolder));

/** A server that nobody visits never loads the API. */
const webSide: Layer.Layer<never, never, Account | Bots | HttpListener> = Layer.effectDiscard(
  HttpListener.use((listener) =>
    listener.handOver(
      Effect.flatMap(
        Effect.promise(() => import("./api/server.ts")),
        (server) => server.make,
      ),
    ),
  ),
);

export interface ServerOptions extends ListenerOptions {
  readonly dataFolder: string;
  readonly terminal?: CrumblePlugin | undefined;
}

/** Starts from the bottom up, so whatever can refuse a start does so before any platform is contacted. */
export const accountRuntime = ({
  dataFolder,
  terminal,
  ...listening
}: ServerOptions): Layer.Layer<
  Account | Gateway | Bots | HttpListener,
  HostError | StoreError | PluginError
> => {
  const gateway = terminal
    ? Layer.provide(Gateway.layer([...builtinPlugins, terminal]), storeWithTerminal)
    : Gateway.layer(builtinPlugins);
  return webSide.pipe(
    Layer.provideMerge(RunningServer.local),
    Layer.provideMerge(gateway),
    Layer.provideMerge(LocalBots.layer),
    Layer.provideMerge(HttpListener.layer(listening)),
    Layer.provideMerge(storageWith({})),
    Layer.provide(Layer.effectDiscard(takeServerLock)),
    Layer.provideMerge(guardedDataFolder(dataFolder)),
  );
};
