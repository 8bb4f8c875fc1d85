/** Sends one message. One that may have arrived already is looked for in history, and not repeated. */
import { Effect } from "effect";
import type { Cursor, OwnMessage, Request } from "./abilities.ts";
import type { GatewayTransportError, OutboundMessage } from "./adapter.ts";
import type { Attempts, Backoff } from "./attempts.ts";
import type { Session } from "./connection.ts";
import { isPrompted, type Receipt, type Stopped } from "./receipt.ts";
import { insist } from "./store-error.ts";
import { Store } from "./store.ts";

type Where = Pick<Receipt, "adapterId" | "channelId" | "parentChannelId" | "isDirectMessage">;

export interface Sent {
  readonly id: string;
  /** It was in history, from an earlier attempt. */
  readonly found: boolean;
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
    from: Cursor,
    fits: (own: OwnMessage) => boolean,
  ) => Request<string | undefined>;
}

/** How far our clock may be ahead of the platform's. */
const CLOCK_SKEW = 5 * 60_000;
/** After this many failures in a row to read the history, a repeat is better than more delay. */
const MAX_FAILED_LOOKS = 3;

/** A point before anything that we send from `time` on, by our own clock. */
export const cursorAt = (time: number): Cursor => ({ at: time - CLOCK_SKEW });

/** Everything that the receipt has still to send comes after this. */
export const cursorOf = (receipt: Receipt, lastSentId: string | null): Cursor => ({
  at: receipt.sentAt ?? cursorAt(receipt.createdAt).at,
  messageId: lastSentId ?? (isPrompted(receipt) ? receipt.messageId : undefined),
});

export const mayHaveArrived = ({ status, rateLimit }: GatewayTransportError): boolean =>
  !rateLimit && (status === undefined || status === 408 || status >= 500);

/** A reply can come out plain, but never as a reply to something else. */
const looksLike = (message: OutboundMessage, own: OwnMessage): boolean =>
  own.text.trim() === message.text.trim() && (own.replyTo === undefined || own.replyTo === message.replyTo);

export const make = Effect.fnUntraced(function* ({
  persevere,
}: Attempts): Effect.fn.Return<Sending, never, Store> {
  const store = yield* Store;

  const findUnrecorded: Sending["findUnrecorded"] = Effect.fnUntraced(function* (session, where, from, fits) {
    const { history } = session.connection;
    if (!history) return undefined;
    for (let next: Cursor | undefined = from; next;) {
      const cursor: Cursor = next;
      const page = yield* session.call(() => history.read(where, cursor));
      for (const { id } of page.own.filter(fits)) {
        if (!(yield* insist(store.association({ ...where, messageId: id }, 0)))) return id;
      }
      next = page.next;
    }
    return undefined;
  });

  const settle: Sending["settle"] = Effect.fnUntraced(function* (receipt, backoff, message, earlier) {
    let { inDoubt } = earlier;
    let failedLooks = 0;
    let looked = false;

    const look = (session: Session): Request<string | undefined> =>
      Effect.catchIf(
        findUnrecorded(session, receipt, earlier.cursor, (own) => looksLike(message, own)),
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

  return { settle, findUnrecorded };
});
