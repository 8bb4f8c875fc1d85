/** The waits that the platform has asked of one adapter and its channels. They outlast a restart. */
import { Clock, Context, Effect, Layer } from "effect";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import { type Chat, channelKey } from "../chat.ts";
import { Store } from "../store/store.ts";
import { elapsed } from "../support/time.ts";

/** For a rate limit that states no wait. */
const DEFAULT_WAIT = 5000;

/** The platform has only asked for patience, so the attempt does not count as failed. */
export const isCooldown = ({ status, rateLimit, retryAfterMs }: GatewayTransportError): boolean =>
  Boolean(retryAfterMs) && (status === 429 || rateLimit !== undefined);

const make = Effect.gen(function* () {
  const [adapter, store, clock] = yield* Effect.all([ChatAdapter, Store, Clock.Clock]);
  /** In elapsed time. The key null is the whole adapter. */
  const ends = new Map(
    (yield* store.cooldowns(adapter.id)).map(({ channelKey, endsAt, length }) => [
      channelKey,
      elapsed(clock) + Math.min(endsAt - clock.currentTimeMillisUnsafe(), length),
    ]),
  );

  const left = (key: string | null): number => {
    const end = ends.get(key);
    if (end === undefined) return 0;
    const remaining = Math.ceil(end - elapsed(clock));
    if (remaining <= 0) ends.delete(key);
    return Math.max(0, remaining);
  };

  return {
    /** How many milliseconds the chat still has to stay quiet. */
    remaining: (chat: Chat): number => Math.max(left(null), left(channelKey(chat))),

    /** Starts the cooldown that an error asks for, if any. It holds even when it cannot be stored. */
    observe: Effect.fnUntraced(function* (
      { rateLimit, retryAfterMs }: GatewayTransportError,
      chat: Chat,
    ): Effect.fn.Return<void> {
      if (!rateLimit && !retryAfterMs) return;
      const key = rateLimit?.scope === "adapter" ? null : channelKey(chat);
      const length = Math.max(retryAfterMs || DEFAULT_WAIT, left(key));
      ends.set(key, elapsed(clock) + length);
      const endsAt = clock.currentTimeMillisUnsafe() + length;
      yield* Effect.ignore(store.saveCooldown(adapter.id, { channelKey: key, endsAt, length }));
    }),
  };
});

export class Cooldowns extends Context.Service<Cooldowns>()("crumble/Cooldowns", { make }) {
  static readonly layer = Layer.effect(this, make);
}
