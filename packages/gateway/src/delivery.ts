/** Sends a receipt's parts in order and records each. A send that may have arrived is looked for, not repeated. */
import { Clock, Effect } from "effect";
import type { Cursor, OwnMessage, Request } from "./abilities.ts";
import type { GatewayTransportError, OutboundMessage } from "./adapter.ts";
import type { Attempts, Backoff } from "./attempts.ts";
import type { Session } from "./connection.ts";
import { isPrompted, nonceOf, type Receipt, Stopped } from "./receipt.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";

export interface Delivery {
  /** Gives the receipt with the ID of the owner's DM filled in. */
  readonly address: (receipt: Receipt, backoff: Backoff) => Effect.Effect<Receipt, Stopped>;
  /** Stops a receipt from a backup if the original may have dealt with it. */
  readonly checkRestored: (receipt: Receipt, backoff: Backoff) => Effect.Effect<void, Stopped>;
  readonly deliver: (
    receipt: Receipt,
    backoff: Backoff,
    parts: ReadonlyArray<string>,
  ) => Effect.Effect<void, Stopped>;
}

/** How far our clock may be ahead of the platform's. */
const CLOCK_SKEW = 5 * 60_000;
/** After this many failures in a row to read the history, a repeat is better than more delay. */
const MAX_FAILED_LOOKS = 3;

/** Everything that the receipt has still to send comes after this. */
const cursorOf = (receipt: Receipt, lastSentId: string | null): Cursor => ({
  at: receipt.sentAt ?? receipt.createdAt - CLOCK_SKEW,
  messageId: lastSentId ?? (isPrompted(receipt) ? receipt.messageId : undefined),
});

const mayHaveArrived = ({ status, rateLimit }: GatewayTransportError): boolean =>
  !rateLimit && (status === undefined || status === 408 || status >= 500);

/** A reply can come out plain, but never as a reply to something else. */
const looksLike = (message: OutboundMessage, own: OwnMessage): boolean =>
  own.text.trim() === message.text.trim() && (own.replyTo === undefined || own.replyTo === message.replyTo);

export const make = Effect.fnUntraced(function* ({
  persevere,
}: Attempts): Effect.fn.Return<Delivery, never, Store> {
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  /** The first of our messages that fits and that no receipt has recorded, which tells equal texts apart. */
  const findUnrecorded = Effect.fnUntraced(function* (
    { connection: { history }, call }: Session,
    receipt: Receipt,
    from: Cursor,
    fits: (own: OwnMessage) => boolean,
  ): Effect.fn.Return<string | undefined, GatewayTransportError> {
    if (!history) return undefined;
    for (let next: Cursor | undefined = from; next;) {
      const cursor: Cursor = next;
      const page = yield* call(() => history.read(receipt, cursor));
      for (const { id } of page.own.filter(fits)) {
        if (!(yield* insist(store.association({ ...receipt, messageId: id }, 0)))) return id;
      }
      next = page.next;
    }
    return undefined;
  });

  /** Sends one part, unless it turns out to be there already. */
  const settle = Effect.fnUntraced(function* (
    receipt: Receipt,
    backoff: Backoff,
    message: OutboundMessage,
    { cursor, inDoubt }: { readonly cursor: Cursor; inDoubt: boolean },
  ): Effect.fn.Return<{ readonly id: string; readonly found: boolean }, Stopped> {
    let failedLooks = 0;
    let looked = false;

    const look = (session: Session): Request<string | undefined> =>
      Effect.catchIf(
        findUnrecorded(session, receipt, cursor, (own) => looksLike(message, own)),
        (error) =>
          !session.hasEnded() && !error.rateLimit && (error.permanent || ++failedLooks > MAX_FAILED_LOOKS),
        () => Effect.undefined,
      );
    const send = (session: Session): Request<string> =>
      Effect.tapError(
        session.call(() => session.connection.send(message)),
        (error) => Effect.sync(() => void (inDoubt ||= mayHaveArrived(error))),
      );

    // Looking and sending are separate requests, so permission and cooldown are checked between them.
    for (;;) {
      let looking = false;
      const id = yield* persevere(receipt, backoff, (session) => {
        looking = inDoubt && !looked && session.connection.history !== undefined;
        looked = false;
        return looking ? look(session) : send(session);
      });
      if (id !== undefined) return { id, found: looking };
      looked = true;
    }
  });

  const checkRestored: Delivery["checkRestored"] = (receipt, backoff) =>
    persevere(receipt, backoff, (session): Request<Stopped | undefined> => {
      if (!session.connection.history) return Effect.succeed(UNVERIFIABLE);
      // With parts, the look for each of them does the job.
      if (receipt.input === null) return Effect.undefined;
      const isAnswer = (own: OwnMessage): boolean => own.replyTo === receipt.messageId;
      return Effect.map(findUnrecorded(session, receipt, cursorOf(receipt, null), isAnswer), (id) =>
        id === undefined ? undefined : ALREADY_ANSWERED,
      );
    }).pipe(Effect.flatMap((stopped) => stopped ?? Effect.void));

  const address: Delivery["address"] = Effect.fnUntraced(function* (receipt, backoff) {
    const channelId = yield* persevere(receipt, backoff, ({ connection: { directChannel }, call }) =>
      directChannel
        ? call(() => directChannel(receipt.ownerId))
        : insist(store.lastDirectChannel(receipt.adapterId, receipt.ownerId)),
    );
    if (channelId === undefined) {
      return yield* new Stopped({ state: "failed", reason: "the owner has to write a direct message first" });
    }
    return { ...receipt, channelId };
  });

  const deliver: Delivery["deliver"] = Effect.fnUntraced(function* (receipt, backoff, parts) {
    let inDoubt = receipt.resumed && receipt.input === null;
    let { lastSentId } = receipt;
    for (const [part, text] of parts.entries()) {
      if (part < receipt.sentParts) continue;
      const replyTo = part === 0 && isPrompted(receipt) ? receipt.messageId : undefined;
      const message = { channelId: receipt.channelId, replyTo, text, nonce: nonceOf(receipt, part) };
      const cursor = cursorOf(receipt, lastSentId);
      const { id, found } = yield* settle(receipt, backoff, message, { cursor, inDoubt });
      // After a restore, the parts that follow can be there too.
      inDoubt = found;
      lastSentId = id;
      const sent = store.saveSent(receipt.id, part, id);
      const ending = { state: "delivered", reason: null, at: clock.currentTimeMillisUnsafe() } as const;
      const isLast = part === parts.length - 1;
      yield* insist(isLast ? store.atomically(Effect.andThen(sent, store.finish(receipt.id, ending))) : sent);
    }
  });

  return { address, checkRestored, deliver };
});

const ALREADY_ANSWERED = new Stopped({
  state: "refused",
  reason: "it was answered after the backup was taken",
});
const UNVERIFIABLE = new Stopped({
  state: "failed",
  reason: "it was pending in a backup, and this platform cannot tell whether it was answered since",
});
