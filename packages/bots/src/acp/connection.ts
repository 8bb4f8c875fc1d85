/** The Agent Client Protocol over one process. */
import { Readable, Writable } from "node:stream";
import type * as Acp from "@agentclientprotocol/sdk";
import { timeoutAwake } from "@crumble/gateway/support/time";
import { Deferred, Effect, Record, type Scope } from "effect";
import type { AgentSettings } from "../agent-keys.ts";
import type { TurnError } from "../backend.ts";
import { redact } from "../redact.ts";
import { TASK_CAPABILITY, withTaskNews } from "./background-tasks.ts";
import { launchOf, originOf, outputOf, type Workspace, spawnChild } from "./child.ts";
import { AgentErrorReply, CODES, toTurnError } from "./error-replies.ts";
import * as Faults from "./faults.ts";
import { inboxOf } from "./inbox.ts";
import type { Ending, Environment, Launch, Output } from "./keeper.ts";
import { commonVariables, traitsOf } from "./known-agents.ts";
import { mcpServersOf } from "./mcp-servers.ts";
import type { Traits } from "./traits.ts";

export const orFailTurn = <A>(
  request: Effect.Effect<A, AgentErrorReply | TurnError>,
): Effect.Effect<A, TurnError> => Effect.catchTag(request, "AgentErrorReply", toTurnError);

/** Gets what the agent sends, for any of its sessions. A request's signal says that the agent has withdrawn it. */
export interface Listener {
  readonly onUpdate: (sessionId: string, update: Acp.SessionUpdate) => void;
  readonly onPermission: (
    request: Acp.RequestPermissionRequest,
    withdrawn: AbortSignal,
  ) => Promise<Acp.RequestPermissionResponse>;
  readonly onQuestion: (
    request: Acp.CreateElicitationRequest,
    withdrawn: AbortSignal,
  ) => Promise<Acp.CreateElicitationResponse>;
}

type Request = <Method extends Acp.AgentRequestMethod>(
  method: Method,
  params: Acp.AgentRequestParamsByMethod[Method],
  /** What an error must not quote. */
  privateTexts?: ReadonlyArray<string>,
) => Effect.Effect<Acp.AgentRequestResponsesByMethod[Method], AgentErrorReply | TurnError>;

export interface Connection {
  readonly agent: Acp.InitializeResponse;
  readonly traits: Traits;
  /** What each of its sessions is opened with. */
  readonly sessionSettings: Acp.NewSessionRequest;
  /** Removes its keys, and these texts, from words of the agent's that are to be logged. */
  readonly redact: (said: string, privateTexts: ReadonlyArray<string>) => string;
  /** Equal for processes that can take over each other's sessions. */
  readonly origin: string;
  /** Any failure but an `AgentErrorReply` ends the process. */
  readonly request: Request;
  /** The same for a method that the protocol does not define. */
  readonly requestExtension: (
    method: string,
    params: object,
    privateTexts?: ReadonlyArray<string>,
  ) => Effect.Effect<unknown, AgentErrorReply | TurnError>;
  readonly cancel: (sessionId: string) => Effect.Effect<void>;
  /** Until this is called, updates are dropped and requests are turned down. */
  readonly listen: (listener: Listener) => void;
  /** Waits until the agent has stopped sending updates. */
  readonly awaitSilence: Effect.Effect<void>;
  readonly isAlive: () => boolean;
  /** Waits until the process has ended, and its last output has been read. */
  readonly ended: Effect.Effect<void>;
  readonly stop: Effect.Effect<unknown>;
}

export const NOT_ANSWERED: Acp.RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

export const NO_ANSWER: Acp.CreateElicitationResponse = { action: "cancel" };

const CAPABILITIES: Acp.ClientCapabilities = { elicitation: { form: {} }, _meta: TASK_CAPABILITY };
const SET_UP_LIMIT_MS = 60_000;

const open = Effect.fnUntraced(function* (
  config: AgentSettings,
  { folder, fence }: Workspace,
  launch: Launch,
  inbox: string,
  ownServers: ReadonlyArray<Acp.McpServer>,
): Effect.fn.Return<Connection, TurnError, Scope.Scope> {
  const { program } = launch;
  const keys = Object.entries(launch.env).flatMap(([name, value]) =>
    /key|token|secret|passw|auth/i.test(name) ||
    /_proxy=.*@/i.test(`${name}=${value}`) ||
    name in { ...config.env, ...config.keys }
      ? [value]
      : [],
  );
  const child = yield* spawnChild(launch, fence);
  const { client, ndJsonStream, RequestError } = yield* Effect.promise(
    () => import("@agentclientprotocol/sdk"),
  );
  let listener: Listener | undefined;
  let traits = traitsOf();
  let wasPrompted = false;
  let hasNewUpdates = false;

  const { readable, writable } = ndJsonStream(
    Writable.toWeb(child.stdin),
    Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>,
  );
  const wrapping = new TransformStream<Acp.AnyMessage, Acp.AnyMessage>({
    transform: (message, stream) => {
      for (const each of withTaskNews(message, traits.taskNewsIn?.(message))) stream.enqueue(each);
    },
  });
  const link = client({ name: "crumble-gateway" })
    .onNotification("session/update", ({ params }) => {
      hasNewUpdates = true;
      const update = traits.translate ? traits.translate(params.update) : params.update;
      if (update) listener?.onUpdate(params.sessionId, update);
    })
    .onRequest(
      "session/request_permission",
      ({ params, signal }) => listener?.onPermission(params, signal) ?? NOT_ANSWERED,
    )
    .onRequest(
      "elicitation/create",
      ({ params, signal }) => listener?.onQuestion(params, signal) ?? NO_ANSWER,
    )
    .connect({ writable, readable: readable.pipeThrough(wrapping) });
  yield* Effect.addFinalizer(() => Effect.sync(() => link.close()));

  // Something that left the process group may hold the pipe open. The pause lets us read the agent's last output.
  yield* Deferred.await(child.ended).pipe(
    Effect.andThen(Effect.sleep("1 second")),
    Effect.andThen(Effect.sync(() => link.close())),
    Effect.forkScoped,
  );

  const explainEnding = (ending: Ending): TurnError => {
    if (ending.spawnError) return Faults.notStarted(program, ending.spawnError);
    // Once it has been given a message, its standard error may quote that.
    if (wasPrompted) return Faults.crashed(ending);
    if (ending.fenceError) return Faults.fenceFailed(ending.fenceError);
    return Faults.endedEarly(program, ending, redact(ending.said ?? "", keys));
  };
  const stopAndFail = (fault: TurnError): Effect.Effect<never, TurnError> =>
    Effect.andThen(child.stop, fault);

  const withoutSecrets: Connection["redact"] = (said, privateTexts) =>
    redact(said, [...keys, ...privateTexts]);

  const request: Connection["requestExtension"] = (method, params, privateTexts = []) => {
    const failure = (error: unknown): Effect.Effect<never, AgentErrorReply | TurnError> => {
      if (!(error instanceof RequestError)) return Effect.flatMap(child.stop, explainEnding);
      const { code, message: words } = error;
      if (code === CODES.loginRequired && method !== "session/prompt")
        return stopAndFail(Faults.needsLogin(program));
      const data = JSON.stringify(error.data) ?? "";
      const said = withoutSecrets(`${code} ${words} ${data}`, privateTexts);
      return Effect.fail(new AgentErrorReply({ method, code, said, words, data }));
    };
    const reply = Effect.tryPromise(() => {
      wasPrompted ||= method === "session/prompt";
      return link.agent.request(method, params);
    }).pipe(Effect.catch(({ cause }) => failure(cause)));
    return method === "session/prompt"
      ? reply
      : reply.pipe(timeoutAwake(SET_UP_LIMIT_MS, () => stopAndFail(Faults.silent(program, method))));
  };

  const agent = yield* orFailTurn(
    (request as Request)("initialize", { protocolVersion: 1, clientCapabilities: CAPABILITIES }),
  );
  if (agent.protocolVersion !== 1) return yield* Faults.otherProtocol(agent.protocolVersion);
  traits = traitsOf(agent.agentInfo?.name);

  return {
    agent,
    traits,
    sessionSettings: {
      cwd: folder,
      _meta: traits.sessionMeta,
      mcpServers: [...ownServers, ...(yield* mcpServersOf(config, launch.env, agent))],
      ...(traits.needsInboxListed &&
        agent.agentCapabilities?.sessionCapabilities?.additionalDirectories && {
          additionalDirectories: [inbox],
        }),
    },
    redact: withoutSecrets,
    origin: originOf(config, folder),
    request: request as Request,
    requestExtension: request,
    cancel: (sessionId) =>
      Effect.ignore(Effect.tryPromise(() => link.agent.notify("session/cancel", { sessionId }))),
    listen: (next) => void (listener = next),
    awaitSilence: Effect.sync(() => (hasNewUpdates = false)).pipe(
      Effect.andThen(Effect.sleep("300 millis")),
      Effect.repeat({ while: () => hasNewUpdates, times: 100 }),
    ),
    isAlive: () => !link.signal.aborted && !Deferred.isDoneUnsafe(child.ended),
    ended: Effect.ignore(Effect.tryPromise(() => link.closed)),
    stop: child.stop,
  };
});

/** Which agent a bot's settings started last. */
const lastStarted = new WeakMap<AgentSettings, Traits>();

/** We learn which agent it is only by starting it, so at first one that needs extra variables is started twice. */
export const connect = Effect.fnUntraced(function* (
  config: AgentSettings,
  workspace: Workspace,
  ownServers: ReadonlyArray<Acp.McpServer> = [],
): Effect.fn.Return<Connection, TurnError, Scope.Scope> {
  const inbox = yield* inboxOf(config.id);
  const plain = launchOf(config, workspace.folder);
  const launch = { ...plain, env: { ...plain.env, ...commonVariables(plain.env, inbox) } };
  const run = (args: ReadonlyArray<string>): Effect.Effect<Output, TurnError> =>
    outputOf({ ...launch, args }, workspace.fence).pipe(
      timeoutAwake(SET_UP_LIMIT_MS, () => Faults.silent(launch.program, "a request for its settings")),
    );
  const variablesFor = (traits: Traits | undefined): Effect.Effect<Environment, TurnError, Scope.Scope> =>
    traits?.prepare?.(config, launch, inbox, run) ?? Effect.succeed({});
  const openWith = (added: Environment): Effect.Effect<Connection, TurnError, Scope.Scope> =>
    open(config, workspace, { ...launch, env: { ...launch.env, ...added } }, inbox, ownServers);

  const expected = lastStarted.get(config);
  const first = yield* openWith(yield* variablesFor(expected));
  lastStarted.set(config, first.traits);
  if (first.traits.prepare === expected?.prepare) return first;
  const added = yield* variablesFor(first.traits);
  return Record.isEmptyRecord(added) ? first : yield* Effect.andThen(first.stop, openWith(added));
});
