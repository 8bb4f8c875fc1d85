/** Sends one message. One that may have arrived already is looked for in history, and not repeated. */
import { Context, Effect, Layer } from "effect";
import type { Cursor, OwnMessage, Place, Request } from "../abilities.ts";
import { ChatAdapter, type GatewayTransportError, type OutboundMessage } from "../adapter.ts";
import type { Channel } from "../chat.ts";
import { Recovery } from "../connection/recovery.ts";
import type { Session } from "../connection/session.ts";
import { MAX_FAILURES } from "../limits.ts";
import { retryStorage } from "../store-error.ts";
import type { BaseReceipt, Stopped } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { Attempts } from "./attempts.ts";
import type { Backoff } from "./backoff.ts";

/** A receipt whose chat has a known ID. */
export type Addressed<R extends BaseReceipt = BaseReceipt> = R & { readonly chat: Channel };

/** Its cursor moves on with each page, so that a search which fails goes on from there. */
export interface Search {
  cursor: Cursor;
}

export interface Sent {
  readonly id: string;
  /** An earlier attempt had arrived. */
  readonly wasFound: boolean;
}

/** How far our clock may be ahead of the platform's. A mistake about summer time makes that an hour. */
const CLOCK_SKEW = 65 * 60_000;
/** After this many errors in a row from the history, a repeat is better than more delay. */
const MAX_FAILED_LOOKS = 3;

/** A point before anything that we send from `time` on, by our own clock. */
export const cursorAt = (time: number): Cursor => ({ at: time - CLOCK_SKEW });

/** Everything that the receipt has still to send comes after this. */
export const cursorOf = ({ origin, createdAt }: BaseReceipt, lastSentId?: string): Cursor => ({
  at: origin.sentAt ?? cursorAt(createdAt).at,
  messageId: lastSentId ?? origin.messageId,
});

export const mayHaveArrived = ({ status, rateLimit, mayHaveArrived }: GatewayTransportError): boolean =>
  mayHaveArrived ?? (!rateLimit && (status === undefined || status === 408 || status >= 500));

/** The nonce decides, where history gives it back. A reply can come out as a plain message, but never as a reply to something else. */
const looksLike = (message: OutboundMessage, own: OwnMessage): boolean =>
  own.nonce === undefined
    ? own.text.trim() === message.text.trim() &&
      (own.replyTo === undefined || own.replyTo === message.replyTo)
    : own.nonce === message.nonce;

const make = Effect.gen(function* () {
  const { id: adapterId } = yield* ChatAdapter;
  const store = yield* Store;
  const attempts = yield* Attempts;
  const recovery = yield* Recovery;

  /** The first of our messages that fits and that no receipt has recorded. That tells equal texts apart. */
  const findUnrecorded = Effect.fnUntraced(function* (
    session: Session,
    place: Place,
    search: Search,
    fits: (own: OwnMessage) => boolean,
  ): Effect.fn.Return<string | undefined, GatewayTransportError> {
    const { history } = session.connection;
    if (!history) return undefined;
    for (;;) {
      const page = yield* session.call(() => history.read(place, search.cursor));
      for (const { id } of page.own.filter(fits)) {
        if (
          !(yield* retryStorage(store.association({ adapterId, channelId: place.channelId, messageId: id })))
        )
          return id;
      }
      if (!page.next) return undefined;
      search.cursor = page.next;
    }
  });

  /** `cursor` is a point before the message. */
  const sendOnce = Effect.fnUntraced(function* (
    receipt: Addressed,
    backoff: Backoff,
    message: OutboundMessage,
    { cursor, isInDoubt }: { readonly cursor: Cursor; readonly isInDoubt: boolean },
  ): Effect.fn.Return<Sent, Stopped> {
    const search = { cursor };
    let failedLooks = 0;
    let hasJustLooked = false;

    /** An error without a status is more likely the network than the history, so it is no reason to stop looking. */
    const cannotLook = ({ permanent, status }: GatewayTransportError): boolean =>
      permanent ||
      backoff.failures >= MAX_FAILURES - 1 ||
      (status !== undefined && ++failedLooks > MAX_FAILED_LOOKS);
    const look = (session: Session): Request<string | undefined> =>
      findUnrecorded(session, receipt.chat, search, (own) => looksLike(message, own)).pipe(
        Effect.tap(() => Effect.sync(() => (failedLooks = 0))),
        Effect.catchIf(
          (error) => !session.hasEnded() && !error.rateLimit && cannotLook(error),
          () => Effect.undefined,
        ),
      );
    const send = (session: Session): Request<string> =>
      Effect.tapError(
        session.call(
          () => session.connection.send(message),
          message.attachment?.bytes.length ?? message.file?.text.length,
        ),
        (error) => Effect.sync(() => void (isInDoubt ||= mayHaveArrived(error))),
      );

    // Looking and sending are separate requests, so permission and cooldown are checked between them.
    for (;;) {
      let isLooking = false;
      const id = yield* attempts.untilDone(receipt, backoff, (session) => {
        isLooking = isInDoubt && !hasJustLooked && session.connection.history !== undefined;
        hasJustLooked = false;
        return isLooking ? look(session) : send(session);
      });
      if (!isLooking) recovery.chatWorks(receipt.chat);
      if (id !== undefined) return { id, wasFound: isLooking };
      hasJustLooked = true;
    }
  });

  return { sendOnce, findUnrecorded };
});

export class Sender extends Context.Service<Sender>()("crumble/Sender", { make }) {
  static readonly layer = Layer.effect(this, make);
}
