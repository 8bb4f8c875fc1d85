/** Puts the server together: storage, the HTTP port, the bots, the gateway and the control socket. */
import type { BotStore } from "@crumble/bots/bot-store";
import { LocalBots } from "@crumble/bots/local-bots";
import type { Bots } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import type { CrumblePlugin, PluginError } from "@crumble/gateway/plugins";
import type { StoreError } from "@crumble/gateway/store-error";
import { Database } from "@crumble/gateway/store/database";
import { Store } from "@crumble/gateway/store/store";
import { Config, Effect, Layer } from "effect";
import { type Storage, storageWith } from "../account/account.ts";
import { Credentials } from "../account/credentials.ts";
import { type DataFolder, takeServerLock } from "../account/data-folder.ts";
import { guardedDataFolder } from "../account/guarded-paths.ts";
import { makeRetention } from "../account/retention.ts";
import { RunningServer, serveRequests } from "../account/running-server.ts";
import { secretReports } from "../account/secret-reports.ts";
import { StoredTranscription } from "../account/stored-transcription.ts";
import { HttpListener, type ListenerOptions } from "../api/listener.ts";
import { builtinPlugins } from "../builtin-plugins.ts";
import type { HostError } from "../host-error.ts";
import { storeWithTerminal } from "../terminal.ts";

export interface ServerOptions extends ListenerOptions {
  readonly dataFolder: string;
  readonly terminal?: CrumblePlugin | undefined;
}

const answerCommands = Effect.gen(function* () {
  const [gateway, bots, transcription, database, credentials] = yield* Effect.all([
    Gateway,
    LocalBots,
    StoredTranscription,
    Database,
    Credentials,
  ]);
  const { url, publicUrl = null } = yield* HttpListener;
  const account = yield* Effect.context<Storage | DataFolder>();
  // Each reloads even if one before it cannot, since a withdrawn permission must take effect.
  const reload = Effect.forEach([bots, transcription, gateway], (part) => Effect.exit(part.reload)).pipe(
    Effect.flatMap((exits) => Effect.all(exits, { discard: true })),
  );
  const retention = yield* makeRetention(reload);
  return yield* serveRequests({
    reload: () => Effect.as(Effect.andThen(reload, retention.reload), null),
    takeUp: () => Effect.as(gateway.takeUp, null),
    secrets: () => Effect.provide(secretReports, account),
    reconnect: (adapterId) => Effect.as(Effect.andThen(gateway.reload, gateway.reconnect(adapterId)), null),
    liveStatus: () =>
      Effect.all({
        connections: gateway.connections,
        ignored: gateway.ignored,
        unreadable: database.unreadable,
        storageFault: Effect.map(database.fault, (fault) => fault?.message ?? null),
      }),
    waitingFor: Effect.forEach(gateway.waitingFor),
    origin: () => Effect.succeed(publicUrl ?? url),
    login: () => Effect.map(credentials.issue("login"), ({ token }) => ({ code: token, url, publicUrl })),
    doctor: () =>
      Effect.promise(() => import("../operations/doctor.ts")).pipe(
        Effect.flatMap(({ runChecks }) => runChecks),
        Effect.provide(account),
      ),
  });
});

/** A server that nobody visits never loads the API. */
const loadApp = Effect.promise(() => import("../api/app.ts")).pipe(Effect.flatMap(({ make }) => make));

/** A server that has no collector never loads the exporter. */
const tracedOnRequest = <A, E, R>(gateway: Layer.Layer<A, E, R>): Layer.Layer<A, E | HostError, R> =>
  Effect.gen(function* () {
    const endpoint = yield* Effect.orDie(
      Config.withDefault(Config.String("OTEL_EXPORTER_OTLP_ENDPOINT"), ""),
    );
    return endpoint ? (yield* Effect.promise(() => import("./tracing.ts"))).traced(gateway) : gateway;
  }).pipe(Layer.unwrap);

/** Layers start from the bottom of the list, so anything that can stop a start does so before a platform is contacted. */
export const serverLayer = ({
  dataFolder,
  terminal,
  ...listening
}: ServerOptions): Layer.Layer<
  Bots | BotStore | DataFolder | Gateway | HttpListener | Store,
  HostError | StoreError | PluginError
> => {
  const gateway = terminal
    ? Layer.provide(Gateway.layer([...builtinPlugins, terminal]), Layer.effect(Store, storeWithTerminal))
    : Gateway.layer(builtinPlugins);
  return Layer.effectDiscard(HttpListener.use((listener) => listener.serve(loadApp))).pipe(
    Layer.provide(Layer.effect(RunningServer, answerCommands)),
    Layer.provideMerge(tracedOnRequest(gateway)),
    Layer.provideMerge([LocalBots.layer, StoredTranscription.layer]),
    Layer.provideMerge(HttpListener.layer(listening)),
    Layer.provideMerge(storageWith({})),
    Layer.provide(Layer.effectDiscard(takeServerLock)),
    Layer.provideMerge(guardedDataFolder(dataFolder)),
  );
};
