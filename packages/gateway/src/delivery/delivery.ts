/** Sends a receipt's parts in order, and records each. */
import { Clock, Context, Effect, Layer } from "effect";
import type { Request } from "../abilities.ts";
import { ChatAdapter, type OutboundMessage } from "../adapter.ts";
import { type Channel, channelOf } from "../chat.ts";
import { retryStorage } from "../store-error.ts";
import {
  type BaseReceipt,
  type Content,
  nonceOf,
  partsBeforeFile,
  type Progress,
  Stopped,
  type Unanswered,
} from "../store/receipt.ts";
import type { EndState } from "../store/receipts.ts";
import { Store } from "../store/store.ts";
import { isNote } from "../text/notices.ts";
import { Attempts } from "./attempts.ts";
import { Backoff } from "./backoff.ts";
import { Doubt } from "./doubt.ts";
import { type Addressed, cursorAt, cursorOf, Sender, type Sent } from "./sender.ts";

/** A message about a running turn. `key` tells it from the receipt's other messages. */
interface Aside {
  readonly key: string;
  readonly text: string;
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
const FILE_GONE = new Stopped({ state: "failed", reason: "its file is no longer stored" });
const NO_DM = new Stopped({ state: "failed", reason: "the owner has to write a direct message first" });

const make = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const attempts = yield* Attempts;
  const sender = yield* Sender;
  const doubt = new Doubt();

  const findDm = Effect.fnUntraced(function* (
    receipt: BaseReceipt,
    backoff: Backoff,
  ): Effect.fn.Return<Channel, Stopped> {
    const channelId = yield* attempts.untilDone(receipt, backoff, ({ connection: { directChannel }, call }) =>
      directChannel
        ? call(() => directChannel(receipt.ownerId))
        : retryStorage(store.lastDirectChannel(adapter.id, receipt.ownerId)),
    );
    return channelId === undefined ? yield* NO_DM : channelOf({ channelId, isDirectMessage: true });
  });

  /** Stops a receipt from a backup if the original may have dealt with it. Parts are looked for one by one anyway. */
  const checkBackup = (
    receipt: Addressed,
    backoff: Backoff,
    { isQuestion }: { readonly isQuestion: boolean },
  ): Effect.Effect<void, Stopped> => {
    const search = { cursor: cursorOf(receipt) };
    return attempts
      .untilDone(receipt, backoff, (session): Request<Stopped | undefined> => {
        if (!session.connection.history) return Effect.succeed(UNVERIFIABLE);
        if (!isQuestion) return Effect.undefined;
        const answer = sender.findUnrecorded(
          session,
          receipt.chat,
          search,
          ({ replyTo, text }) => replyTo === receipt.origin.messageId && !isNote(text),
        );
        return Effect.map(answer, (id) => (id === undefined ? undefined : ALREADY_ANSWERED));
      })
      .pipe(Effect.flatMap((stopped) => stopped ?? Effect.void));
  };

  const deliver = Effect.fnUntraced(function* (
    receipt: Addressed<BaseReceipt & Progress>,
    backoff: Backoff,
    { parts, file, isLiteral, attachment }: Content,
  ): Effect.fn.Return<EndState, Stopped> {
    const { id, chat, origin } = receipt;
    let { sentParts, lastSentId } = receipt;
    let isInDoubt = doubt.covers(receipt);
    let ended: EndState | undefined;

    const record = (sent: Sent, isLast: boolean): Effect.Effect<unknown> => {
      // After a restore, the parts that follow can be there too.
      isInDoubt = sent.wasFound;
      if (!sent.wasFound) doubt.noteSent(receipt);
      lastSentId = sent.id;
      const saving = store.saveSent(id, sentParts++, sent.id);
      const step = isLast
        ? Effect.andThen(saving, store.finish(id, "delivered", clock.currentTimeMillisUnsafe()))
        : Effect.as(saving, undefined);
      return Effect.map(retryStorage(store.atomically(step, chat.channelId)), (state) => (ended = state));
    };

    const send = (
      body: Pick<OutboundMessage, "text" | "file" | "attachment">,
      isLast: boolean,
    ): Effect.Effect<unknown, Stopped> => {
      const replyTo = sentParts === 0 ? origin.messageId : undefined;
      const nonce = nonceOf(receipt, body.file ? "file" : sentParts);
      const message = { channelId: chat.channelId, replyTo, nonce, ...body, ...(isLiteral && { isLiteral }) };
      const search = { cursor: cursorOf(receipt, lastSentId), isInDoubt };
      return Effect.flatMap(sender.sendOnce(receipt, backoff, message, search), (sent) =>
        record(sent, isLast),
      );
    };

    if (receipt.source === "backup" && origin._tag !== "Control")
      yield* checkBackup(receipt, backoff, { isQuestion: false });
    if (attachment !== undefined && sentParts === 0) {
      const bytes = yield* retryStorage(store.attachmentBytes(id));
      if (!bytes) return yield* FILE_GONE;
      yield* send({ text: parts.join(""), attachment: { name: attachment, bytes } }, true);
    }
    const beforeFile = partsBeforeFile(parts);
    if (file !== null && sentParts <= beforeFile) {
      for (const text of parts.slice(sentParts, beforeFile)) yield* send({ text }, false);
      yield* Effect.catchIf(
        send({ text: FILE_NOTE, file: { name: isLiteral ? "message.txt" : "answer.md", text: file } }, true),
        (stopped) => stopped.platformError === "refused",
        () => retryStorage(store.dropFile(id, parts)),
      );
      if (sentParts > beforeFile) return ended ?? "refused";
    }
    for (const text of parts.slice(sentParts)) yield* send({ text }, sentParts === parts.length - 1);
    // When the file of a short text is refused, no part is left whose commit would end the receipt.
    ended ??= yield* retryStorage(store.finish(id, "delivered", clock.currentTimeMillisUnsafe()));
    return ended ?? "refused";
  });

  const tell = Effect.fnUntraced(function* (
    receipt: Unanswered,
    { key, text }: Aside,
  ): Effect.fn.Return<void, Stopped> {
    const message = { channelId: receipt.chat.channelId, nonce: nonceOf(receipt, key), text };
    const cursor = cursorAt(Math.min(clock.currentTimeMillisUnsafe(), receipt.origin.sentAt ?? Infinity));
    const { id } = yield* sender.sendOnce(receipt, new Backoff({ isStored: false }), message, {
      cursor,
      isInDoubt: false,
    });
    yield* Effect.ignore(store.saveAside(receipt.id, id));
  });

  return {
    /** Asks the platform for the ID of the owner's DM. */
    findDm,
    checkBackup,
    /** Sends what is left of the content, and gives the state in which the receipt has ended. */
    deliver,
    /** Sends a message about a running turn. It waits in no queue, and is not sent again after a restart. */
    tell,
    /** Tells the owner why a turn is held up, unless they have been told once. */
    explainDelay: (receipt: Unanswered, text: string): Effect.Effect<void> =>
      Effect.ignore(
        Effect.flatMap(store.markDelayExplained(receipt.id), (isFirst) =>
          isFirst
            ? tell(receipt, { key: "delay", text: `⏳ ${text}`.slice(0, adapter.maxMessageLength) })
            : Effect.void,
        ),
      ),
  };
});

export class Delivery extends Context.Service<Delivery>()("crumble/Delivery", { make }) {
  static readonly layer = Layer.effect(this, make);
}
