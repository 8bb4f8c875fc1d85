/** The gateway of one account. It runs for as long as its layer's scope is open. */
import { Context, Effect, Layer, Scope, Semaphore } from "effect";
import { startAdapter } from "./adapter-runtime.ts";
import type { ChatAdapter } from "./adapter.ts";
import { Bots } from "./bots.ts";
import { contributions, type CrumblePlugin, type PluginError, type PluginSettings } from "./plugins.ts";
import * as Cleanup from "./receipts/cleanup.ts";
import type { ConnectionReport, IgnoredMessage, ReceiptReport, WaitingFor } from "./reports.ts";
import type { StoreError } from "./store-error.ts";
import { layerPer } from "./store/layer-per.ts";
import { Store } from "./store/store.ts";
import { Changes } from "./support/changes.ts";
import { Lanes } from "./support/lanes.ts";
import { ask, type AskRequest } from "./triggers/ask.ts";
import * as Hooks from "./triggers/hooks.ts";
import type { BotList, Started, Triggered, TriggerError } from "./triggers/orders.ts";
import { listBots } from "./turn/bot-calls.ts";
import { CrashQueue } from "./turn/crash-guard.ts";

export class Gateway extends Context.Service<
  Gateway,
  {
    readonly adapters: ReadonlyArray<ChatAdapter>;
    /** Reads configuration, secrets and receipts again. Call it after changing any of them. */
    readonly reload: Effect.Effect<void, StoreError>;
    /** The part of `reload` that a new send, trigger or schedule needs. It asks for no secret. */
    readonly takeUp: Effect.Effect<void, StoreError>;
    /** Connects the adapter anew at once, without waiting for its next attempt. No message is lost by it. */
    readonly reconnect: (adapterId: string) => Effect.Effect<void>;
    readonly connections: Effect.Effect<ReadonlyArray<ConnectionReport>>;
    /** Newest first. */
    readonly ignored: Effect.Effect<ReadonlyArray<IgnoredMessage>>;
    /** What a receipt from the Store's reports is waiting for, if anything. */
    readonly waitingFor: (
      receipt: Pick<ReceiptReport, "id" | "adapterId">,
    ) => Effect.Effect<WaitingFor | null>;
    /** Gives a bot a prompt, and its answer to a chat. It ends once the receipt is stored. */
    readonly ask: (request: AskRequest) => Effect.Effect<Started, TriggerError | StoreError>;
    /** The same for a hook, whose caller the host has checked. */
    readonly callHook: (
      name: string,
      call: Hooks.HookCall,
    ) => Effect.Effect<Started, TriggerError | StoreError>;
    /**
     * For just before the gateway is closed. No further turn starts, though messages are still stored and requests
     * answered. It ends when the agents' running turns have, so give it a time limit.
     */
    readonly windDown: Effect.Effect<void>;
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
  const contributed = yield* contributions(plugins);
  const adapters = yield* Effect.forEach(contributed, (contribution) =>
    Scope.provide(startAdapter(contribution), Scope.forkUnsafe(together)),
  ).pipe(Effect.provideService(CrashQueue, new Lanes()));
  const byId = new Map(adapters.map((adapter) => [adapter.id, adapter]));

  const changing = yield* Semaphore.make(1);
  const changes = yield* Changes;
  // Another process has made the commit, so this one has not counted it.
  const noteChange = Effect.sync(() => changes.note());
  const reload = Effect.forEach(adapters, (adapter) => adapter.reload, {
    concurrency: "unbounded",
    discard: true,
  }).pipe(Effect.ensuring(noteChange), Effect.uninterruptible, changing.withPermit);
  yield* reload;
  yield* Effect.forkScoped(Cleanup.run);

  const [store, bots] = yield* Effect.all([Store, Bots]);
  const takeUp = Effect.gen(function* () {
    // New receipts were checked against the stored configuration, and an older one might refuse them.
    for (const adapter of adapters) if (yield* adapter.isOutdated) return yield* reload;
    // One adapter's failure must not keep the others from theirs.
    const exits = yield* Effect.forEach(adapters, (adapter) => Effect.exit(adapter.takeUp));
    yield* Effect.andThen(noteChange, Effect.all(exits, { discard: true }));
  });
  const trigger = (
    start: (known: BotList) => Triggered<Started>,
  ): Effect.Effect<Started, TriggerError | StoreError> =>
    listBots(bots).pipe(
      Effect.flatMap(start),
      // The receipt is stored by then, so a failure to take it up is not the caller's. The next reload mends it.
      Effect.tap(Effect.ignore(takeUp)),
      Effect.provideService(Store, store),
      Effect.uninterruptible,
    );

  return {
    adapters: contributed.map(({ adapter }) => adapter),
    reload,
    takeUp,
    ask: (request) => trigger((known) => ask(request, known)),
    callHook: (name, call) => trigger((known) => Hooks.call(name, call, known)),
    windDown: Effect.forEach(adapters, ({ worker }) => worker.windDown, {
      concurrency: "unbounded",
      discard: true,
    }),
    reconnect: (adapterId) => changing.withPermit(byId.get(adapterId)?.connection.restart ?? Effect.void),
    connections: Effect.sync(() => adapters.map(({ connection }) => connection.report())),
    ignored: Effect.sync(() =>
      adapters.flatMap(({ intake }) => intake.ignored()).toSorted((a, b) => b.at - a.at),
    ),
    waitingFor: ({ id, adapterId }) => byId.get(adapterId)?.waits.causeOf(id) ?? Effect.succeed(null),
    idle: (adapterId) => byId.get(adapterId)?.worker.idle ?? Effect.void,
  };
});
