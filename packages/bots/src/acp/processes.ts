/**
 * Starts an agent for a chat on demand, and stops it when it is idle or out of date. `RcMap` does not fit: it starts a
 * new process while the old one is still ending and may hold its session's lock, and it ends processes one by one.
 */
import type { BotInput } from "@crumble/gateway/bots";
import { Lanes } from "@crumble/gateway/support/lanes";
import { Duration, Effect, Exit, FiberMap, FiberSet, Scope } from "effect";
import type { AgentSettings } from "../agent-keys.ts";
import type { TurnError } from "../backend.ts";
import { acpDefaults } from "../bot-config.ts";
import { placeKey } from "../contexts.ts";
import type { Place } from "../image-store.ts";
import { type ChatAgent, startChatAgent } from "./chat-agent.ts";
import type { Workspace } from "./child.ts";
import type { SessionStore } from "./session-store.ts";
import { isWithin } from "./workspace/paths.ts";

export interface Processes {
  /** One that is out of date is replaced, even if it has work in the background. */
  readonly borrow: (
    chat: Place & Pick<BotInput, "mustAsk">,
    config: AgentSettings,
    workspace: Workspace,
  ) => Effect.Effect<ChatAgent, TurnError, Scope.Scope>;
  /** The chat's process as it is, if it has one. */
  readonly borrowRunning: (chat: Place) => Effect.Effect<ChatAgent | undefined, never, Scope.Scope>;
  /** Where the chat's process runs, unless it has none or that is out of date. */
  readonly workspaceOf: (chat: Place) => Workspace | undefined;
  /** Whether the chat's process is borrowed, or has work in the background. */
  readonly isBusy: (chat: Place) => boolean;
  readonly isInUse: (folder: string) => boolean;
  /** Does nothing if it is busy. */
  readonly stop: (chat: Place) => Effect.Effect<void>;
  /** Stops the idle processes that are out of date. A busy one stops when it is given back. */
  readonly stopOutdated: Effect.Effect<void>;
}

interface Process {
  readonly key: string;
  readonly agent: ChatAgent;
  readonly close: Effect.Effect<void>;
  /** It was started as if the bot named no mode. */
  readonly mustAsk: boolean;
  borrowers: number;
}

/** Of one bot. Each can take some hundreds of megabytes. */
const MAX_IDLE = 4;

const isIdle = ({ borrowers, agent }: Process): boolean =>
  borrowers === 0 && (agent.continuation === "none" || !agent.connection.isAlive());

/** A process that started without a fence is replaced as soon as one can be built. */
const suits = ({ agent, mustAsk }: Process, { folder, fence }: Workspace, wanted: boolean): boolean =>
  agent.workspace.folder === folder &&
  agent.workspace.fence._tag === fence._tag &&
  (mustAsk === wanted || !agent.connection.traits.readsModeAtStart);

export const make = Effect.fnUntraced(function* (
  store: SessionStore,
  isCurrent: (config: AgentSettings) => boolean,
): Effect.fn.Return<Processes, never, Scope.Scope> {
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const timers = yield* FiberMap.make<string>();
  const fork = yield* FiberSet.makeRuntime();
  /** A chat's processes start and stop one after the other. */
  const changing = new Lanes();
  /** The one that was given back last comes last. */
  const processes = new Map<string, Process>();

  const isUsable = ({ agent }: Process): boolean => isCurrent(agent.config) && agent.connection.isAlive();

  const remove = (process: Process): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (processes.get(process.key) === process) processes.delete(process.key);
      return process.close;
    }).pipe(Effect.uninterruptible);

  const stopIfIdle = (process: Process): Effect.Effect<void> =>
    changing.run(
      process.key,
      Effect.suspend(() => (isIdle(process) ? remove(process) : Effect.void)),
    );

  const start = Effect.fnUntraced(function* (
    key: string,
    config: AgentSettings,
    workspace: Workspace,
    mustAsk: boolean,
  ) {
    const scope = yield* Scope.fork(parent);
    const close = Scope.close(scope, Exit.void);
    const starting = Effect.interruptible(
      Scope.provide(startChatAgent(config, workspace, store, mustAsk), scope),
    );
    const process: Process = {
      key,
      agent: yield* Effect.onError(starting, () => close),
      close,
      mustAsk,
      borrowers: 0,
    };
    processes.set(key, process);
    fork(Effect.andThen(process.agent.connection.ended, stopIfIdle(process)));
    return process;
  });

  const giveBack = Effect.fnUntraced(function* (process: Process) {
    const { key, agent } = process;
    process.borrowers--;
    if (processes.get(key) !== process) return;
    if (!isUsable(process)) return yield* stopIfIdle(process);
    processes.delete(key);
    processes.set(key, process);
    const idleTime = Duration.seconds(agent.config.idleSeconds ?? acpDefaults.idleSeconds);
    yield* FiberMap.run(timers, key, Effect.interruptible(Effect.delay(stopIfIdle(process), idleTime)));
    const idle = [...processes.values()].filter(
      (other) => other.agent.config.id === agent.config.id && isIdle(other),
    );
    for (const oldest of idle.slice(0, -MAX_IDLE)) fork(stopIfIdle(oldest));
  });

  const lend = (process: Process): Effect.Effect<ChatAgent, never, Scope.Scope> =>
    Effect.acquireRelease(
      Effect.sync(() => {
        process.borrowers++;
        return process.agent;
      }),
      () => giveBack(process),
    );

  const borrow: Processes["borrow"] = (chat, config, workspace) => {
    const key = placeKey(chat);
    const mustAsk = chat.mustAsk === true && config.mode !== undefined;
    const borrowing = Effect.gen(function* () {
      const kept = processes.get(key);
      if (kept && !(isUsable(kept) && suits(kept, workspace, mustAsk))) yield* remove(kept);
      return yield* lend(processes.get(key) ?? (yield* start(key, config, workspace, mustAsk)));
    });
    return changing.run(key, Effect.uninterruptible(borrowing));
  };

  return {
    borrow,
    borrowRunning: (chat) =>
      Effect.suspend(() => {
        const process = processes.get(placeKey(chat));
        return process?.agent.connection.isAlive() ? lend(process) : Effect.undefined;
      }),
    workspaceOf: (chat) => {
      const process = processes.get(placeKey(chat));
      return process && isUsable(process) ? process.agent.workspace : undefined;
    },
    isBusy: (chat) => {
      const process = processes.get(placeKey(chat));
      return process ? !isIdle(process) : changing.isBusy(placeKey(chat));
    },
    isInUse: (folder) => processes.values().some(({ agent }) => isWithin(agent.workspace.folder, folder)),
    stop: (chat) =>
      Effect.suspend(() => {
        const process = processes.get(placeKey(chat));
        return process ? stopIfIdle(process) : Effect.void;
      }),
    stopOutdated: Effect.sync(() => {
      for (const process of processes.values()) if (!isUsable(process)) fork(stopIfIdle(process));
    }),
  };
});
