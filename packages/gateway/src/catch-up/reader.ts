/** Reads a chat from the platform's history, and puts what the owner wrote there in the inbox. */
import { Context, Effect, type Latch, Layer, Schedule, Semaphore } from "effect";
import type { Cursor, HistoryChannel } from "../abilities.ts";
import { ChatAdapter, type GatewayMessage, type GatewayTransportError } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { type Channel, channelOf, type Chat } from "../chat.ts";
import { Access } from "../connection/access.ts";
import { Connection } from "../connection/connection.ts";
import { Inbox } from "../connection/inbox.ts";
import { Recovery } from "../connection/recovery.ts";
import { Attempts } from "../delivery/attempts.ts";
import type { StoreError } from "../store-error.ts";
import { bySentAt } from "../store/piece.ts";
import { Store } from "../store/store.ts";
import { deliveryRetry } from "../support/schedules.ts";
import { isNote } from "../text/notices.ts";

export type ReadError = GatewayTransportError | StoreError;

export interface Found {
  /** Those of the owner, oldest first. */
  readonly messages: ReadonlyArray<GatewayMessage>;
  /** The IDs of those that have a reply of ours, even if from the original of this backup. */
  readonly answered: ReadonlySet<string>;
}

export interface OwnersMessages extends Found {
  /** Where a later read would go on. */
  readonly end: Cursor;
}

interface ReadOptions {
  /** Open while a message waits for this read. Until then, the read gives way to answers. Default: open. */
  readonly isAwaited?: Latch.Latch;
  readonly until?: number;
}

const BACKGROUND_READS = 3;
/** Each may cost a request after every gap. */
const KNOWN_THREADS = 100;
/** Constant traffic may slow catching up, but must not stop it. */
const MAX_GIVING_WAY = "1 second";
const QUICK_RETRIES = Schedule.exponential("250 millis").pipe(Schedule.upTo({ times: 3 }));

export const isPermanent = (error: ReadError): boolean =>
  error._tag === "GatewayTransportError" && error.permanent;

const statedWait = (error: ReadError): number =>
  error._tag === "GatewayTransportError" ? (error.retryAfterMs ?? 0) : 0;

const AFTER_STATED_WAIT = Schedule.forever.pipe(
  Schedule.setInputType<ReadError>(),
  Schedule.addDelay(({ input }) => Effect.succeed(statedWait(input))),
);

const make = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const access = yield* Access;
  const attempts = yield* Attempts;
  const connection = yield* Connection;
  const store = yield* Store;
  const inbox = yield* Inbox;
  const recovery = yield* Recovery;
  const background = Semaphore.makeUnsafe(BACKGROUND_READS);
  const giveWay = Effect.andThen(
    background.takeScoped(1),
    Effect.timeoutOption(attempts.quiet, MAX_GIVING_WAY),
  );

  const channelFor = (chat: Chat): Effect.Effect<Channel | undefined, GatewayTransportError> =>
    chat._tag === "Channel"
      ? Effect.succeed(chat)
      : attempts.once(chat, ({ connection: { directChannel }, call }) =>
          directChannel
            ? Effect.map(
                call(() => directChannel(access.config().ownerId)),
                (channelId) => channelOf({ channelId, isDirectMessage: true }),
              )
            : Effect.undefined,
        );

  /** An answer replies only to the first piece of its question. */
  const withAnsweredPieces = (found: OwnersMessages): OwnersMessages => {
    const answered = new Set(found.answered);
    for (const [index, message] of found.messages.entries()) {
      const previous = found.messages[index - 1];
      if (
        previous &&
        answered.has(previous.id) &&
        adapter.splitting?.between(previous, message) !== undefined
      )
        answered.add(message.id);
    }
    return { ...found, answered };
  };

  /** Gives undefined if the connection cannot read that chat. Run again after a failure, it goes on from the page that failed. */
  const read = (
    chat: Chat,
    from: Cursor,
    { isAwaited, until = Infinity }: ReadOptions = {},
  ): Effect.Effect<OwnersMessages | undefined, GatewayTransportError> => {
    const messages = new Map<string, GatewayMessage>();
    const answered = new Set<string>();
    let end = from;

    const readPage = Effect.gen(function* () {
      if (isAwaited?.isOpen() === false) yield* Effect.raceFirst(giveWay, isAwaited.await);
      const channel = yield* channelFor(chat);
      if (!channel) return undefined;
      return yield* attempts.once(channel, ({ connection: { history }, call }) =>
        history ? call(() => history.read(channel, end)) : Effect.undefined,
      );
    }).pipe(Effect.scoped);

    return Effect.gen(function* () {
      for (;;) {
        const page = yield* readPage;
        if (!page) return undefined;
        for (const message of page.messages)
          if (!whyNotAllowed(access.config(), message.senderId, message)) messages.set(message.id, message);
        for (const { replyTo, text } of page.own)
          if (replyTo !== undefined && !isNote(text)) answered.add(replyTo);
        const last = page.messages.at(-1);
        end = page.next ?? (last ? { at: last.sentAt ?? end.at, messageId: last.id } : end);
        if (!page.next || end.at > until)
          return withAnsweredPieces({ messages: [...messages.values()], answered, end });
      }
    });
  };

  const knownThreads = Effect.fnUntraced(function* (
    parentIds: ReadonlyArray<string>,
  ): Effect.fn.Return<ReadonlyArray<HistoryChannel>, StoreError> {
    if (!(yield* connection.session).connection.history?.needsKnownThreads) return [];
    const threads = yield* store.recentThreads(adapter.id, KNOWN_THREADS);
    return threads.filter(({ parentChannelId = "" }) => parentIds.includes(parentChannelId));
  });

  const directThreads = Effect.fnUntraced(function* (
    chat: Chat,
    since: number,
  ): Effect.fn.Return<ReadonlyArray<Channel>, ReadError> {
    const hasThreads = chat.isDirectMessage && (yield* connection.session).connection.history?.directThreads;
    const dm = hasThreads ? yield* channelFor(chat) : undefined;
    if (!dm) return [];
    const known = yield* knownThreads([dm.channelId]);
    const listed = yield* attempts.once(dm, ({ connection: { history }, call }) =>
      call(() => history?.directThreads?.(dm.channelId, since, known) ?? Effect.succeed([])),
    );
    return listed
      .filter(({ latestAt = Infinity }) => latestAt >= since)
      .map((thread) => channelOf({ ...thread, isDirectMessage: true }));
  });

  /** A DM and its threads have one gap, so they are read together. Run again after a failure, it skips what it has read. */
  const readAll = (
    chat: Chat,
    at: number,
    isAwaited: Latch.Latch,
  ): Effect.Effect<Found | undefined, ReadError> => {
    const found: Array<Found> = [];
    let unread: Array<ReturnType<typeof read>> | undefined;
    return Effect.gen(function* () {
      unread ??= [chat, ...(yield* directThreads(chat, at))].map((one) => read(one, { at }, { isAwaited }));
      for (; unread[0]; unread.shift()) {
        const one = yield* unread[0];
        if (one) found.push(one);
      }
      if (found.length <= 1) return found[0];
      return {
        messages: found.flatMap(({ messages }) => messages).toSorted(bySentAt),
        answered: new Set(found.flatMap(({ answered }) => [...answered])),
      };
    });
  };

  const passOnEdits = (found: Found | undefined): Effect.Effect<void, StoreError> =>
    Effect.forEach(
      found?.messages.filter(({ editedAt }) => editedAt !== undefined) ?? [],
      (message) => inbox.put({ _tag: "Edit", message }),
      { concurrency: 100, discard: true },
    );

  return {
    read,
    readAll,
    knownThreads,

    passOnEdits,

    passOn: (found: Found | undefined): Effect.Effect<void, StoreError> =>
      Effect.andThen(
        passOnEdits(found),
        Effect.forEach(
          found?.messages.filter((message) => (message.sentAt ?? 0) >= access.openedAt(message)) ?? [],
          (message) => inbox.put({ _tag: found?.answered.has(message.id) ? "Answered" : "Missed", message }),
          { concurrency: 100, discard: true },
        ),
      ),

    /** Repeats a read while `canRetry` holds. While a message waits for it, each attempt is followed by a few quick ones. */
    retrying: <A>(
      chat: Chat,
      attempt: Effect.Effect<A, ReadError>,
      options: {
        readonly isAwaited: () => boolean;
        readonly canRetry?: (error: ReadError) => boolean;
        readonly wakeOn?: Effect.Effect<void>;
      },
    ): Effect.Effect<A, ReadError> => {
      const { isAwaited, canRetry = (error) => !isPermanent(error), wakeOn } = options;
      let hasWarned = false;
      const warnOnce = Effect.fnUntraced(function* (error: ReadError): Effect.fn.Return<void> {
        if (!hasWarned && canRetry(error))
          yield* Effect.logWarning(`${adapter.label} cannot catch up yet: ${error.message}`);
        hasWarned = true;
      });
      const backoff = deliveryRetry.pipe(
        Schedule.setInputType<ReadError>(),
        Schedule.while(({ input }) => canRetry(input)),
      );
      return attempt.pipe(
        Effect.tapError(warnOnce),
        Effect.retry({
          while: (error) => statedWait(error) > 0 && canRetry(error),
          schedule: AFTER_STATED_WAIT,
        }),
        Effect.retry({ while: (error) => isAwaited() && !isPermanent(error), schedule: QUICK_RETRIES }),
        Effect.retry(recovery.wokenBySigns(chat, backoff, wakeOn)),
      );
    },
  };
});

export class Reader extends Context.Service<Reader>()("crumble/Reader", { make }) {
  static readonly layer = Layer.effect(this, make);
}
