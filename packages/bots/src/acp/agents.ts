/** The back end of all bots of `kind: acp`. */
import type { BotChat, BotCommand } from "@crumble/gateway/bots";
import { Lanes } from "@crumble/gateway/support/lanes";
import { Signal } from "@crumble/gateway/support/signal";
import { timeoutAwake } from "@crumble/gateway/support/time";
import { Data, Effect, Equal, Fiber, type Scope, Struct } from "effect";
import type { AgentSettings } from "../agent-keys.ts";
import {
  type Backend,
  doing,
  type Reach,
  type SavedFile,
  type Steer,
  type TurnContext,
  type TurnError,
} from "../backend.ts";
import type { ChatChoices } from "../chat-choices.ts";
import { placeKey } from "../contexts.ts";
import { diffCommand } from "./commands/diff.ts";
import { makeSessionCommands } from "./commands/sessions.ts";
import { modeCommand, modelCommand } from "./commands/settings.ts";
import { runContinuation } from "./continuation.ts";
import * as Faults from "./faults.ts";
import * as Processes from "./processes.ts";
import type { SessionStore } from "./session-store.ts";
import { describeSession, statusOf } from "./status.ts";
import { prepareTurn } from "./turn.ts";
import { makeWorkspaces } from "./workspaces.ts";

export interface Agents extends Backend {
  /** Replaces the enabled agents. A running turn keeps its process until it ends. */
  readonly configure: (configs: ReadonlyArray<AgentSettings>) => Effect.Effect<void>;
}

/** One queue for each working folder, by its real path. All bots and accounts in the process share them. */
export const folders: Lanes = new Lanes();

/** How long a turn keeps the folder while it waits to hear that it is still wanted. */
const WANTED_CHECK_MS = 3000;

const STARTING = doing("Starting the agent");
const WAITING = { ...doing("Waiting for another turn in the same folder"), isWaiting: true };
const UNCONFIRMED = { ...doing("Making sure that this message is still wanted"), isWaiting: true };

/** The turn gives up the folder, and queues again once `until` has ended. */
class Postponed extends Data.TaggedError("Postponed")<{ readonly until: Effect.Effect<void, TurnError> }> {}

export const make = Effect.fnUntraced(function* (
  sessions: SessionStore,
  choices: ChatChoices,
): Effect.fn.Return<Agents, never, Scope.Scope> {
  let current = new Map<string, AgentSettings>();
  const isCurrent = (config: AgentSettings): boolean => Equal.equals(current.get(config.id), config);
  const processes = yield* Processes.make(sessions, isCurrent);
  const workspaceFor = yield* makeWorkspaces(sessions, processes);
  const sessionCommands = makeSessionCommands(sessions, processes);
  /** For each chat whose agent has a prompt. */
  const steering = new Map<string, Steer>();
  const prompted = new Signal();

  const configOf = ({ botId }: BotChat): Effect.Effect<AgentSettings, TurnError> =>
    Effect.suspend(() => {
      const config = current.get(botId);
      return config ? Effect.succeed(config) : Faults.removed;
    });

  const offerSteering = (chat: BotChat, steer: Steer): Effect.Effect<void, never, Scope.Scope> =>
    Effect.acquireRelease(
      Effect.sync(() => {
        steering.set(placeKey(chat), steer);
        prompted.notify();
      }),
      () => Effect.sync(() => steering.delete(placeKey(chat))),
    );

  /** The owner is asked in the scope `wholeTurn`, so that the question stays open if the attempt is postponed. */
  const attempt = Effect.fnUntraced(function* (
    turn: TurnContext,
    files: ReadonlyArray<SavedFile>,
    wholeTurn: Scope.Scope,
  ): Effect.fn.Return<string, TurnError | Postponed> {
    const config = yield* configOf(turn.input);
    const workspace = yield* workspaceFor(config, turn.input, turn);

    const inFolder = Effect.gen(function* () {
      if (!isCurrent(config)) return yield* new Postponed({ until: Effect.void });
      turn.exposeProgress(() => STARTING);
      const agent = yield* processes.borrow(turn.input, config, workspace);
      const prepared = yield* prepareTurn(agent, { sessions, choices }, turn, files);

      const wanted = Fiber.join(yield* Effect.forkIn(turn.ensureWanted, wholeTurn));
      yield* wanted.pipe(
        timeoutAwake(WANTED_CHECK_MS, () => {
          turn.exposeProgress(() => UNCONFIRMED);
          return Effect.fail(new Postponed({ until: wanted }));
        }),
      );
      return yield* prepared.run((steer) => offerSteering(turn.input, steer));
    });
    if (folders.isBusy(workspace.folder)) turn.exposeProgress(() => WAITING);
    return yield* folders.run(workspace.folder, Effect.scoped(inFolder));
  });

  const run = (turn: TurnContext, files: ReadonlyArray<SavedFile>): Effect.Effect<string, TurnError> =>
    Effect.scopedWith((wholeTurn) =>
      Effect.catchTag(attempt(turn, files, wholeTurn), "Postponed", ({ until }) =>
        Effect.andThen(until, run(turn, files)),
      ),
    );

  /** The agent is at work already, so this takes no place in the folder's queue. */
  const carryOn = Effect.fnUntraced(function* (
    turn: TurnContext,
  ): Effect.fn.Return<string, TurnError, Scope.Scope> {
    const agent = yield* processes.borrowRunning(turn.input);
    return yield* agent ? runContinuation(agent, sessions, turn) : Faults.backgroundLost;
  }, Effect.scoped);

  const command = Effect.fnUntraced(function* (
    given: BotCommand,
    owner: Reach,
  ): Effect.fn.Return<string, TurnError, Scope.Scope> {
    const config = yield* configOf(given);
    const findWorkspace = workspaceFor(config, given, owner);
    if (given.name === "diff") return yield* diffCommand(yield* findWorkspace, owner);
    // A command that only reports may come in the middle of a turn, whose process must not be replaced.
    const running = given.argument === "" ? yield* processes.borrowRunning(given) : undefined;
    const agent = running ?? (yield* processes.borrow(given, config, yield* findWorkspace));
    switch (given.name) {
      case "model":
        return yield* modelCommand(agent, choices, given);
      case "mode":
        return yield* modeCommand(agent, choices, given, owner);
      case "sessions":
        return yield* sessionCommands.list(agent, given);
      case "resume":
        return yield* sessionCommands.resume(agent, given);
    }
  }, Effect.scoped);

  /** An idle session is closed, so that the desk can take it over. The next turn reads it afresh. */
  const describe = Effect.fnUntraced(function* (
    chat: BotChat,
  ): Effect.fn.Return<string | undefined, never, Scope.Scope> {
    const [config, stored] = [current.get(chat.botId), yield* sessions.find(chat)];
    if (!config || !stored?.origin) return undefined;
    const isIdle = !processes.isBusy(chat);
    const agent = yield* processes.borrowRunning(chat);
    const session = agent?.open?.session;
    const live = agent && session?.id === stored.sessionId ? statusOf(agent.connection, session) : undefined;
    if (agent && isIdle)
      yield* agent.connection.traits.sessionInUse ? agent.connection.stop : agent.replaceSession(undefined);
    return describeSession(stored, live, choices.get(chat, config));
  }, Effect.scoped);

  return {
    hasSideEffects: true,
    // The files come first, so that a long download does not hold the folder.
    run: (turn) =>
      turn.input.isContinuation ? carryOn(turn) : Effect.flatMap(turn.saveFiles, (files) => run(turn, files)),
    steerOf: Effect.fnUntraced(function* (chat) {
      for (;;) {
        const steer = steering.get(placeKey(chat));
        if (steer) return steer;
        yield* prompted.next;
      }
    }),
    command,
    describe,
    configure: (configs) =>
      Effect.suspend(() => {
        current = new Map(configs.map((config) => [config.id, Struct.omit(config, ["name", "enabled"])]));
        return processes.stopOutdated;
      }),
  };
});
