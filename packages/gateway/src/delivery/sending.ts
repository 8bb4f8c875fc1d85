/** Sends one message. One that may have arrived already is looked for in history, and not repeated. */
import { Effect } from "effect";
import type { Cursor, OwnMessage, Request } from "../abilities.ts";
import type { GatewayTransportError, OutboundMessage } from "../adapter.ts";
import type { Attempts } from "./attempts.ts";
import type { Backoff } from "../connection/recovery.ts";
import type { Session } from "../connection/connection.ts";
import { MAX_FAILURES } from "../limits.ts";
import { isPrompted, questionIdOf, type Receipt, type Stopped } from "../store/receipt.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";

type Where = Pick<Receipt, "adapterId" | "channelId" | "parentChannelId" | "isDirectMessage">;

export interface Sent {
  readonly id: string;
  /** It was in history, from an earlier attempt. */
  readonly found: boolean;
}

/** Moves on with each page, so that a search which fails goes on from there. */
export interface Search {
  cursor: Cursor;
}

export interface Sending {
  /** `cursor` is a point before the message, and `inDoubt` says that it may have been sent before this call. */
  readonly settle: (
    receipt: Receipt,
    backoff: Backoff,
    message: OutboundMessage,
    earlier: { readonly cursor: Cursor; readonly inDoubt: boolean },
  ) => Effect.Effect<Sent, Stopped>;
  /** The first of our messages that fits and that no receipt has recorded, which tells equal texts apart. */
  readonly findUnrecorded: (
    session: Session,
    where: Where,
    search: Search,
    fits: (own: OwnMessage) => boolean,
  ) => Request<string | undefined>;
}

/** How far our clock may be ahead of the platform's. */
const CLOCK_SKEW = 5 * 60_000;
/** After this many errors in a row from the history, a repeat is better than more delay. */
const MAX_FAILED_LOOKS = 3;

/** A point before anything that we send from `time` on, by our own clock. */
export const cursorAt = (time: number): Cursor => ({ at: time - CLOCK_SKEW });

/** Everything that the receipt has still to send comes after this. */
export const cursorOf = (receipt: Receipt, lastSentId: string | null): Cursor => ({
  at: receipt.sentAt ?? cursorAt(receipt.createdAt).at,
  messageId: lastSentId ?? (isPrompted(receipt) ? questionIdOf(receipt) : undefined),
});

export const mayHaveArrived = ({ status, rateLimit }: GatewayTransportError): boolean =>
  !rateLimit && (status === undefined || status === 408 || status >= 500);

/** A reply can come out plain, but never as a reply to something else. */
const looksLike = (message: OutboundMessage, own: OwnMessage): boolean =>
  own.text.trim() === message.text.trim() && (own.replyTo === undefined || own.replyTo === message.replyTo);

export const make = Effect.fnUntraced(function* (
  { persevere }: Attempts,
  onSent: (receipt: Receipt) => void,
): Effect.fn.Return<Sending, never, Store> {
  const store = yield* Store;

  const findUnrecorded: Sending["findUnrecorded"] = Effect.fnUntraced(
    function* (session, where, search, fits) {
      const { history } = session.connection;
      if (!history) return undefined;
      for (;;) {
        const page = yield* session.call(() => history.read(where, search.cursor));
        for (const { id } of page.own.filter(fits)) {
          if (!(yield* retryStorage(store.association({ ...where, messageId: id }, 0)))) return id;
        }
        if (!page.next) return undefined;
        search.cursor = page.next;
      }
    },
  );

  const settle: Sending["settle"] = Effect.fnUntraced(function* (receipt, backoff, message, earlier) {
    let { inDoubt } = earlier;
    let failedLooks = 0;
    let looked = false;

    const search = { cursor: earlier.cursor };

    /** Silence is more likely the network than the history, and a send would be the first thing to get through. */
    const isHopeless = ({ permanent, status }: GatewayTransportError): boolean =>
      permanent ||
      backoff.failures >= MAX_FAILURES - 1 ||
      (status !== undefined && ++failedLooks > MAX_FAILED_LOOKS);
    const look = (session: Session): Request<string | undefined> =>
      Effect.catchIf(
        findUnrecorded(session, receipt, search, (own) => looksLike(message, own)).pipe(
          Effect.tap(() => Effect.sync(() => (failedLooks = 0))),
        ),
        (error) => !session.hasEnded() && !error.rateLimit && isHopeless(error),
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
      if (id !== undefined && !looking) onSent(receipt);
      if (id !== undefined) return { id, found: looking };
      looked = true;
    }
  });

  return { settle, findUnrecorded };
});
