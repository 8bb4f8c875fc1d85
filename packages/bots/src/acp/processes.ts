/**
 * Starts each bot's agent on demand, and stops it when it is idle or out of date. `RcMap` does not fit: it starts a
 * new process while the old one is still ending and may hold its session's lock, and it ends processes one by one.
 */
import { Duration, Effect, Exit, FiberMap, Scope } from "effect";
import type { TurnError } from "../backend.ts";
import { type AcpConfig, acpDefaults } from "../bot-config.ts";
import type { Workspace } from "./child.ts";
import { connect, type Connection } from "./connection.ts";

export interface Processes {
  /** The caller must hold the folder's lock, so that a process serves one turn at a time. */
  readonly borrow: (
    config: AcpConfig,
    workspace: Workspace,
  ) => Effect.Effect<Connection, TurnError, Scope.Scope>;
  /** Stops the idle processes that are out of date. A busy one stops when it is given back. */
  readonly stopOutdated: Effect.Effect<void>;
}

interface Process {
  readonly config: AcpConfig;
  readonly workspace: Workspace;
  readonly connection: Connection;
  readonly close: Effect.Effect<void>;
}

export const make = Effect.fnUntraced(function* (
  isCurrent: (config: AcpConfig) => boolean,
): Effect.fn.Return<Processes, never, Scope.Scope> {
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const timers = yield* FiberMap.make<string>();
  const idle = new Map<string, Process>();

  const isUsable = ({ config, connection }: Process): boolean => isCurrent(config) && connection.isAlive();

  const start = Effect.fnUntraced(function* (config: AcpConfig, workspace: Workspace) {
    const scope = yield* Scope.fork(parent);
    const close = Scope.close(scope, Exit.void);
    const connecting = Effect.interruptible(Scope.provide(connect(config, workspace), scope));
    return { config, workspace, close, connection: yield* Effect.onError(connecting, () => close) };
  });

  const stop = Effect.fnUntraced(function* (key: string) {
    const process = idle.get(key);
    idle.delete(key);
    if (process) yield* process.close;
  }, Effect.uninterruptible);

  const giveBack = (key: string, process: Process): Effect.Effect<unknown> => {
    idle.set(key, process);
    if (!isUsable(process)) return stop(key);
    const idleTime = Duration.seconds(process.config.idleSeconds ?? acpDefaults.idleSeconds);
    return FiberMap.run(timers, key, Effect.interruptible(Effect.delay(stop(key), idleTime)));
  };

  const borrow: Processes["borrow"] = Effect.fnUntraced(function* (config, workspace) {
    const key = JSON.stringify([config.id, workspace.folder]);
    // If the timer has already fired, this waits for the process to end.
    yield* FiberMap.remove(timers, key);
    const kept = idle.get(key);
    // A process that started without a fence is replaced as soon as one can be built.
    if (kept && (!isUsable(kept) || kept.workspace.fence._tag !== workspace.fence._tag)) yield* stop(key);
    const process = idle.get(key) ?? (yield* start(config, workspace));
    idle.delete(key);
    yield* Effect.addFinalizer(() => giveBack(key, process));
    return process.connection;
  }, Effect.uninterruptible);

  const stopOutdated = Effect.gen(function* () {
    for (const [key, process] of idle) if (!isUsable(process)) yield* FiberMap.run(timers, key, stop(key));
  });

  return { borrow, stopOutdated };
});
