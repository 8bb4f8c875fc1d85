/** What only a running server can do or tell, whether it is this process or another. */
import {
  ConnectionReport,
  IgnoredMessage,
  type ReceiptReport,
  UnreadableRow,
  WaitingFor,
} from "@crumble/gateway/reports";
import { Context, Effect, Layer, Schema, type Scope } from "effect";
import { HostError } from "../host-error.ts";
import { askControl, serveControl } from "./control-channel.ts";
import { DataFolder } from "./data-folder.ts";
import { DoctorReport, SecretReport } from "./reports.ts";

/** To add a request, add its schemas here and its handler to `cli/server.ts`. */
const requests = {
  reload: { input: Schema.Null, output: Schema.Null },
  // The part of a reload that a new receipt or schedule needs.
  takeUp: { input: Schema.Null, output: Schema.Null },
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
  waitingFor: {
    input: Schema.Array(Schema.Struct({ id: Schema.Finite, adapterId: Schema.String })),
    output: Schema.Array(Schema.NullOr(WaitingFor)),
  },
  // The server may have variables that a command does not see.
  secrets: { input: Schema.Null, output: Schema.Array(SecretReport) },
  // Where others reach the port.
  origin: { input: Schema.Null, output: Schema.String },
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
/** `undefined` when no server runs. */
type Reply<N extends Name, R = never> = Effect.Effect<Output<N> | undefined, HostError, R>;
type Handlers = {
  readonly [N in Name]: (input: Input<N>) => Effect.Effect<Output<N>, Error, RunningServer>;
};
type Codecs = {
  readonly [N in Name]: {
    readonly input: Schema.Codec<Input<N>>;
    readonly output: Schema.Codec<Output<N>>;
    readonly seconds?: number;
  };
};
const codecs: Codecs = requests;

const otherVersion = (): HostError =>
  new HostError({ message: "The running server is another version of crumble-gateway. Restart it." });

export class RunningServer extends Context.Service<
  RunningServer,
  { readonly ask: <N extends Name>(name: N, input: Input<N>) => Reply<N> }
>()("crumble/RunningServer") {
  /** For a command: asks the process that serves the data folder. */
  static readonly remote: Layer.Layer<RunningServer, never, DataFolder> = Layer.effect(
    RunningServer,
    Effect.map(DataFolder, (folder) => ({
      ask: <N extends Name>(name: N, input: Input<N>) =>
        askControl({ name, input }, codecs[name].seconds ?? DEFAULT_SECONDS).pipe(
          Effect.provideService(DataFolder, folder),
          Effect.flatMap(Schema.decodeUnknownEffect(Schema.UndefinedOr(codecs[name].output))),
          Effect.catchTag("SchemaError", otherVersion),
        ),
    })),
  );
}

/** For the server: answers itself directly, and commands through the control socket. */
export const serveRequests = Effect.fnUntraced(function* (
  handlers: Handlers,
): Effect.fn.Return<RunningServer["Service"], HostError, DataFolder | Scope.Scope> {
  const ask = <N extends Name>(name: N, input: Input<N>): Reply<N> =>
    handlers[name](input).pipe(
      Effect.mapError(({ message }) => new HostError({ message })),
      Effect.provideService(RunningServer, { ask }),
    );
  const decodeAndAsk = <N extends Name>(name: N, input: unknown): Reply<N> =>
    Schema.decodeUnknownEffect(codecs[name].input)(input).pipe(
      Effect.mapError(otherVersion),
      Effect.flatMap((decoded) => ask(name, decoded)),
    );
  yield* serveControl(({ name, input }) =>
    Object.hasOwn(requests, name) ? decodeAndAsk(name as Name, input) : otherVersion(),
  );
  // A command may have changed something after the gateway started and before the socket opened.
  yield* ask("reload", null);
  return { ask };
});

export const askServer = <N extends Name>(name: N, input: Input<N>): Reply<N, RunningServer> =>
  RunningServer.use((server) => server.ask(name, input));

export const liveStatus: Reply<"liveStatus", RunningServer> = askServer("liveStatus", null);

/** The store cannot know what a receipt is waiting for, so this fills that in from the server. */
export const withWaits = (
  receipts: ReadonlyArray<ReceiptReport>,
): Effect.Effect<ReadonlyArray<ReceiptReport>, HostError, RunningServer> =>
  Effect.map(askServer("waitingFor", receipts), (causes) =>
    receipts.map((receipt, index) => ({ ...receipt, waitingFor: causes?.[index] ?? null })),
  );

const afterSaving = <N extends "reload" | "takeUp">(name: N): Reply<N, RunningServer> =>
  Effect.mapError(
    askServer(name, null),
    ({ message }) =>
      new HostError({ message: `The change is saved, but the server has not taken it up. ${message}` }),
  );

/** Makes a running server take up a change that has been committed. */
export const wakeServer: Reply<"reload", RunningServer> = afterSaving("reload");

/** The same for a change of schedules. The server keeps its bots and what they hold in memory. */
export const wakeScheduler: Reply<"takeUp", RunningServer> = afterSaving("takeUp");
