/** Shows an unfinished answer in one message that is edited as it grows, and deleted however the turn ends. */
import { hash, randomBytes } from "node:crypto";
import { Clock, Context, Effect, FiberSet, type Latch, Layer, Schedule } from "effect";
import type { Request } from "../abilities.ts";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import { channelOf } from "../chat.ts";
import { Recovery } from "../connection/recovery.ts";
import type { Session } from "../connection/session.ts";
import { Attempts } from "../delivery/attempts.ts";
import { cursorAt, mayHaveArrived, Sender } from "../delivery/sender.ts";
import { PREVIEW_INTERVAL, RECEIPT_LIFETIME } from "../limits.ts";
import { retryStorage, type StoreError } from "../store-error.ts";
import type { Preview } from "../store/previews.ts";
import type { Asking } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { deliveryRetry } from "../support/schedules.ts";

const digestOf = (text: string): string => hash("sha256", text.trim());

/** A dead token is no reason to give up, since a new one can delete the preview. */
const mayPass = ({ permanent, status }: GatewayTransportError): boolean => !permanent || status === 401;

const make = Effect.gen(function* () {
  const [adapter, store, clock] = yield* Effect.all([ChatAdapter, Store, Clock.Clock]);
  const [attempts, sender, recovery] = yield* Effect.all([Attempts, Sender, Recovery]);
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  /** Deleting shows nothing, so it needs no permission. One that keeps failing stays on record for the next start. */
  const remove = (preview: Preview): Effect.Effect<void> => {
    const chat = channelOf(preview);
    const search = { cursor: cursorAt(preview.createdAt) };
    const request = Effect.fnUntraced(function* (
      session: Session,
    ): Effect.fn.Return<void, GatewayTransportError> {
      const messageId =
        preview.messageId ??
        (yield* sender.findUnrecorded(session, chat, search, (own) => digestOf(own.text) === preview.digest));
      const { remove: removeMessage } = session.connection;
      if (removeMessage && messageId)
        yield* session.call(() => removeMessage({ channelId: chat.channelId, messageId }));
    });
    return attempts.once(chat, request).pipe(
      Effect.catchIf(
        (error) => !mayPass(error),
        () => Effect.void,
      ),
      Effect.tapError(({ retryAfterMs = 0 }) => Effect.sleep(retryAfterMs)),
      Effect.retry(recovery.wokenBySigns(chat, Schedule.upTo(deliveryRetry, { duration: RECEIPT_LIFETIME }))),
      Effect.andThen(retryStorage(store.forgetPreview(preview.nonce))),
      Effect.ignore,
    );
  };

  const follow = Effect.fnUntraced(function* (
    receipt: Asking,
    sample: Effect.Effect<string | undefined>,
    ended: Latch.Latch,
  ): Effect.fn.Return<void> {
    const { channelId } = receipt.chat;
    let preview: Preview | undefined;
    let shown: string | undefined;

    // Not cut short when the turn ends, since its ID is needed to delete it.
    const create = Effect.fnUntraced(function* (
      session: Session,
      text: string,
    ): Effect.fn.Return<void, GatewayTransportError | StoreError> {
      const nonce = randomBytes(15).toString("base64url");
      // The search for it starts here, so the platform's own time is safer than a clock that may be ahead.
      const createdAt = Math.min(clock.currentTimeMillisUnsafe(), receipt.origin.sentAt ?? Infinity);
      const planned = { ...receipt.chat, nonce, createdAt, digest: digestOf(text), messageId: null };
      yield* store.savePreview(adapter.id, planned);
      if (ended.isOpen() || session.hasEnded()) return yield* store.forgetPreview(nonce);
      preview = planned;
      const messageId = yield* Effect.tapError(
        session.call(() => session.connection.send({ channelId, text, nonce, silent: true })),
        (error) => {
          if (mayHaveArrived(error)) return Effect.void;
          preview = undefined;
          return store.forgetPreview(nonce);
        },
      );
      preview = { ...planned, messageId };
      yield* store.atomically(
        Effect.andThen(store.savePreview(adapter.id, preview), store.saveAside(receipt.id, messageId)),
      );
    });

    const edit = ({ connection, call }: Session, messageId: string, text: string): Request<void> =>
      Effect.raceFirst(
        call(() => connection.edit?.({ channelId, messageId, text }) ?? Effect.void),
        ended.await,
      );

    /** Gives how long to wait, which is for ever after a failure that will not pass. */
    const update = Effect.gen(function* () {
      const text = yield* sample;
      const session = text !== shown && !ended.isOpen() ? attempts.sessionForExtra(receipt) : undefined;
      if (!session || text === undefined) return PREVIEW_INTERVAL;
      yield* preview?.messageId ? edit(session, preview.messageId, text) : create(session, text);
      shown = text;
      return PREVIEW_INTERVAL;
    }).pipe(
      Effect.catchTag("StoreError", () => Effect.succeed(Infinity)),
      Effect.catch((error) => {
        const isOver = error.permanent || preview?.messageId === null;
        return Effect.as(
          attempts.noteAdapterLimit(error, receipt.chat),
          isOver ? Infinity : Math.max(5 * PREVIEW_INTERVAL, error.retryAfterMs ?? 0),
        );
      }),
    );

    while (!ended.isOpen()) yield* Effect.timeoutOption(ended.await, yield* update);
    if (preview) yield* remove(preview);
  });

  for (const leftover of yield* store.previews(adapter.id)) fork(remove(leftover));

  return {
    /** Follows `sample` until `ended` opens. It runs apart from the turn, which it can neither delay nor fail. */
    show: (...preview: Parameters<typeof follow>): void => void fork(follow(...preview)),
  };
});

export class Previews extends Context.Service<Previews>()("crumble/Previews", { make }) {
  static readonly layer = Layer.effect(this, make);
}
