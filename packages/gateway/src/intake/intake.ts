/** The way in: authorizes what arrives, commits it in order, and sets the work going. */
import { Clock, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Access } from "../connection/access.ts";
import { ChatAdapter, type GatewayHost, type GatewayMessage } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { type BotInfo, Bots } from "../bots.ts";
import { HOUR } from "../limits.ts";
import { botsRetry } from "../support/schedules.ts";
import type { Control } from "./control.ts";
import type { Ignored } from "./ignored.ts";
import { Lanes } from "../support/lanes.ts";
import { countMessage } from "../support/metrics.ts";
import type { Pending } from "../receipts/worker.ts";
import { questionIdOf, type Receipt, repeatOf, requestIdOf, Stopped } from "../store/receipt.ts";
import * as Recording from "./recording.ts";
import { retryStorage, StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";

export type Accept = GatewayHost["onMessage"];

export interface Intake extends Pick<GatewayHost, "onMessage" | "onInteraction" | "onDeleted"> {
  /** For a message out of history. */
  readonly onMissed: Accept;
  /** For one that has a reply of ours already, perhaps from the original of this backup. */
  readonly onAnswered: Accept;
  /** Waits until all that has arrived is committed. If that has ended the receipt, it waits to be interrupted. */
  readonly afterIntake: (receipt: Receipt) => Effect.Effect<void>;
}

export interface Parts {
  readonly access: Access;
  readonly pending: Pending;
  readonly ignored: Ignored;
  readonly onOwnerWrote: (message: GatewayMessage) => void;
  readonly onTooOld: () => void;
  /** Sees every message first, and authorizes what it takes. */
  readonly fromAnyone: (message: GatewayMessage) => Control | undefined;
  readonly fromOwner: (message: GatewayMessage) => Control | undefined;
}

type Stored<A> = Effect.Effect<A, StoreError>;

const DELETED = new Stopped({ state: "refused", reason: "the message was deleted" });
/** A message can be deleted between being read from history and being stored. */
const DELETIONS_REMEMBERED = 1000;

export const make = Effect.fnUntraced(function* ({
  access,
  pending,
  ignored,
  onOwnerWrote,
  onTooOld,
  fromAnyone,
  fromOwner,
}: Parts): Effect.fn.Return<Intake, never, ChatAdapter | Store | Bots | Scope.Scope> {
  const { id: adapterId } = yield* ChatAdapter;
  const store = yield* Store;
  const bots = yield* Bots;
  const clock = yield* Clock.Clock;
  const record = yield* Recording.make(access, pending.count);
  const fork = yield* FiberSet.makeRuntime<never, unknown, StoreError>();
  const arrivals = new Lanes();
  const deleted = new Set<string>();

  const listBots = Effect.mapError(
    bots.list,
    (error) => new StoreError({ reason: "other", message: `The bots could not be listed: ${error.message}` }),
  );

  /** Forked, so that what is committed takes effect even if its connection closes meanwhile. */
  const commit = <A, B>(
    write: (bots: ReadonlyArray<BotInfo>) => Stored<A>,
    act: (written: A) => Stored<B>,
  ): Stored<B> => {
    const forked = Effect.map(listBots, (bots) => fork(Effect.flatMap(store.atomically(write(bots)), act)));
    return Effect.flatMap(arrivals.run("", forked), Fiber.join);
  };

  /** Gives the text of the response, if there is one. */
  const act = (
    message: GatewayMessage,
    { receipt, ignoredBecause: reason, response, isTooOld }: Recording.Recorded,
  ): Stored<string | undefined> => {
    const { channelId, id, senderId } = message;
    if (response?.config) access.config = response.config;
    if (receipt) pending.start(receipt);
    if (isTooOld) onTooOld();
    if (reason) {
      const at = clock.currentTimeMillisUnsafe();
      ignored.add(
        { adapterId, channelId, messageId: id, senderId, reason, at },
        senderId === access.config.ownerId,
      );
    }
    const counted = countMessage(
      adapterId,
      reason || isTooOld ? "ignored" : receipt || response ? "accepted" : "duplicate",
    );
    // Last, so that an answer which this message has stopped is not woken first.
    const finish = Effect.map(counted, () => {
      if (receipt || response) onOwnerWrote(message);
      return response?.text;
    });
    return response?.after ? Effect.andThen(response.after, finish) : finish;
  };

  /** What was written before its place was opened is none of our business, and not even reported. */
  const isFromBefore = (message: GatewayMessage): boolean =>
    message.isBacklog === true && (message.sentAt ?? Infinity) < access.openedAt(message);

  const isTooOld = ({ sentAt = Infinity }: GatewayMessage): boolean =>
    sentAt < clock.currentTimeMillisUnsafe() - access.catchUpHours * HOUR;

  const take = (
    message: GatewayMessage,
    asInput: Recording.Recording["input"],
    { inChat }: { readonly inChat: boolean },
  ): Stored<string | undefined> =>
    Effect.suspend(() => {
      const { config } = access;
      if (!config.enabled) return act(message, { ignoredBecause: "the adapter is disabled" });
      const refused =
        whyNotAllowed(config, message.senderId, message) ??
        (isFromBefore(message) ? "it is from before this chat was allowed" : undefined);
      const control = fromAnyone(message) ?? (refused ? undefined : fromOwner(message));
      const after = (recorded: Recording.Recorded): Stored<string | undefined> => act(message, recorded);
      if (!control)
        return refused ? after({ ignoredBecause: refused }) : commit((bots) => asInput(message, bots), after);
      return Effect.tapError(
        commit((bots) => record.control(message, bots, control, inChat), after),
        () => control.unrecorded ?? Effect.void,
      );
    });

  const unknownControl: Recording.Recording["input"] = () =>
    Effect.succeed({ response: { text: "That is no longer available." } });

  /** `/stop` and `/new` still decide what becomes of other messages. No other command is worth running any more. */
  const takeLasting = (message: GatewayMessage): Stored<unknown> =>
    fromOwner(message)?.isLasting ? take(message, unknownControl, { inChat: false }) : Effect.void;

  const takeMissed = (message: GatewayMessage, asInput: Recording.Recording["input"]): Stored<unknown> =>
    Effect.suspend(() => {
      if (!isTooOld(message)) return take(message, asInput, { inChat: true });
      return fromOwner(message) ? takeLasting(message) : take(message, record.oldInput, { inChat: true });
    });

  /** A question that was asked again has a turn for each time. */
  const retract = (channelId: string, messageId: string): Effect.Effect<void> =>
    Effect.suspend(
      () =>
        bots.retract?.(
          requestIdOf({ requestPrefix: store.requestPrefix, adapterId, channelId, messageId }),
        ) ?? Effect.succeed(false),
    ).pipe(
      Effect.retry({ while: ({ reason }) => reason === "unavailable", schedule: botsRetry }),
      Effect.matchEffect({
        onSuccess: (wasKnown) => (wasKnown ? retract(channelId, repeatOf(messageId)) : Effect.void),
        onFailure: ({ message }) =>
          Effect.logWarning(`A deleted message may still be in a bot's context: ${message}`),
      }),
    );

  return {
    onMessage: (message) =>
      message.isBacklog ? takeMissed(message, record.input) : take(message, record.input, { inChat: true }),
    onInteraction: (interaction) => take(interaction, unknownControl, { inChat: false }),
    onMissed: (message) =>
      deleted.has(`${message.channelId} ${message.id}`)
        ? Effect.void
        : takeMissed({ ...message, isBacklog: true }, record.missedInput),
    onAnswered: takeLasting,
    afterIntake: ({ id }) =>
      Effect.flatMap(retryStorage(commit(() => store.isPending(id), Effect.succeed)), (isPending) =>
        isPending ? Effect.void : Effect.never,
      ),
    onDeleted: ({ channelId, messageId }) =>
      Effect.suspend(() => {
        deleted.add(`${channelId} ${messageId}`);
        if (deleted.size > DELETIONS_REMEMBERED) deleted.delete(deleted.values().next().value ?? "");
        const key = { adapterId, channelId, messageId };
        return commit(
          () =>
            Effect.all([
              store.withdraw(key, DELETED.reason, clock.currentTimeMillisUnsafe()),
              store.questionAnsweredBy(key),
              store.forgetLoss(key),
            ]),
          ([ids, questionId = messageId]) => {
            fork(retract(channelId, questionId));
            return ids.size > 0 ? pending.stop((receipt) => ids.has(receipt.id), DELETED) : Effect.void;
          },
        ).pipe(
          // The turn has to end, and its words to leave the context, even when the disk is full.
          Effect.tapError(() => {
            fork(retract(channelId, messageId));
            return pending.stop(
              (receipt) => receipt.channelId === channelId && questionIdOf(receipt) === messageId,
              DELETED,
            );
          }),
        );
      }),
  };
});
