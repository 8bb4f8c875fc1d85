/** The platform's rate limits on one adapter and its channels. They outlast a restart. */
import { Effect } from "effect";
import { ChatAdapter, type GatewayTransportError } from "./adapter.ts";
import { delayAfter, deliveryRetry } from "./schedules.ts";
import type { StoreError } from "./store-error.ts";
import { Store } from "./store.ts";

export interface Cooldowns {
  /** How many milliseconds the channel still has to stay quiet. */
  readonly remaining: (channelId: string, now: number) => number;
  /** Starts the cooldown that an error asks for, if any. It holds even when it cannot be stored. */
  readonly observe: (error: GatewayTransportError, channelId: string, now: number) => Effect.Effect<void>;
}

const WHOLE_ADAPTER = "*";

export const make: Effect.Effect<Cooldowns, StoreError, ChatAdapter | Store> = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const ends = new Map((yield* store.cooldowns(adapter.id)).map((row) => [row.channelId, row.endsAt]));

  const left = (key: string, now: number): number => {
    const remaining = (ends.get(key) ?? 0) - now;
    if (remaining <= 0) ends.delete(key);
    return Math.max(0, remaining);
  };

  return {
    remaining: (channelId, now) => Math.max(left(WHOLE_ADAPTER, now), left(channelId, now)),
    observe: Effect.fnUntraced(function* ({ rateLimit, retryAfterMs }, channelId, now) {
      if (!rateLimit) return;
      const key = rateLimit.scope === "adapter" ? WHOLE_ADAPTER : channelId;
      const wait = retryAfterMs || (yield* delayAfter(deliveryRetry, 1));
      const endsAt = now + Math.max(wait, left(key, now));
      ends.set(key, endsAt);
      yield* Effect.ignore(store.saveCooldown(adapter.id, { channelId: key, endsAt }));
    }),
  } satisfies Cooldowns;
});
