/** What the owner sees while a turn runs. A quick turn shows nothing, and nothing here can delay or fail one. */
import { Effect, FiberSet, Latch, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter } from "../adapter.ts";
import type { Attempts } from "../delivery/attempts.ts";
import { Bots, type Progress } from "../bots.ts";
import { compose } from "../text/compose.ts";
import type { Connection } from "../connection/connection.ts";
import type { Approvals } from "./approvals.ts";
import type { Delivery } from "../delivery/delivery.ts";
import { PREVIEW_AFTER, PREVIEW_INTERVAL, TYPING_AFTER } from "../limits.ts";
import type { ShowPreview } from "./previews.ts";
import { plain } from "../text/notices.ts";
import type { Receipt } from "../store/receipt.ts";

export interface Turn {
  readonly receipt: Receipt;
  readonly submissionId: string;
  readonly heading: string;
}

export type During = <A, E>(turn: Turn, answer: Effect.Effect<A, E>) => Effect.Effect<A, E>;

export interface Parts {
  readonly access: Access;
  readonly connection: Connection;
  readonly attempts: Attempts;
  readonly delivery: Delivery;
  readonly approvals: Approvals;
  readonly showPreview: ShowPreview;
}

/** Bounds the work of a preview, however long the answer has grown. */
const PREVIEW_SOURCE_LENGTH = 20_000;
const MAX_ACTIVITY_LENGTH = 80;

/** Other people can read a room, so it is shown no tool's input and nothing that may be reasoning. */
const forRoom = (
  { text, mayBeReasoning, activity, summary, isWaiting }: Progress,
  isAsking: boolean,
): Progress => {
  const isWithheld = mayBeReasoning && text.trim() !== "";
  const doing = summary ?? (activity || isWithheld ? (isWaiting ? "Waiting" : "Working") : undefined);
  return { text: mayBeReasoning ? "" : text, activity: isAsking ? "Waiting for approval" : doing, isWaiting };
};

/** The last line marks it as unfinished, and keeps it from ever equalling a part of the answer. */
const previewText = (
  adapter: ChatAdapter,
  heading: string,
  { text, activity }: Progress,
): string | undefined => {
  if (text.trim() === "" && !activity) return undefined;
  const doing = plain(
    (activity ?? "").replace(/\s+/g, " ").trim().slice(0, MAX_ACTIVITY_LENGTH).toWellFormed(),
  );
  const footer = doing === "" ? "⏳" : `⏳ *${doing}*`;
  const maxMessageLength = adapter.maxMessageLength - footer.length - 1;
  if (maxMessageLength < 64) return "⏳";
  const { parts } = compose({ ...adapter, maxMessageLength }, text.slice(-PREVIEW_SOURCE_LENGTH), heading);
  return [...parts.slice(-1), footer].join("\n");
};

export const make = Effect.fnUntraced(function* ({
  access,
  connection,
  attempts,
  delivery,
  approvals,
  showPreview,
}: Parts): Effect.fn.Return<During, never, ChatAdapter | Bots | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const bots = yield* Bots;
  const fork = yield* FiberSet.makeRuntime<never, void, never>();

  const type = Effect.fnUntraced(function* (receipt: Receipt): Effect.fn.Return<never> {
    for (;;) {
      const session = approvals.isAsking(receipt) ? undefined : attempts.spare(receipt);
      const typing = session?.connection.typing;
      if (typing)
        yield* Effect.catch(
          session.call(() => typing.show(receipt.channelId)),
          attempts.heed,
        );
      yield* Effect.sleep(typing ? typing.lasts * 0.8 : PREVIEW_INTERVAL);
    }
  });

  /** Without previews, a turn that has to wait still says so. */
  const reportWaiting = (
    receipt: Receipt,
    progress: Effect.Effect<Progress | undefined>,
  ): Effect.Effect<void> =>
    Effect.flatMap(progress, (found) =>
      found?.isWaiting
        ? Effect.ignore(
            delivery.tell(receipt, { key: "waiting", text: `⏳ ${plain(found.activity ?? "Waiting")}` }),
          )
        : Effect.void,
    );

  const watch = Effect.fnUntraced(function* ({
    receipt,
    submissionId,
    heading,
  }: Turn): Effect.fn.Return<void, never, Scope.Scope> {
    const isLive = access.config.liveAnswers ?? true;
    const { typing, edit, remove } = (yield* connection.session).connection;
    if (isLive && typing) yield* Effect.forkScoped(type(receipt), { startImmediately: true });
    yield* Effect.sleep(PREVIEW_AFTER - TYPING_AFTER);
    const progress = Effect.map(bots.progress?.(submissionId) ?? Effect.undefined, (found) =>
      found && !receipt.isDirectMessage ? forRoom(found, approvals.isAsking(receipt)) : found,
    );
    if (isLive && edit && remove && bots.progress) {
      const ended = yield* Effect.acquireRelease(Latch.make(), (latch) =>
        Effect.sync(() => latch.openUnsafe()),
      );
      showPreview(
        receipt,
        Effect.map(progress, (found) => found && previewText(adapter, heading, found)),
        ended,
      );
    } else {
      yield* reportWaiting(receipt, progress);
    }
    return yield* Effect.never;
  }, Effect.scoped);

  return (turn, answer) =>
    Effect.suspend(() => {
      const watching = fork(Effect.andThen(Effect.sleep(TYPING_AFTER), () => watch(turn)));
      // Not awaited: a call that hangs is no reason for the answer to wait.
      return Effect.ensuring(
        answer,
        Effect.sync(() => watching.interruptUnsafe()),
      );
    });
});
