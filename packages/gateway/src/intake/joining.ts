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
import { hasOwnWords, lastMessageOf, type Piece, pieceOf, voiceNotesOf } from "../store/piece.ts";
import type { Unrouted } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import { elapsed } from "../support/time.ts";
import { areInOrder, LatestMessages } from "./latest-messages.ts";
import { ALREADY_HANDLED, type BotList, type Recorded, type RecordInput } from "./recorded.ts";
import { Recorder } from "./recorder.ts";

/** Half a megabyte of pasted text, or the hundred messages that an app lets a person forward at once. */
const MAX_PIECES = 128;

interface Arrived {
  readonly message: GatewayMessage;
  /** The message that was written just before it, if that is known. */
  readonly previous: GatewayMessage | undefined;
  /** More of it may follow, or it has speech. */
  readonly isIncomplete: boolean;
}

/** Gives the way to record a new message of the owner's. Call it once, as the message arrives, and commit the result. */
export const makeJoining = Effect.gen(function* () {
  const [{ id: adapterId, splitting }, store, worker] = yield* Effect.all([ChatAdapter, Store, Worker]);
  const [recorder, clock] = yield* Effect.all([Recorder, Clock.Clock]);
  /** Only for channels in which a message has had to wait just now. */
  const latest = new LatestMessages();

  const between = (previous: GatewayMessage, next: GatewayMessage): string | undefined =>
    areInOrder(previous, next) ? splitting?.between(previous, next) : undefined;

  /** The receipt that a piece may belong to: the one stored last, or that of `previous` if the last is out of order. */
  const receiptBefore = ({ message, previous }: Arrived, last: Unrouted): Stored<Unrouted | undefined> =>
    !previous ||
    (areInOrder(previous, lastMessageOf(last.pieces)) && areInOrder(lastMessageOf(last.pieces), message))
      ? Effect.succeed(last)
      : Effect.flatMap(
          store.association({ adapterId, channelId: previous.channelId, messageId: previous.id }),
          (found) => (found ? store.findUnrouted(adapterId, found.receiptId) : Effect.undefined),
        );

  /** A comment after a forward has a handle of its own, if it has any, so it is routed by itself. */
  const asFirstPiece = ({ message, previous }: Arrived): Stored<Piece> => {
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
    bots: BotList,
  ): Effect.fn.Return<Recorded, StoreError> {
    const { message, isIncomplete } = arrived;
    const channel = { adapterId, channelId: message.channelId };
    if (yield* store.association({ ...channel, messageId: message.id })) return ALREADY_HANDLED;
    const last = yield* store.lastUnrouted(channel);
    const open = last && (yield* receiptBefore(arrived, last));
    const separator = open && between(lastMessageOf(open.pieces), message);
    if (open && separator !== undefined && open.pieces.length < MAX_PIECES) {
      const pieces = Arr.append(open.pieces, pieceOf(message, separator));
      yield* store.remove(open.id);
      return { ...(yield* recorder.unrouted(pieces, "pieces", open)), replaced: open.id };
    }
    const piece = yield* asFirstPiece(arrived);
    if ((isIncomplete || last) && worker.count() < MAX_PENDING)
      return yield* recorder.unrouted([piece], "pieces");
    latest.forgetUpTo(message);
    return yield* recorder.input([piece], bots);
  });

  const record: RecordInput = (message, bots) => {
    const isIncomplete =
      (splitting?.sequel(message) ?? "none") !== "none" || voiceNotesOf(message).length > 0;
    if (!isIncomplete && !latest.has(message.channelId) && !worker.isRouting(channelOf(message)))
      return recorder.lone(message, bots);
    const previous = latest.before(message);
    latest.add(message, elapsed(clock));
    return collect({ message, previous, isIncomplete }, bots);
  };

  return record;
});
