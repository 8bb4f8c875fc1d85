/** Reads one gap from the platform's history, and feeds what the owner wrote there through the normal path. */
import { Clock, Effect, type Latch, Semaphore } from "effect";
import type { Cursor, Place } from "../abilities.ts";
import type { Access } from "../access.ts";
import type { GatewayMessage, GatewayTransportError } from "../adapter.ts";
import { refusal } from "../authorization.ts";
import type { Connection } from "../connection.ts";
import type { Cooldowns } from "../cooldowns.ts";
import type { Accept } from "../intake.ts";
import { OWNER_DM } from "../receipt.ts";
import type { Gap } from "../reports.ts";
import type { StoreError } from "../store-error.ts";

export interface Sources {
  readonly access: Access;
  readonly connection: Connection;
  readonly cooldowns: Cooldowns;
  /** Waits until no answer is being sent. */
  readonly quiet: Effect.Effect<void>;
  readonly accept: Accept;
}

/**
 * Gives an effect that reads the gap, and that goes on from the page where it failed when it is run again.
 * `urgent` opens when a live message waits for it, and `earliest` is the oldest time that may be taken up.
 */
export type Read = (
  gap: Gap,
  urgent: Latch.Latch,
  earliest: () => number,
) => Effect.Effect<void, GatewayTransportError | StoreError>;

const BACKGROUND_READS = 3;
/** Constant traffic slows catching up, and must not stop it. */
const MAX_COURTESY = "1 second";

export const make = ({ access, connection, cooldowns, quiet, accept }: Sources): Read => {
  const background = Semaphore.makeUnsafe(BACKGROUND_READS);
  const takeTurn = Effect.andThen(background.takeScoped(1), Effect.timeoutOption(quiet, MAX_COURTESY));

  return (gap, urgent, earliest) => {
    const written = new Map<string, GatewayMessage>();
    let cursor: Cursor | undefined = { at: Math.max(gap.since, earliest()) };

    const readPage = Effect.fnUntraced(function* (
      from: Cursor,
    ): Effect.fn.Return<Cursor | undefined, GatewayTransportError> {
      const { connection: abilities, call } = yield* connection.session;
      const { history, directChannel } = abilities;
      const isDirectMessage = gap.channelId === OWNER_DM;
      const channelId = isDirectMessage
        ? directChannel && (yield* call(() => directChannel(access.config.ownerId)))
        : gap.channelId;
      if (!history || channelId === undefined) return undefined;
      yield* Effect.sleep(cooldowns.remaining(channelId, yield* Clock.currentTimeMillis));
      const place: Place = { channelId, parentChannelId: gap.parentChannelId, isDirectMessage };
      const page = yield* Effect.tapError(
        call(() => history.read(place, from)),
        (error) => Effect.flatMap(Clock.currentTimeMillis, (now) => cooldowns.observe(error, channelId, now)),
      );
      for (const message of page.messages) {
        if (!refusal(access.config, message.senderId, message)) written.set(message.id, message);
      }
      // A reply of ours means that it has been answered, even if by the original of this backup.
      for (const { replyTo } of page.own) if (replyTo !== undefined) written.delete(replyTo);
      return page.next;
    });

    return Effect.gen(function* () {
      while (cursor) {
        const turn = urgent.isOpen() ? Effect.void : Effect.raceFirst(takeTurn, urgent.await);
        cursor = yield* Effect.scoped(Effect.andThen(turn, readPage(cursor)));
      }
      const messages = [...written.values()].filter((message) => (message.sentAt ?? 0) >= earliest());
      yield* Effect.forEach(messages, accept, { concurrency: 100, discard: true });
    });
  };
};
