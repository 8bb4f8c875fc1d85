/** What the owner sees while a turn runs. A quick turn shows nothing, and nothing here can delay or fail one. */
import { Context, Effect, FiberSet, Latch, Layer, type Scope } from "effect";
import { ChatAdapter } from "../adapter.ts";
import { Bots } from "../bots.ts";
import { Access } from "../connection/access.ts";
import { Connection } from "../connection/connection.ts";
import { Waits } from "../connection/waits.ts";
import { Attempts } from "../delivery/attempts.ts";
import { Delivery } from "../delivery/delivery.ts";
import { PREVIEW_AFTER, PREVIEW_INTERVAL, TYPING_AFTER } from "../limits.ts";
import type { Asking, Outcome } from "../store/receipt.ts";
import { plain } from "../text/notices.ts";
import { forRoom, previewText } from "../text/preview-text.ts";
import { Approvals } from "./approvals.ts";
import { Previews } from "./previews.ts";

type Submission = NonNullable<Outcome["transcript"]>;

const make = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const bots = yield* Bots;
  const access = yield* Access;
  const connection = yield* Connection;
  const waits = yield* Waits;
  const attempts = yield* Attempts;
  const delivery = yield* Delivery;
  const approvals = yield* Approvals;
  const previews = yield* Previews;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const keepTyping = Effect.fnUntraced(function* (receipt: Asking): Effect.fn.Return<never> {
    for (;;) {
      const session = approvals.isAsking(receipt) ? undefined : attempts.sessionForExtra(receipt);
      const typing = session?.connection.typing;
      if (typing)
        yield* Effect.catch(
          session.call(() => typing.show(receipt.chat.channelId)),
          (error) => attempts.noteAdapterLimit(error, receipt.chat),
        );
      yield* Effect.sleep(typing ? typing.lasts * 0.8 : PREVIEW_INTERVAL);
    }
  });

  const watch = Effect.fnUntraced(function* (
    receipt: Asking,
    { submissionId, heading }: Submission,
  ): Effect.fn.Return<void, never, Scope.Scope> {
    const progress = Effect.map(
      Effect.suspend(() => bots.progress?.(submissionId) ?? Effect.undefined),
      (found) =>
        found && !receipt.chat.isDirectMessage ? forRoom(found, approvals.isAsking(receipt)) : found,
    );
    const cause = Effect.map(progress, (found) => (found?.isWaiting ? ("folder" as const) : undefined));
    yield* Effect.acquireRelease(
      Effect.sync(() => waits.begin(receipt.id, cause)),
      (end) => Effect.sync(end),
    );

    const isLive = access.config().liveAnswers ?? true;
    const { typing, edit, remove } = (yield* connection.session).connection;
    if (isLive && typing) yield* Effect.forkScoped(keepTyping(receipt), { startImmediately: true });
    yield* Effect.sleep(PREVIEW_AFTER - TYPING_AFTER);
    if (isLive && edit && remove && bots.progress) {
      const ended = yield* Effect.acquireRelease(Latch.make(), (latch) =>
        Effect.sync(() => latch.openUnsafe()),
      );
      previews.show(
        receipt,
        Effect.map(progress, (found) => found && previewText(adapter, heading, found)),
        ended,
      );
    } else {
      // Without previews, a turn that has to wait still says so.
      const { isWaiting, activity = "Waiting" } = (yield* progress) ?? {};
      if (isWaiting)
        yield* Effect.ignore(delivery.tell(receipt, { key: "waiting", text: `⏳ ${plain(activity)}` }));
    }
    return yield* Effect.never;
  }, Effect.scoped);

  return {
    showUntil: <A, E>(
      receipt: Asking,
      submission: Submission,
      answer: Effect.Effect<A, E>,
    ): Effect.Effect<A, E> =>
      Effect.suspend(() => {
        const watching = fork(Effect.andThen(Effect.sleep(TYPING_AFTER), () => watch(receipt, submission)));
        // Not awaited: a request that hangs is no reason for the answer to wait.
        return Effect.ensuring(
          answer,
          Effect.sync(() => watching.interruptUnsafe()),
        );
      }),
  };
});

export class LiveView extends Context.Service<LiveView>()("crumble/LiveView", { make }) {
  static readonly layer = Layer.effect(this, make);
}
