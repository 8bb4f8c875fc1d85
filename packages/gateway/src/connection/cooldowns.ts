/** The waits that the platform has asked of one adapter and its channels. They outlast a restart. */
import { Clock, Effect } from "effect";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import { elapsed } from "../support/time.ts";

export interface Cooldowns {
  /** How many milliseconds the channel still has to stay quiet. */
  readonly remaining: (channelId: string) => number;
  /** Starts the cooldown that an error asks for, if any. It holds even when it cannot be stored. */
  readonly observe: (error: GatewayTransportError, channelId: string) => Effect.Effect<void>;
}

const WHOLE_ADAPTER = "*";
/** For a rate limit that states no wait. */
const DEFAULT_WAIT = 5000;

/** The platform has only asked for patience, so the attempt does not count as failed. */
export const isCooldown = ({ status, rateLimit, retryAfterMs }: GatewayTransportError): boolean =>
  Boolean(retryAfterMs) && (status === 429 || rateLimit !== undefined);

export const make: Effect.Effect<Cooldowns, StoreError, ChatAdapter | Store> = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const ends = new Map(
    (yield* store.cooldowns(adapter.id)).map(({ channelId, endsAt, length }) => [
      channelId,
      elapsed(clock) + Math.min(endsAt - clock.currentTimeMillisUnsafe(), length),
    ]),
  );

  const left = (key: string): number => {
    const end = ends.get(key);
    if (end === undefined) return 0;
    const remaining = Math.ceil(end - elapsed(clock));
    if (remaining <= 0) ends.delete(key);
    return Math.max(0, remaining);
  };

  return {
    remaining: (channelId) => Math.max(left(WHOLE_ADAPTER), left(channelId)),
    observe: Effect.fnUntraced(function* ({ rateLimit, retryAfterMs }, channelId) {
      if (!rateLimit && !retryAfterMs) return;
      const key = rateLimit?.scope === "adapter" ? WHOLE_ADAPTER : channelId;
      const length = Math.max(retryAfterMs || DEFAULT_WAIT, left(key));
      ends.set(key, elapsed(clock) + length);
      const endsAt = clock.currentTimeMillisUnsafe() + length;
      yield* Effect.ignore(store.saveCooldown(adapter.id, { channelId: key, endsAt, length }));
    }),
  } satisfies Cooldowns;
});
