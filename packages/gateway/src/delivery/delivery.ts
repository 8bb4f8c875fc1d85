/** Sends a receipt's parts in order, and records each. */
import { Clock, Effect } from "effect";
import type { OwnMessage, Request } from "../abilities.ts";
import { ChatAdapter, type OutboundMessage } from "../adapter.ts";
import type { Attempts } from "./attempts.ts";
import type { Backoff, Recovery } from "../connection/recovery.ts";
import type { Composed } from "../text/compose.ts";
import { isPrompted, nonceOf, OWNER_DM, questionIdOf, type Receipt, Stopped } from "../store/receipt.ts";
import { cursorAt, cursorOf, type Sending } from "./sending.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";

export type Aside = Pick<OutboundMessage, "text" | "buttons"> & {
  /** Tells it from the receipt's other messages. */
  readonly key: string;
};

export interface Delivery {
  /** Gives the receipt with the ID of the owner's DM filled in. */
  readonly address: (receipt: Receipt, backoff: Backoff) => Effect.Effect<Receipt, Stopped>;
  /** Stops a receipt from a backup if the original may have dealt with it. */
  readonly checkRestored: (receipt: Receipt, backoff: Backoff) => Effect.Effect<void, Stopped>;
  readonly deliver: (receipt: Receipt, backoff: Backoff, composed: Composed) => Effect.Effect<void, Stopped>;
  /** Tells the owner why a turn is held up, unless they have been told once. */
  readonly explainDelay: (receipt: Receipt, text: string) => Effect.Effect<void>;
  /** Sends a message about a running turn, in no queue. It is not sent again after a restart. */
  readonly tell: (
    receipt: Receipt,
    aside: Aside,
  ) => Effect.Effect<{ readonly channelId: string; readonly messageId: string }, Stopped>;
}

interface Progress {
  readonly receipt: Receipt;
  readonly backoff: Backoff;
  sentParts: number;
  lastSentId: string | null;
  /** The next part may be in the chat already. */
  inDoubt: boolean;
}

const FILE_NOTE = "The whole text is in this file.";
const ALREADY_ANSWERED = new Stopped({
  state: "refused",
  reason: "it was answered after the backup was taken",
});
const UNVERIFIABLE = new Stopped({
  state: "failed",
  reason: "it was pending in a backup, and this platform cannot tell whether it was answered since",
});

export const make = Effect.fnUntraced(function* (
  { persevere }: Attempts,
  { settle, findUnrecorded }: Sending,
  recovery: Recovery,
): Effect.fn.Return<Delivery, never, ChatAdapter | Store> {
  const { maxMessageLength } = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;

  const checkRestored: Delivery["checkRestored"] = (receipt, backoff) => {
    const search = { cursor: cursorOf(receipt, null) };
    return persevere(receipt, backoff, (session): Request<Stopped | undefined> => {
      if (!session.connection.history) return Effect.succeed(UNVERIFIABLE);
      // With parts, the look for each of them does the job.
      if (receipt.input === null) return Effect.undefined;
      const isAnswer = (own: OwnMessage): boolean => own.replyTo === questionIdOf(receipt);
      return Effect.map(findUnrecorded(session, receipt, search, isAnswer), (id) =>
        id === undefined ? undefined : ALREADY_ANSWERED,
      );
    }).pipe(Effect.flatMap((stopped) => stopped ?? Effect.void));
  };

  const address: Delivery["address"] = Effect.fnUntraced(function* (receipt, backoff) {
    const channelId = yield* persevere(receipt, backoff, ({ connection: { directChannel }, call }) =>
      directChannel
        ? call(() => directChannel(receipt.ownerId))
        : retryStorage(store.lastDirectChannel(receipt.adapterId, receipt.ownerId)),
    );
    if (channelId !== undefined) return { ...receipt, channelId };
    return yield* new Stopped({ state: "failed", reason: "the owner has to write a direct message first" });
  });

  const sendPart = Effect.fnUntraced(function* (
    progress: Progress,
    content: Pick<OutboundMessage, "text" | "file">,
    isLast: boolean,
  ): Effect.fn.Return<void, Stopped> {
    const { receipt, backoff, sentParts, inDoubt } = progress;
    const replyTo = sentParts === 0 && isPrompted(receipt) ? questionIdOf(receipt) : undefined;
    const nonce = nonceOf(receipt, content.file ? "file" : sentParts);
    const message = {
      channelId: receipt.channelId,
      replyTo,
      nonce,
      ...content,
      ...(receipt.isLiteral && { isLiteral: true }),
    };
    const { id, found } = yield* settle(receipt, backoff, message, {
      cursor: cursorOf(receipt, progress.lastSentId),
      inDoubt,
    });
    // After a restore, the parts that follow can be there too.
    progress.inDoubt = found;
    progress.lastSentId = id;
    const sent = store.saveSent(receipt.id, progress.sentParts++, id);
    const ending = { state: "delivered", reason: null, at: clock.currentTimeMillisUnsafe() } as const;
    yield* retryStorage(
      isLast ? store.atomically(Effect.andThen(sent, store.finish(receipt.id, ending))) : sent,
    );
  });

  /** Gives false when the platform refuses the file. */
  const sendFile = (progress: Progress, text: string): Effect.Effect<boolean, Stopped> =>
    sendPart(
      progress,
      { text: FILE_NOTE, file: { name: progress.receipt.isLiteral ? "message.txt" : "answer.md", text } },
      true,
    ).pipe(
      Effect.as(true),
      Effect.catchIf(
        (stopped) => stopped.byPlatform === true,
        () => Effect.succeed(false),
      ),
    );

  const deliver: Delivery["deliver"] = Effect.fnUntraced(function* (receipt, backoff, { parts, file }) {
    const { sentParts, lastSentId } = receipt;
    const progress = {
      receipt,
      backoff,
      sentParts,
      lastSentId,
      inDoubt: receipt.resumed && receipt.input === null,
    };
    if (file !== null && sentParts <= 1) {
      if (sentParts === 0) yield* sendPart(progress, { text: parts[0] ?? "" }, false);
      if (yield* sendFile(progress, file)) return;
      yield* retryStorage(store.dropFile(receipt.id, parts));
    }
    for (const text of parts.slice(progress.sentParts)) {
      yield* sendPart(progress, { text }, progress.sentParts === parts.length - 1);
    }
  });

  const tell: Delivery["tell"] = Effect.fnUntraced(function* (about, { key, ...content }) {
    const backoff = recovery.backoff();
    const receipt = about.channelId === OWNER_DM ? yield* address(about, backoff) : about;
    const { channelId } = receipt;
    const earlier = {
      cursor: cursorAt(Math.min(clock.currentTimeMillisUnsafe(), about.sentAt ?? Infinity)),
      inDoubt: false,
    };
    const { id } = yield* settle(
      receipt,
      backoff,
      { channelId, nonce: nonceOf(receipt, key), ...content },
      earlier,
    );
    if (channelId === about.channelId) yield* Effect.ignore(store.saveAside(receipt.id, id));
    return { channelId, messageId: id };
  });

  const explainDelay: Delivery["explainDelay"] = (receipt, text) =>
    Effect.ignore(
      Effect.flatMap(store.markDelayExplained(receipt.id), (isFirst) =>
        isFirst
          ? tell(receipt, { key: "delay", text: `⏳ ${text}`.slice(0, maxMessageLength) })
          : Effect.void,
      ),
    );

  return { address, checkRestored, deliver, tell, explainDelay };
});
