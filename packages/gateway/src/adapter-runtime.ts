/** Everything that runs for one adapter. Adapters share only the store and the bots, so none can hold up another. */
import { Clock, Effect, Equal, Redacted, type Scope } from "effect";
import { Access } from "./connection/access.ts";
import type { AdapterConfig } from "./adapter-config.ts";
import { ChatAdapter, type Credentials } from "./adapter.ts";
import * as Alerts from "./receipts/alerts.ts";
import * as OwnerWill from "./turn/owner-will.ts";
import { Recovery } from "./connection/recovery.ts";
import type { Place } from "./abilities.ts";
import * as Attempts from "./delivery/attempts.ts";
import type { Bots } from "./bots.ts";
import * as CatchUp from "./catch-up/catch-up.ts";
import * as Connection from "./connection/connection.ts";
import * as Approvals from "./turn/approvals.ts";
import * as Commands from "./intake/commands.ts";
import * as PairingDesk from "./intake/pairing-desk.ts";
import * as Cooldowns from "./connection/cooldowns.ts";
import * as Delivery from "./delivery/delivery.ts";
import * as Files from "./turn/files.ts";
import { Ignored } from "./intake/ignored.ts";
import * as Intake from "./intake/intake.ts";
import type { Lanes } from "./support/lanes.ts";
import * as Live from "./turn/live.ts";
import * as Previews from "./turn/previews.ts";
import * as Pending from "./receipts/worker.ts";
import * as Pipeline from "./receipts/pipeline.ts";
import { type CrumblePlugin, PluginSettings, resolveSettings } from "./plugins.ts";
import type { ConnectionReport, IgnoredMessage } from "./reports.ts";
import * as Sending from "./delivery/sending.ts";
import type { StoreError } from "./store-error.ts";
import { Store } from "./store/store.ts";
import * as Turns from "./turn/turns.ts";

export interface AdapterRuntime {
  readonly id: string;
  readonly apply: (config: AdapterConfig) => Effect.Effect<void, StoreError>;
  /** Disconnects, and leaves the receipts as they are, since nothing is known about their permission. */
  readonly pause: (error: string) => Effect.Effect<void>;
  readonly reconnect: Effect.Effect<void>;
  readonly report: () => ConnectionReport;
  readonly ignored: () => ReadonlyArray<IgnoredMessage>;
  readonly idle: Effect.Effect<void>;
}

export const make = Effect.fnUntraced(function* (
  plugin: CrumblePlugin,
  suspects: Lanes,
  reloadGateway: Effect.Effect<void, StoreError>,
): Effect.fn.Return<AdapterRuntime, StoreError, ChatAdapter | Store | Bots | PluginSettings | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const store = yield* Store;
  const settings = yield* PluginSettings;
  const access = new Access();
  const ignored = new Ignored();
  const recovery = new Recovery(yield* Clock.Clock);
  const connection: Connection.Connection = yield* Connection.make(() => {
    recovery.reconnected();
    alerts.tryEverywhere();
  });
  const alerts: Alerts.Alerts = yield* Alerts.make(access, connection, (alert) => pending.start(alert));
  const placeWorks = (place: Place): void => {
    recovery.channelWorks(place.channelId);
    alerts.placeWorks(place);
  };
  const cooldowns = yield* Cooldowns.make;

  // The way out.
  const attempts = yield* Attempts.make(access, connection, cooldowns);
  const sending = yield* Sending.make(attempts, placeWorks);
  const delivery = yield* Delivery.make(attempts, sending, recovery);

  // The turn.
  const approvals = yield* Approvals.make(access, attempts, delivery, recovery);
  const showPreview = yield* Previews.make(attempts, sending, recovery);
  const during = yield* Live.make({ access, connection, attempts, delivery, approvals, showPreview });
  const files = yield* Files.make(access, connection);
  const will = yield* OwnerWill.make(
    access,
    connection,
    approvals,
    delivery,
    () => catchUp,
    () => pending.count() > 0,
  );
  const turns = yield* Turns.make({ access, approvals, files, delivery, will, during, suspects });
  const pipeline = yield* Pipeline.make(
    (receipt) => catchUp.admit(receipt),
    files,
    turns,
    delivery,
    recovery,
  );
  const pending: Pending.Pending = yield* Pending.make(access, pipeline, turns, alerts);

  // The way in.
  const pairing = yield* PairingDesk.make(access, reloadGateway);
  const command = yield* Commands.make(access, pending);
  const intake = yield* Intake.make({
    access,
    pending,
    ignored,
    onOwnerWrote: placeWorks,
    onTooOld: alerts.onTooOld,
    fromAnyone: pairing.recognise,
    fromOwner: (message) => command(message) ?? approvals.recognise(message),
  });
  const catchUp: CatchUp.CatchUp = yield* CatchUp.make(
    {
      access,
      connection,
      attempts,
      intake,
    },
    recovery,
  );
  const listener: Connection.Listener = {
    hasStored: (message) => Effect.map(store.association({ adapterId: adapter.id, ...message }, 0), Boolean),
    onInteraction: intake.onInteraction,
    onDeleted: intake.onDeleted,
    onMessage: catchUp.onMessage,
    onGap: catchUp.onGap,
    commands: Commands.commands,
  };
  yield* Effect.addFinalizer(() => attempts.drain);

  const credentials: Effect.Effect<Credentials | Connection.Off, StoreError> = Effect.gen(function* () {
    // In this order, a token that was removed along with an address is never paired with the new address.
    const values = resolveSettings(plugin, yield* settings.values);
    const token =
      adapter.secretKey === undefined ? Redacted.make("") : yield* settings.secret(adapter.secretKey);
    if (token) return { token, settings: values };
    return {
      status: "error",
      error: `No token is set. Run: crumble-gateway secret set ${adapter.secretKey}`,
    };
  });

  return {
    id: adapter.id,
    reconnect: connection.reconnect(listener),
    report: connection.report,
    ignored: () => ignored.list(),
    idle: pending.idle,
    pause: (error) =>
      Effect.suspend(() => {
        access.config = { ...access.config, enabled: false };
        return connection.configure({ status: "error", error }, listener);
      }),
    apply: Effect.fnUntraced(function* (config) {
      // Permission changes first, so that they hold even if the rest cannot be read.
      const isChanged = !Equal.equals(access.config, config);
      access.config = config;
      yield* pending.review;
      if (!config.enabled) yield* connection.configure({ status: "disabled" }, listener);
      yield* pairing.reload;
      access.openSince = new Map(yield* store.openSince(adapter.id));
      yield* pending.resume;
      if (isChanged) alerts.tryEverywhere();
      if (config.enabled) {
        const wanted = yield* Effect.catch(credentials, (error) =>
          Effect.succeed<Connection.Off>({ status: "error", error: error.message }),
        );
        yield* connection.configure(wanted, listener);
      }
    }),
  };
});
