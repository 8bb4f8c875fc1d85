/** One adapter's configuration as it stands now. It changes only by being read from the store again. */
import { Clock, Context, Effect, Equal, Latch, Layer, Semaphore } from "effect";
import type { Place } from "../abilities.ts";
import { type AdapterConfig, DEFAULT_CATCH_UP_HOURS, defaultAdapterConfig } from "../adapter-config.ts";
import { ChatAdapter } from "../adapter.ts";
import { chatKey, type OwnerDm } from "../chat.ts";
import { HOUR } from "../limits.ts";
import type { BaseReceipt, Stopped } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { reasonToEnd } from "./permission.ts";

const make = Effect.gen(function* () {
  const [adapter, store, clock] = yield* Effect.all([ChatAdapter, Store, Clock.Clock]);
  const enabled = Latch.makeUnsafe();
  let config = defaultAdapterConfig;
  let openSince: ReadonlyMap<string | null | undefined, number> = new Map();

  const permit = (receipt: BaseReceipt): Effect.Effect<void, Stopped> =>
    Effect.suspend(() => {
      const stopped = reasonToEnd(config, receipt, clock.currentTimeMillisUnsafe());
      if (stopped) return Effect.fail(stopped);
      return config.enabled ? Effect.void : Effect.andThen(enabled.await, permit(receipt));
    });

  return {
    config: (): AdapterConfig => config,

    /** Comes before every step that acts on a receipt. Waits while the adapter is disabled. */
    permit,

    /** Since when the owner has been listened to there. Infinity for a chat that is not allowed. */
    openedAt: (chat: Place | OwnerDm): number =>
      Math.min(
        openSince.get(chatKey(chat)) ?? Infinity,
        (!chat.isDirectMessage && openSince.get(chat.parentChannelId)) || Infinity,
      ),

    /** How many milliseconds old a missed message may be and still be answered. */
    catchUpWindow: (): number => (config.catchUpHours ?? DEFAULT_CATCH_UP_HOURS) * HOUR,

    /** Whether another configuration has been stored since the last `refresh`. */
    isOutdated: Effect.map(
      store.configs,
      (stored) => !Equal.equals(stored[adapter.id] ?? defaultAdapterConfig, config),
    ),

    /** If the stored configuration does not decode, this disables the adapter, changes nothing else, and says why. */
    refresh: Effect.gen(function* () {
      const stored = (yield* store.configs)[adapter.id];
      const { unreadable, ...times } = yield* store.openSince(adapter.id);
      const problem = stored ? undefined : unreadable;
      config = problem ? { ...config, enabled: false } : (stored ?? defaultAdapterConfig);
      openSince = new Map(times.openSince);
      yield* config.enabled ? enabled.open : enabled.close;
      return problem;
    }).pipe(Semaphore.makeUnsafe(1).withPermit),
  };
});

export class Access extends Context.Service<Access>()("crumble/Access", { make }) {
  static readonly layer = Layer.effect(this, make);
}
