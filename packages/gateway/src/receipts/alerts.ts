/**
 * Tells the owner of messages that ended without their answer: by DM, or else in the chat where they were written.
 * A loss stays on record until an alert about it has arrived, and losses that are waiting share one alert.
 */
import { Clock, Effect, Latch, type Scope } from "effect";
import type { Place } from "../abilities.ts";
import type { Access } from "../connection/access.ts";
import { ChatAdapter } from "../adapter.ts";
import { alertText } from "../text/alert-text.ts";
import { whyNotAllowed } from "../authorization.ts";
import { placeKey } from "../store/open-since.ts";
import type { Connection } from "../connection/connection.ts";
import { unprompted } from "../triggers/outbox.ts";
import { OWNER_DM, type Receipt, type Stopped } from "../store/receipt.ts";
import { retryStorage, type StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import type { Loss } from "../store/losses.ts";

export interface Alerts {
  /** To be told of every receipt that starts, and of every one that ends. */
  readonly onStarted: (receipt: Receipt) => void;
  readonly onEnded: (receipt: Receipt, stopped: Stopped | undefined) => void;
  /** A loss has been stored, and more are likely to follow. */
  readonly onTooOld: () => void;
  readonly placeWorks: (place: Place) => void;
  /** There is a new connection, or a new configuration. */
  readonly tryEverywhere: () => void;
}

const DM = { channelId: OWNER_DM, parentChannelId: null, isDirectMessage: true };
/** Lets the old messages of all chats be found before the owner is told. */
const GATHER_FOR = "1 second";

export const make = Effect.fnUntraced(function* (
  access: Access,
  connection: Connection,
  start: (alert: Receipt) => void,
): Effect.fn.Return<Alerts, never, ChatAdapter | Store | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const clock = yield* Clock.Clock;
  const due = Latch.makeUnsafe();
  const dueSoon = Latch.makeUnsafe();
  /** The places where an alert is on its way, and those where one would fail. */
  const busy = new Set<string>();
  const down = new Set<string>();

  const placeFor = (loss: Loss): Place | undefined =>
    [DM, loss].find(
      (place) => !down.has(placeKey(place)) && !whyNotAllowed(access.config, loss.ownerId, place),
    );

  const createAlerts: Effect.Effect<ReadonlyArray<Receipt>, StoreError> = Effect.gen(function* () {
    const losses = yield* store.untoldLosses(adapter.id);
    const createdAt = clock.currentTimeMillisUnsafe();
    const alerts: Array<Receipt> = [];
    const byPlace = Map.groupBy(losses, (loss) => {
      const place = placeFor(loss);
      return place && placeKey(place);
    });
    for (const [key, group] of byPlace) {
      if (key === undefined || busy.has(key)) continue;
      const text = alertText(group, (loss) => placeKey(loss) === key, createdAt);
      const alert = yield* store.insert({
        ...unprompted(
          { adapter, text, channelId: key, markdown: true },
          { kind: "alert", ownerId: access.config.ownerId, createdAt },
        ),
        parentChannelId: key === OWNER_DM ? null : (group[0]?.parentChannelId ?? null),
      });
      if (!alert) continue;
      yield* store.assignAlert(
        group.map(({ id }) => id),
        alert.id,
      );
      alerts.push(alert);
    }
    return alerts;
  });

  // An alert expires like any receipt, so none is made until it can be sent.
  yield* Effect.gen(function* () {
    yield* due.await;
    yield* connection.session;
    due.closeUnsafe();
    (yield* retryStorage(store.atomically(createAlerts))).forEach(start);
  }).pipe(Effect.forever, Effect.forkScoped);
  yield* dueSoon
    .whenOpen(Effect.delay(Effect.andThen(dueSoon.close, due.open), GATHER_FOR))
    .pipe(Effect.forever, Effect.forkScoped);

  return {
    onStarted: (receipt) => void (receipt.kind === "alert" && busy.add(placeKey(receipt))),
    onEnded: (receipt, stopped) => {
      const isAlert = receipt.kind === "alert";
      if (isAlert) busy.delete(placeKey(receipt));
      // An answer can fail for its text alone, so the DM is still worth an alert.
      if (isAlert ? stopped : stopped?.isChatDown && !receipt.isDirectMessage) down.add(placeKey(receipt));
      if (isAlert || stopped?.state === "failed") due.openUnsafe();
    },
    onTooOld: () => void dueSoon.openUnsafe(),
    placeWorks: (place) => void (down.delete(placeKey(place)) && due.openUnsafe()),
    tryEverywhere: () => {
      down.clear();
      due.openUnsafe();
    },
  };
});
