/** Reads one gap from the platform's history, and feeds what the owner wrote there through the normal path. */
import { Effect, type Latch, Semaphore } from "effect";
import type { Cursor, Place } from "../abilities.ts";
import type { Access } from "../connection/access.ts";
import type { GatewayMessage, GatewayTransportError } from "../adapter.ts";
import type { Attempts } from "../delivery/attempts.ts";
import { whyNotAllowed } from "../authorization.ts";
import type { Connection } from "../connection/connection.ts";
import type { Intake } from "../intake/intake.ts";
import { OWNER_DM } from "../store/receipt.ts";
import type { Gap } from "../reports.ts";
import type { StoreError } from "../store-error.ts";

export interface Sources {
  readonly access: Access;
  readonly connection: Connection;
  readonly attempts: Attempts;
  readonly intake: Intake;
}

/** What came of reading a chat from one of its messages on. */
export type Reading = "read" | "message missing" | "unreadable";

/**
 * Gives an effect that reads the gap, and that goes on from the page where it failed when it is run again. It gives
 * the owner's messages there, or undefined if the connection cannot read that place. `urgent` opens when
 * a live message waits for it.
 */
export type Read = (
  gap: Pick<Gap, "channelId" | "parentChannelId">,
  options: {
    readonly cursor: Cursor;
    readonly urgent: Latch.Latch;
    /** Stops at this time, and passes nothing on. */
    readonly onlyLookUntil?: number;
  },
) => Effect.Effect<
  { readonly messages: ReadonlyArray<GatewayMessage>; readonly end: Cursor } | undefined,
  GatewayTransportError | StoreError
>;

const BACKGROUND_READS = 3;
/** Constant traffic slows catching up, and must not stop it. */
const MAX_COURTESY = "1 second";

export const make = ({ access, attempts, intake }: Sources): Read => {
  const background = Semaphore.makeUnsafe(BACKGROUND_READS);
  const takeTurn = Effect.andThen(
    background.takeScoped(1),
    Effect.timeoutOption(attempts.quiet, MAX_COURTESY),
  );

  return (gap, { urgent, onlyLookUntil, ...options }) => {
    const written = new Map<string, GatewayMessage>();
    const answered = new Set<string>();
    let cursor: Cursor | undefined = options.cursor;
    /** Where a later read would go on. Undefined until a page has been read. */
    let end: Cursor | undefined;

    const readPage = Effect.fnUntraced(function* (
      from: Cursor,
    ): Effect.fn.Return<Cursor | undefined, GatewayTransportError> {
      const isDirectMessage = gap.channelId === OWNER_DM;
      const channelId = isDirectMessage
        ? yield* attempts.once(OWNER_DM, ({ connection: { directChannel }, call }) =>
            directChannel ? call(() => directChannel(access.config.ownerId)) : Effect.undefined,
          )
        : gap.channelId;
      if (channelId === undefined) return undefined;
      const place: Place = { channelId, parentChannelId: gap.parentChannelId, isDirectMessage };
      const page = yield* attempts.once(channelId, ({ connection: { history }, call }) =>
        history ? call(() => history.read(place, from)) : Effect.undefined,
      );
      if (!page) return undefined;
      const last = page.messages.at(-1);
      end = page.next ?? (last ? { at: last.sentAt ?? from.at, messageId: last.id } : from);
      for (const message of page.messages) {
        if (!whyNotAllowed(access.config, message.senderId, message)) written.set(message.id, message);
      }
      // A reply of ours means that it has been answered, even if by the original of this backup.
      for (const { replyTo } of page.own) if (replyTo !== undefined) answered.add(replyTo);
      return page.next;
    });

    return Effect.gen(function* () {
      while (cursor && cursor.at <= (onlyLookUntil ?? Infinity)) {
        const turn = urgent.isOpen() ? Effect.void : Effect.raceFirst(takeTurn, urgent.await);
        cursor = yield* Effect.scoped(Effect.andThen(turn, readPage(cursor)));
      }
      if (onlyLookUntil !== undefined) return end && { messages: [...written.values()], end };
      const messages = [...written.values()].filter(
        (message) => (message.sentAt ?? 0) >= access.openedAt(message),
      );
      yield* Effect.forEach(
        messages,
        (message) => (answered.has(message.id) ? intake.onAnswered(message) : intake.onMissed(message)),
        { concurrency: 100, discard: true },
      );
      return end && { messages, end };
    });
  };
};
