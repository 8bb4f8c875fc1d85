/** Takes what arrives from the inbox, checks who sent it, commits it in order, and gives its receipt to the worker. */
import { Clock, Context, Deferred, Effect, Exit, FiberSet, Layer } from "effect";
import { ChatAdapter, type GatewayMessage } from "../adapter.ts";
import { whyNotAllowed } from "../authorization.ts";
import { Bots } from "../bots.ts";
import { CatchUp } from "../catch-up/catch-up.ts";
import { Access } from "../connection/access.ts";
import { type Arrival, type Handled, Inbox } from "../connection/inbox.ts";
import { Recovery } from "../connection/recovery.ts";
import { Alerts } from "../receipts/alerts.ts";
import { Worker } from "../receipts/worker.ts";
import type { IgnoredMessage } from "../reports.ts";
import type { Stored, StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import { Changes } from "../support/changes.ts";
import { countMessage } from "../support/metrics.ts";
import { makeInSpan } from "../support/spans.ts";
import { listBots } from "../turn/bot-calls.ts";
import { Commands } from "./commands.ts";
import type { Control } from "./control.ts";
import { makeDeletions } from "./deletions.ts";
import { makeEdits } from "./edits.ts";
import { Ignored } from "./ignored.ts";
import { makeJoining } from "./joining.ts";
import { makeMoves } from "./moves.ts";
import { PairingDesk } from "./pairing-desk.ts";
import { type BotList, ignoredBecause, type Recorded, type RecordInput } from "./recorded.ts";
import { Recorder } from "./recorder.ts";
import { Rerecording } from "./rerecording.ts";

/** The list of bots, or why there is none. Only a message that needs it fails for that. */
type Listing = Exit.Exit<BotList, StoreError>;

const OUTCOMES = {
  Accepted: "accepted",
  Ignored: "ignored",
  TooOld: "ignored",
  AlreadyHandled: "duplicate",
} as const;

const make = Effect.gen(function* () {
  const { id: adapterId } = yield* ChatAdapter;
  const store = yield* Store;
  const bots = yield* Bots;
  const clock = yield* Clock.Clock;
  const inSpan = yield* makeInSpan;
  const access = yield* Access;
  const inbox = yield* Inbox;
  const recovery = yield* Recovery;
  const { watermark } = yield* CatchUp;
  const worker = yield* Worker;
  const alerts = yield* Alerts;
  const commands = yield* Commands;
  const pairing = yield* PairingDesk;
  const recorder = yield* Recorder;
  const rerecording = yield* Rerecording;
  const recordNew = yield* makeJoining;
  const [deletions, handleEdit, handleMove] = yield* Effect.all([makeDeletions, makeEdits, makeMoves]);
  const fork = yield* FiberSet.makeRuntime();
  const ignored = new Ignored(yield* Changes);

  const act = Effect.fnUntraced(function* (
    message: GatewayMessage,
    recorded: Recorded,
  ): Effect.fn.Return<Handled, StoreError> {
    const { channelId, id: messageId, senderId } = message;
    if (recorded._tag === "TooOld") alerts.checkSoon();
    if (recorded._tag === "Ignored") {
      const entry = {
        adapterId,
        channelId,
        messageId,
        senderId,
        reason: recorded.reason,
        at: clock.currentTimeMillisUnsafe(),
      };
      ignored.add(entry, senderId === access.config().ownerId);
    }
    const receipt = recorded._tag === "Accepted" ? recorded.receipt : undefined;
    const successor = recorded.replaced !== undefined && receipt?._tag !== "Sending" ? receipt : undefined;
    // First, since any other receipt of this commit may have been given the ID that it has freed.
    if (recorded.replaced !== undefined) worker.replace(recorded.replaced, successor);
    if (recorded.note) yield* worker.add(recorded.note);
    const after = yield* Effect.exit(recorded.response?.after ?? Effect.void);
    if (receipt && !successor) yield* worker.add(receipt);
    if (recorded._tag === "Accepted") recovery.chatWorks(message);
    return yield* Effect.as(after, recorded.response?.text);
  });

  /** A message counts once it has been routed, so one that was joined counts once. */
  const actAndCount = (message: GatewayMessage, recorded: Recorded): Stored<Handled> =>
    recorded._tag === "Accepted" && recorded.receipt?._tag === "Unrouted"
      ? act(message, recorded)
      : Effect.andThen(countMessage(adapterId, OUTCOMES[recorded._tag]), act(message, recorded));

  const whyIgnored = (message: GatewayMessage): string | undefined => {
    const isFromBefore = message.isBacklog && (message.sentAt ?? Infinity) < access.openedAt(message);
    return (
      whyNotAllowed(access.config(), message.senderId, message) ??
      (isFromBefore ? "it is from before this chat was allowed" : undefined)
    );
  };

  const commandIn = (message: GatewayMessage, listing: Listing): Control | undefined =>
    commands.recognise(message, Exit.isSuccess(listing) ? listing.value : []);

  const take = (
    message: GatewayMessage,
    listing: Listing,
    asInput: RecordInput,
    { inChat }: { readonly inChat: boolean },
  ): Stored<Handled> => {
    if (!access.config().enabled) return actAndCount(message, ignoredBecause("the adapter is disabled"));
    const refused = whyIgnored(message);
    const control = pairing.recognise(message) ?? (refused ? undefined : commandIn(message, listing));
    if (refused && !control) return actAndCount(message, ignoredBecause(refused));
    const committing = (control?.prepare ? Effect.andThen(control.prepare, listing) : listing).pipe(
      Effect.flatMap((known) =>
        control
          ? store.atomically(recorder.control(message, known, control, inChat))
          : store.atomically(asInput(message, known), message.channelId),
      ),
      Effect.flatMap((recorded) => actAndCount(message, recorded)),
    );
    const attributes = { "adapter.id": adapterId, "channel.id": message.channelId, "message.id": message.id };
    return inSpan(
      "intake",
      attributes,
      control?.ifNotStored
        ? Effect.tapError(committing, () => control.ifNotStored ?? Effect.void)
        : committing,
    );
  };

  /** `/stop`, `/new` and `/use` still decide what becomes of other messages. No other command is worth running any more. */
  const takeIfItAffectsOthers = (message: GatewayMessage, listing: Listing): Stored<Handled> =>
    commandIn(message, listing)?.affectsOthers
      ? take(message, listing, recorder.interaction, { inChat: false })
      : Effect.undefined;

  const takeMissed = (message: GatewayMessage, listing: Listing): Stored<Handled> => {
    const isTooOld = (message.sentAt ?? Infinity) < clock.currentTimeMillisUnsafe() - access.catchUpWindow();
    if (isTooOld && commandIn(message, listing)) return takeIfItAffectsOthers(message, listing);
    const asInput = recorder.missedInput(isTooOld ? recorder.lone : recordNew, isTooOld);
    return take({ ...message, isBacklog: true }, listing, asInput, { inChat: true });
  };

  const takeLive = (message: GatewayMessage, listing: Listing): Stored<Handled> => {
    const handling = message.isBacklog
      ? takeMissed(message, listing)
      : take(message, listing, recordNew, { inChat: true });
    if (message.sentAt === undefined) return handling;
    const followed = watermark.follow(message.sentAt, handling);
    // Strangers cause no write.
    return whyNotAllowed(access.config(), message.senderId, message)
      ? followed
      : Effect.tap(followed, watermark.saveIfDue);
  };

  const takeEdit = (message: GatewayMessage, listing: Listing): Stored<Handled> =>
    !access.config().enabled || whyNotAllowed(access.config(), message.senderId, message)
      ? Effect.undefined
      : Effect.flatMap(listing, (known) => handleEdit(message, known, act));

  const complete = ({ receipt, speech }: Arrival & { _tag: "Complete" }, listing: Listing): Stored<Handled> =>
    listing.pipe(
      Effect.flatMap((known) => store.atomically(rerecording.complete(receipt, speech, known))),
      Effect.flatMap((recorded) =>
        recorded ? actAndCount(receipt.pieces[0].message, recorded) : Effect.undefined,
      ),
    );

  const handle = (arrival: Arrival, listing: Listing): Stored<Handled> => {
    switch (arrival._tag) {
      case "Live":
        return takeLive(arrival.message, listing);
      case "Missed":
        return deletions.wasDeleted({ ...arrival.message, messageId: arrival.message.id })
          ? Effect.undefined
          : takeMissed(arrival.message, listing);
      case "Answered":
        return takeIfItAffectsOthers(arrival.message, listing);
      case "Interaction":
        return take(arrival.message, listing, recorder.interaction, { inChat: false });
      case "Deletion":
        return deletions.handle(arrival.message);
      case "Edit":
        return takeEdit(arrival.message, listing);
      case "Move":
        return handleMove(arrival.move);
      case "Complete":
        return complete(arrival, listing);
      case "Own":
        return Effect.flatMap(store.insert(arrival.receipt), (receipt) =>
          Effect.as(receipt ? worker.add(receipt) : Effect.void, undefined),
        );
      case "Checkpoint":
        return store.atomically(Effect.undefined);
    }
  };

  yield* Effect.addFinalizer(() => inbox.close);
  yield* Effect.gen(function* () {
    // Entries stay in the inbox until they can be started, since the watermark must not pass them.
    const listing = yield* Effect.andThen(inbox.awaitEntry, Effect.exit(listBots(bots)));
    // Each gets as far as its commit before the next starts. So they keep their order, and share that commit.
    for (const { arrival, done } of inbox.takeAll())
      fork(
        Deferred.into(
          Effect.suspend(() => handle(arrival, listing)),
          done,
        ),
      );
  }).pipe(Effect.forever({ disableYield: true }), Effect.forkScoped({ startImmediately: true }));

  return { ignored: (): ReadonlyArray<IgnoredMessage> => ignored.list() };
});

export class Intake extends Context.Service<Intake>()("crumble/Intake", { make }) {
  static readonly layer = Layer.effect(this, make);
}
