/** Shows an unfinished answer in one message that is edited as it grows, and deleted however the turn ends. */
import { hash, randomBytes } from "node:crypto";
import { Clock, Effect, FiberSet, type Latch, Result, type Scope } from "effect";
import type { Request } from "../abilities.ts";
import { ChatAdapter, type GatewayTransportError } from "../adapter.ts";
import type { Attempts } from "../delivery/attempts.ts";
import type { Session } from "../connection/connection.ts";
import { MAX_FAILURES, PREVIEW_INTERVAL } from "../limits.ts";
import type { Receipt } from "../store/receipt.ts";
import type { Recovery } from "../connection/recovery.ts";
import { cursorAt, mayHaveArrived, type Search, type Sending } from "../delivery/sending.ts";
import { retryStorage, type StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { Preview } from "../store/previews.ts";

/** Follows `sample` until `ended` opens. It runs apart from the turn, which it can neither delay nor fail. */
export type ShowPreview = (
  receipt: Receipt,
  sample: Effect.Effect<string | undefined>,
  ended: Latch.Latch,
) => void;

const digestOf = (text: string): string => hash("sha256", text.trim());

export const make = Effect.fnUntraced(function* (
  attempts: Attempts,
  sending: Sending,
  recovery: Recovery,
): Effect.fn.Return<ShowPreview, StoreError, ChatAdapter | Store | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  /** Taking a message back shows nothing, so it needs no permission. */
  const remove = Effect.fnUntraced(function* (
    session: Session,
    preview: Preview,
    search: Search,
  ): Effect.fn.Return<void, GatewayTransportError> {
    const { remove: request } = session.connection;
    const messageId =
      preview.messageId ??
      (yield* sending.findUnrecorded(
        session,
        preview,
        search,
        (own) => digestOf(own.text) === preview.digest,
      ));
    if (request && messageId) yield* session.call(() => request({ channelId: preview.channelId, messageId }));
  });

  const sweep = Effect.fnUntraced(function* (preview: Preview): Effect.fn.Return<void> {
    const search = { cursor: cursorAt(preview.createdAt) };
    const backoff = recovery.backoff();
    for (;;) {
      const result = yield* Effect.result(
        attempts.once(preview.channelId, (session) => remove(session, preview, search)),
      );
      if (Result.isSuccess(result)) break;
      const { permanent, status, retryAfterMs = 0 } = result.failure;
      if (permanent && status !== 401) break;
      yield* backoff.fail();
      // It stays on record for the next start.
      if (backoff.failures >= 10 * MAX_FAILURES) return;
      yield* Effect.andThen(Effect.sleep(retryAfterMs), backoff.wait(preview.channelId));
    }
    yield* retryStorage(store.forgetPreview(preview.nonce));
  });

  const follow = Effect.fnUntraced(function* (
    receipt: Receipt,
    sample: Effect.Effect<string | undefined>,
    ended: Latch.Latch,
  ): Effect.fn.Return<void> {
    const { adapterId, channelId, parentChannelId, isDirectMessage } = receipt;
    let preview: Preview | undefined;
    let shown: string | undefined;

    // Not cut short when the turn ends: its ID is needed to delete it.
    const create = Effect.fnUntraced(function* (
      session: Session,
      text: string,
    ): Effect.fn.Return<void, GatewayTransportError | StoreError> {
      const nonce = randomBytes(15).toString("base64url");
      // The search for it starts here, so the platform's own time is safer than a clock that may be ahead.
      const createdAt = Math.min(clock.currentTimeMillisUnsafe(), receipt.sentAt ?? Infinity);
      const planned = { nonce, adapterId, channelId, parentChannelId, isDirectMessage, createdAt };
      const recorded = { ...planned, digest: digestOf(text), messageId: null };
      yield* store.savePreview(recorded);
      if (ended.isOpen() || session.hasEnded()) return yield* store.forgetPreview(nonce);
      preview = recorded;
      const messageId = yield* Effect.tapError(
        session.call(() => session.connection.send({ channelId, text, nonce, silent: true })),
        (error) => {
          if (mayHaveArrived(error)) return Effect.void;
          preview = undefined;
          return store.forgetPreview(nonce);
        },
      );
      preview = { ...recorded, messageId };
      yield* store.atomically(
        Effect.andThen(store.savePreview(preview), store.saveAside(receipt.id, messageId)),
      );
    });

    const edit = ({ connection: abilities, call }: Session, messageId: string, text: string): Request<void> =>
      Effect.raceFirst(
        call(() => abilities.edit?.({ channelId, messageId, text }) ?? Effect.void),
        ended.await,
      );

    /** Gives how long to wait, which is for ever after a failure that will not pass. */
    const update = Effect.gen(function* () {
      const text = yield* sample;
      const session = text !== shown && !ended.isOpen() ? attempts.spare(receipt) : undefined;
      if (!session || text === undefined) return PREVIEW_INTERVAL;
      yield* preview?.messageId ? edit(session, preview.messageId, text) : create(session, text);
      shown = text;
      return PREVIEW_INTERVAL;
    }).pipe(
      Effect.catchTag("StoreError", () => Effect.succeed(Infinity)),
      Effect.catch((error) => {
        const isOver = error.permanent || preview?.messageId === null;
        return Effect.as(
          attempts.heed(error),
          isOver ? Infinity : Math.max(5 * PREVIEW_INTERVAL, error.retryAfterMs ?? 0),
        );
      }),
    );

    while (!ended.isOpen()) yield* Effect.timeoutOption(ended.await, yield* update);
    if (preview) yield* sweep(preview);
  });

  for (const leftover of yield* store.previews(adapter.id)) fork(sweep(leftover));
  return (receipt, sample, ended) => void fork(follow(receipt, sample, ended));
});
