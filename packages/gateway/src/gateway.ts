/** The gateway of one account. It runs for as long as its layer's scope is open. */
import { Context, Effect, Layer, Scope, Semaphore } from "effect";
import { defaultAdapterConfig } from "./adapter-config.ts";
import * as AdapterRuntime from "./adapter-runtime.ts";
import { ChatAdapter } from "./adapter.ts";
import type { Bots } from "./bots.ts";
import * as Cleanup from "./receipts/cleanup.ts";
import { Lanes } from "./support/lanes.ts";
import { layerPer } from "./store/layer-per.ts";
import { contributions, type CrumblePlugin, type PluginError, type PluginSettings } from "./plugins.ts";
import type { ConnectionReport, IgnoredMessage } from "./reports.ts";
import type { StoreError } from "./store-error.ts";
import { Store } from "./store/store.ts";

export class Gateway extends Context.Service<
  Gateway,
  {
    /** Reads configuration, secrets and receipts again. Call it after changing any of them. */
    readonly reload: Effect.Effect<void, StoreError>;
    /** Connects the adapter anew at once, without waiting for its next attempt. No message is lost by it. */
    readonly reconnect: (adapterId: string) => Effect.Effect<void>;
    readonly connections: Effect.Effect<ReadonlyArray<ConnectionReport>>;
    /** Newest first. */
    readonly ignored: Effect.Effect<ReadonlyArray<IgnoredMessage>>;
    /** Waits until the adapter has no unfinished receipt. */
    readonly idle: (adapterId: string) => Effect.Effect<void>;
  }
>()("crumble/Gateway") {
  static readonly layer = (
    plugins: ReadonlyArray<CrumblePlugin>,
  ): Layer.Layer<Gateway, PluginError | StoreError, Store | Bots | PluginSettings> =>
    layerPer(Store, Layer.effect(Gateway, make(plugins)));
}

const make = Effect.fnUntraced(function* (
  plugins: ReadonlyArray<CrumblePlugin>,
): Effect.fn.Return<
  Gateway["Service"],
  PluginError | StoreError,
  Store | Bots | PluginSettings | Scope.Scope
> {
  const store = yield* Store;
  const suspects = new Lanes();
  const together = yield* Scope.fork(yield* Effect.scope, "parallel");
  const runtimes = yield* Effect.forEach(yield* contributions(plugins), ({ plugin, adapter }) =>
    AdapterRuntime.make(
      plugin,
      suspects,
      Effect.suspend(() => reload),
    ).pipe(Effect.provideService(ChatAdapter, adapter), Scope.provide(Scope.forkUnsafe(together))),
  );

  const reloading = yield* Semaphore.make(1);
  const reload: Effect.Effect<void, StoreError> = Effect.gen(function* () {
    const [configs, unreadable] = yield* Effect.all([store.configs, store.unreadableConfigs]);
    const apply = (runtime: AdapterRuntime.AdapterRuntime): Effect.Effect<void, StoreError> => {
      const row = unreadable.find(({ key }) => key === runtime.id);
      const config = configs[runtime.id];
      return row && !config ? runtime.pause(row.message) : runtime.apply(config ?? defaultAdapterConfig);
    };
    yield* Effect.forEach(runtimes, apply, { concurrency: "unbounded", discard: true });
  }).pipe(Effect.uninterruptible, reloading.withPermit);

  yield* reload;
  yield* Effect.forkScoped(Cleanup.run);

  return {
    reload,
    reconnect: (adapterId) =>
      reloading.withPermit(runtimes.find((runtime) => runtime.id === adapterId)?.reconnect ?? Effect.void),
    connections: Effect.sync(() => runtimes.map((runtime) => runtime.report())),
    ignored: Effect.sync(() =>
      runtimes.flatMap((runtime) => runtime.ignored()).toSorted((a, b) => b.at - a.at),
    ),
    idle: (adapterId) => runtimes.find((runtime) => runtime.id === adapterId)?.idle ?? Effect.void,
  };
});
