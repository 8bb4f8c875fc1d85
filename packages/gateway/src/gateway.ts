/** The gateway of one account. It runs for as long as its layer's scope is open. */
import { Context, Effect, Layer, Scope, Semaphore } from "effect";
import { startAdapter } from "./adapter-runtime.ts";
import type { Bots } from "./bots.ts";
import { contributions, type CrumblePlugin, type PluginError, type PluginSettings } from "./plugins.ts";
import * as Cleanup from "./receipts/cleanup.ts";
import type { ConnectionReport, IgnoredMessage, ReceiptReport, WaitingFor } from "./reports.ts";
import type { StoreError } from "./store-error.ts";
import { layerPer } from "./store/layer-per.ts";
import { Store } from "./store/store.ts";
import { Lanes } from "./support/lanes.ts";
import { CrashQueue } from "./turn/crash-guard.ts";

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
    /** What a receipt from the Store's reports is waiting for, if anything. */
    readonly waitingFor: (
      receipt: Pick<ReceiptReport, "id" | "adapterId">,
    ) => Effect.Effect<WaitingFor | null>;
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
  // Each adapter may take a moment to close, so they all do it at once.
  const together = yield* Scope.fork(yield* Effect.scope, "parallel");
  const adapters = yield* Effect.forEach(yield* contributions(plugins), (contribution) =>
    Scope.provide(startAdapter(contribution), Scope.forkUnsafe(together)),
  ).pipe(Effect.provideService(CrashQueue, new Lanes()));
  const byId = new Map(adapters.map((adapter) => [adapter.id, adapter]));

  const changing = yield* Semaphore.make(1);
  const reload = Effect.forEach(adapters, (adapter) => adapter.reload, {
    concurrency: "unbounded",
    discard: true,
  }).pipe(Effect.uninterruptible, changing.withPermit);
  yield* reload;
  yield* Effect.forkScoped(Cleanup.run);

  return {
    reload,
    reconnect: (adapterId) => changing.withPermit(byId.get(adapterId)?.connection.restart ?? Effect.void),
    connections: Effect.sync(() => adapters.map(({ connection }) => connection.report())),
    ignored: Effect.sync(() =>
      adapters.flatMap(({ intake }) => intake.ignored()).toSorted((a, b) => b.at - a.at),
    ),
    waitingFor: ({ id, adapterId }) => byId.get(adapterId)?.waits.causeOf(id) ?? Effect.succeed(null),
    idle: (adapterId) => byId.get(adapterId)?.worker.idle ?? Effect.void,
  };
});
