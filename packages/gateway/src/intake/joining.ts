/**
 * Collects the messages that an app sends for one action. Each is stored as it comes, in an `Unrouted` receipt.
 * A voice note waits in the same state for its words, and so does whatever comes behind such a receipt.
 */
import { Array as Arr, Clock, Effect } from "effect";
import { ChatAdapter, type GatewayMessage } from "../adapter.ts";
import { channelOf } from "../chat.ts";
import { MAX_PENDING } from "../limits.ts";
import { Worker } from "../receipts/worker.ts";
import type { Stored, StoreError } from "../store-error.ts";
import { hasOwnWords, type Piece, pieceOf, voiceNotesOf } from "../store/piece.ts";
import type { Unrouted } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { elapsed } from "../support/time.ts";
import { ALREADY_HANDLED, type BotList, type Recorded, type RecordInput } from "./recorded.ts";
import { Recorder } from "./recorder.ts";

/** Half a megabyte of pasted text, or the hundred messages that an app lets a person forward at once. */
const MAX_PIECES = 128;
const REMEMBER_FOR = 60_000;

interface Arrived {
  readonly message: GatewayMessage;
  readonly at: number;
  /** More of it may follow, or it has speech. */
  readonly isIncomplete: boolean;
}

const areInOrder = (first: GatewayMessage, second: GatewayMessage): boolean =>
  (first.sentAt ?? 0) <= (second.sentAt ?? 0);

const lastPieceOf = ({ pieces }: Unrouted): GatewayMessage => Arr.lastNonEmpty(pieces).message;

/** The one that was written last before `message`. Of two with the same time, it is the one that came later. */
const writtenBefore = (message: GatewayMessage, others: ReadonlyArray<Arrived>): GatewayMessage | undefined =>
  others
    .map((other) => other.message)
    .filter((other) => areInOrder(other, message))
    .toSorted((a, b) => (a.sentAt ?? 0) - (b.sentAt ?? 0))
    .at(-1);

/** Gives the way to record a new message of the owner's. Call it once, as the message arrives, and commit the result. */
export const makeJoining = Effect.gen(function* () {
  const [{ id: adapterId, splitting }, store, worker] = yield* Effect.all([ChatAdapter, Store, Worker]);
  const [recorder, clock] = yield* Effect.all([Recorder, Clock.Clock]);
  /**
   * For each channel in which a message has had to wait just now, oldest first: its latest missed message and its latest
   * new one, in the order they came. Each kind comes in order, but catch-up mixes the two. They may be uncommitted.
   */
  const latest = new Map<string, Arr.NonEmptyReadonlyArray<Arrived>>();

  const between = (previous: GatewayMessage, next: GatewayMessage): string | undefined =>
    areInOrder(previous, next) ? splitting?.between(previous, next) : undefined;

  /** The receipt that `message` may belong to. That is the one stored last, unless it was stored out of order. */
  const receiptBefore = (
    message: GatewayMessage,
    previous: GatewayMessage | undefined,
    last: Unrouted,
  ): Stored<Unrouted | undefined> =>
    !previous || (areInOrder(previous, lastPieceOf(last)) && areInOrder(lastPieceOf(last), message))
      ? Effect.succeed(last)
      : Effect.flatMap(
          store.association({ adapterId, channelId: previous.channelId, messageId: previous.id }),
          (found) => (found ? store.findUnrouted(adapterId, found.receiptId) : Effect.undefined),
        );

  /** A comment after a forward has a handle of its own, if it has any, so it is routed by itself. */
  const asFirstPiece = (previous: GatewayMessage | undefined, message: GatewayMessage): Stored<Piece> => {
    const isComment = previous && hasOwnWords(message) && !hasOwnWords(previous);
    if (!previous || isComment || between(previous, message) === undefined)
      return Effect.succeed(pieceOf(message));
    return Effect.map(
      store.association({ adapterId, channelId: message.channelId, messageId: previous.id }),
      (start) => ({
        ...pieceOf(message),
        continues: start && previous.id,
      }),
    );
  };

  const collect = Effect.fnUntraced(function* (
    arrived: Arrived,
    previous: GatewayMessage | undefined,
    bots: BotList,
  ): Effect.fn.Return<Recorded, StoreError> {
    const { message, isIncomplete } = arrived;
    const channel = { adapterId, channelId: message.channelId };
    if (yield* store.association({ ...channel, messageId: message.id })) return ALREADY_HANDLED;
    const last = yield* store.lastUnrouted(channel);
    const start = last && (yield* receiptBefore(message, previous, last));
    const separator = start && between(lastPieceOf(start), message);
    if (start && separator !== undefined && start.pieces.length < MAX_PIECES) {
      const pieces = Arr.append(start.pieces, pieceOf(message, separator));
      yield* store.remove(start.id);
      return { ...(yield* recorder.unrouted(pieces, "pieces", start)), replaced: start.id };
    }
    const piece = yield* asFirstPiece(previous, message);
    if ((isIncomplete || last) && worker.count() < MAX_PENDING)
      return yield* recorder.unrouted([piece], "pieces");
    if (latest.get(message.channelId)?.at(-1) === arrived) latest.delete(message.channelId);
    return yield* recorder.input([piece], bots);
  });

  const record: RecordInput = (message, bots) => {
    const { channelId } = message;
    const earlier = latest.get(channelId) ?? [];
    const isIncomplete =
      (splitting?.sequel(message) ?? "none") !== "none" || voiceNotesOf(message).length > 0;
    if (!isIncomplete && earlier.length === 0 && !worker.isRouting(channelOf(message)))
      return recorder.lone(message, bots);
    const arrived = { message, isIncomplete, at: elapsed(clock) };
    latest.delete(channelId);
    const ofOtherKind = earlier.filter((other) => !other.message.isBacklog !== !message.isBacklog);
    latest.set(channelId, Arr.append(ofOtherKind, arrived));
    for (const [other, arrivals] of latest) {
      if (Arr.lastNonEmpty(arrivals).at > arrived.at - REMEMBER_FOR) break;
      latest.delete(other);
    }
    return collect(arrived, writtenBefore(message, earlier), bots);
  };

  return record;
});
