/** What only a running server can do or tell, whether it is this process or another. */
import { LocalBots } from "@crumble/bots/local-bots";
import { Database } from "@crumble/gateway/store/database";
import { Gateway } from "@crumble/gateway/gateway";
import { ConnectionReport, IgnoredMessage, UnreadableRow } from "@crumble/gateway/reports";
import { Context, Effect, Layer, Schema } from "effect";
import type { Storage } from "./account-runtime.ts";
import { DoctorReport } from "./api/doctor-report.ts";
import { SecretReport } from "./api/secret-report.ts";
import { askControl, serveControl } from "./control-channel.ts";
import { Credentials } from "./credentials.ts";
import { DataFolder } from "./data-folder.ts";
import { HostError } from "./host-error.ts";
import { HttpListener } from "./http-server.ts";
import { makeRetention } from "./retention.ts";
import { secretReports } from "./secret-reports.ts";

/** To add a request, add its schemas here and its handler to `makeHandlers`. */
const requests = {
  reload: { input: Schema.Null, output: Schema.Null },
  reconnect: { input: Schema.String, output: Schema.Null },
  liveStatus: {
    input: Schema.Null,
    output: Schema.Struct({
      connections: Schema.Array(ConnectionReport),
      ignored: Schema.Array(IgnoredMessage),
      storageFault: Schema.NullOr(Schema.String),
      unreadable: Schema.optional(Schema.Array(UnreadableRow)),
    }),
  },
  // The server may have variables that a command does not see.
  secrets: { input: Schema.Null, output: Schema.Array(SecretReport) },
  login: {
    input: Schema.Null,
    output: Schema.Struct({
      code: Schema.String,
      url: Schema.String,
      publicUrl: Schema.NullOr(Schema.String),
    }),
  },
  // The server's environment and network are the ones that count. The checks have deadlines of their own.
  doctor: { input: Schema.Null, output: DoctorReport, seconds: 90 },
};

const DEFAULT_SECONDS = 10;

type Name = keyof typeof requests;
type Input<N extends Name> = (typeof requests)[N]["input"]["Type"];
type Output<N extends Name> = (typeof requests)[N]["output"]["Type"];
type Handlers = {
  readonly [N in Name]: (
    input: Input<N>,
  ) => Effect.Effect<Output<N>, { readonly message: string }, RunningServer>;
};
type Codecs = {
  readonly [N in Name]: {
    readonly input: Schema.Codec<Input<N>>;
    readonly output: Schema.Codec<Output<N>>;
    readonly seconds?: number;
  };
};
const codecs: Codecs = requests;

/** A withdrawn permission must take hold even if the bots cannot be read. */
const makeReload = Effect.gen(function* () {
  const [gateway, bots] = yield* Effect.all([Gateway, LocalBots]);
  const reload = Effect.flatMap(Effect.exit(bots.reload), (botsExit) =>
    Effect.andThen(gateway.reload, botsExit),
  );
  const retention = yield* makeRetention(reload);
  return { reload: Effect.andThen(reload, retention.reload) };
});

const makeHandlers = Effect.map(
  Effect.all([
    Gateway,
    makeReload,
    Database,
    Credentials,
    HttpListener,
    Effect.context<Storage | DataFolder>(),
  ]),
  ([gateway, { reload }, database, credentials, { url, publicUrl }, account]): Handlers => ({
    reload: () => Effect.as(reload, null),
    secrets: () => Effect.provide(secretReports, account),
    reconnect: (adapterId) => Effect.as(Effect.andThen(gateway.reload, gateway.reconnect(adapterId)), null),
    liveStatus: () =>
      Effect.all({
        connections: gateway.connections,
        ignored: gateway.ignored,
        unreadable: database.unreadable,
        storageFault: Effect.map(database.fault, (fault) => fault?.message ?? null),
      }),
    login: () =>
      Effect.map(credentials.issue("login"), ({ token }) => ({
        code: token,
        url,
        publicUrl: publicUrl ?? null,
      })),
    doctor: () =>
      Effect.promise(() => import("./operations/doctor.ts")).pipe(
        Effect.flatMap(({ examine }) => examine),
        Effect.provide(account),
      ),
  }),
);

const otherVersion = (): HostError =>
  new HostError({ message: "The running server is another version of crumble-gateway. Restart it." });

export class RunningServer extends Context.Service<
  RunningServer,
  {
    /** Gives `undefined` when no server runs. */
    readonly ask: <N extends Name>(
      name: N,
      input: Input<N>,
    ) => Effect.Effect<Output<N> | undefined, HostError>;
  }
>()("crumble/RunningServer") {
  /** For a command: asks the process that serves the data folder. */
  static readonly remote: Layer.Layer<RunningServer, never, DataFolder> = Layer.effect(
    RunningServer,
    Effect.map(DataFolder, (folder) => ({
      ask: <N extends Name>(name: N, input: Input<N>) =>
        askControl({ name, input }, codecs[name].seconds ?? DEFAULT_SECONDS).pipe(
          Effect.provideService(DataFolder, folder),
          Effect.flatMap((reply) =>
            reply === undefined
              ? Effect.undefined
              : Effect.mapError(Schema.decodeUnknownEffect(codecs[name].output)(reply), otherVersion),
          ),
        ),
    })),
  );

  /** For the server: answers itself directly, and commands through the control socket. */
  static readonly local: Layer.Layer<
    RunningServer,
    HostError,
    DataFolder | Storage | Gateway | LocalBots | HttpListener
  > = Layer.effect(
    RunningServer,
    Effect.gen(function* () {
      const handlers = yield* makeHandlers;
      const ask = <N extends Name>(name: N, input: Input<N>): Effect.Effect<Output<N>, HostError> =>
        handlers[name](input).pipe(
          Effect.mapError(({ message }) => new HostError({ message })),
          Effect.provideService(RunningServer, { ask }),
        );
      const decodeAndAsk = <N extends Name>(name: N, input: unknown): Effect.Effect<unknown, HostError> =>
        Schema.decodeUnknownEffect(codecs[name].input)(input).pipe(
          Effect.mapError(otherVersion),
          Effect.flatMap((decoded) => ask(name, decoded)),
        );
      yield* serveControl(({ name, input }) =>
        Object.hasOwn(requests, name) ? decodeAndAsk(name as Name, input) : Effect.fail(otherVersion()),
      );
      // A change made after the gateway started and before the socket opened has woken nobody.
      yield* ask("reload", null);
      return { ask };
    }),
  );
}

/** Makes a running server take up a change that has been committed. */
export const wakeServer: Effect.Effect<void, HostError, RunningServer> = RunningServer.use((server) =>
  server.ask("reload", null),
).pipe(
  Effect.mapError(
    ({ message }) =>
      new HostError({ message: `The change is saved, but the server has not taken it up. ${message}` }),
  ),
  Effect.asVoid,
);
