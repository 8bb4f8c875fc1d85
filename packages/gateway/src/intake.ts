/** The way in: authorizes what arrives, commits it in order, and sets the work going. */
import { Clock, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Access } from "./access.ts";
import { ChatAdapter, type GatewayHost, type GatewayMessage } from "./adapter.ts";
import { refusal } from "./authorization.ts";
import { type BotInfo, Bots } from "./bots.ts";
import { placeKey } from "./catch-up/open-since.ts";
import type { Control } from "./control/control.ts";
import type { Ignored } from "./ignored.ts";
import { Lanes } from "./lanes.ts";
import { countMessage } from "./metrics.ts";
import type { Pending } from "./pending.ts";
import { Stopped } from "./receipt.ts";
import * as Recording from "./recording.ts";
import { StoreError } from "./store-error.ts";
import { Store } from "./store.ts";

export type Accept = GatewayHost["onMessage"];

export interface Intake extends Pick<GatewayHost, "onMessage" | "onInteraction" | "onDeleted"> {
  /** For a message out of history. */
  readonly onMissed: Accept;
  /** For one that has a reply of ours already, perhaps from the original of this backup. */
  readonly onAnswered: Accept;
}

export interface Parts {
  readonly access: Access;
  readonly pending: Pending;
  readonly ignored: Ignored;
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
  fromAnyone,
  fromOwner,
}: Parts): Effect.fn.Return<Intake, never, ChatAdapter | Store | Bots | Scope.Scope> {
  const { id: adapterId } = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const record = yield* Recording.make(access, pending.count);
  const fork = yield* FiberSet.makeRuntime<never, unknown, StoreError>();
  const arrivals = new Lanes();
  const deleted = new Set<string>();

  const listBots = Effect.mapError(
    (yield* Bots).list,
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
    { channelId, id, senderId }: GatewayMessage,
    { receipt, ignoredBecause: reason, response }: Recording.Recorded,
  ): Stored<string | undefined> => {
    if (response?.config) access.config = response.config;
    if (receipt) pending.start(receipt);
    if (reason) {
      const at = clock.currentTimeMillisUnsafe();
      ignored.add(
        { adapterId, channelId, messageId: id, senderId, reason, at },
        senderId === access.config.ownerId,
      );
    }
    const counted = countMessage(
      adapterId,
      reason ? "ignored" : receipt || response ? "accepted" : "duplicate",
    );
    return Effect.as(response?.after ? Effect.andThen(response.after, counted) : counted, response?.text);
  };

  const tooOld = (message: GatewayMessage): string | undefined => {
    if (!message.isBacklog || message.sentAt === undefined) return undefined;
    const earliest = access.earliest(
      { ...message, channelId: placeKey(message) },
      clock.currentTimeMillisUnsafe(),
    );
    return message.sentAt < earliest
      ? "it is from before this chat was allowed, or too old to catch up on"
      : undefined;
  };

  const take = (
    message: GatewayMessage,
    asInput: Recording.Recording["input"],
    { inChat }: { readonly inChat: boolean },
  ): Stored<string | undefined> =>
    Effect.suspend(() => {
      const { config } = access;
      if (!config.enabled) return act(message, { ignoredBecause: "the adapter is disabled" });
      const refused = refusal(config, message.senderId, message) ?? tooOld(message);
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

  return {
    onMessage: (message) => take(message, record.input, { inChat: true }),
    onInteraction: (interaction) => take(interaction, unknownControl, { inChat: false }),
    onMissed: (message) =>
      deleted.has(`${message.channelId} ${message.id}`)
        ? Effect.void
        : take(message, record.missedInput, { inChat: true }),
    onAnswered: (message) =>
      fromOwner(message)?.isLasting ? take(message, unknownControl, { inChat: false }) : Effect.void,
    onDeleted: ({ channelId, messageId }) =>
      Effect.suspend(() => {
        deleted.add(`${channelId} ${messageId}`);
        if (deleted.size > DELETIONS_REMEMBERED) deleted.delete(deleted.values().next().value ?? "");
        return commit(
          () =>
            store.withdraw(
              { adapterId, channelId, messageId },
              DELETED.reason,
              clock.currentTimeMillisUnsafe(),
            ),
          (ids) => (ids.size > 0 ? pending.stop((receipt) => ids.has(receipt.id), DELETED) : Effect.void),
        );
      }),
  };
});
