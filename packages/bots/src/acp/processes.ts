/** Starts each bot's agent on demand, and stops it when it is idle or out of date. */
import { Duration, Effect, Exit, FiberMap, Scope } from "effect";
import type { TurnError } from "../backend.ts";
import { type AcpConfig, acpDefaults } from "../bot-config.ts";
import type { Place } from "./child.ts";
import { connect, type Connection } from "./connection.ts";

export interface Processes {
  /** The caller must hold the folder, which is what keeps a process to one turn at a time. */
  readonly borrow: (config: AcpConfig, place: Place) => Effect.Effect<Connection, TurnError, Scope.Scope>;
  /** Stops the idle processes that are out of date. A busy one stops when it is given back. */
  readonly sweep: Effect.Effect<void>;
}

interface Process {
  readonly config: AcpConfig;
  readonly place: Place;
  readonly connection: Connection;
  readonly scope: Scope.Closeable;
}

export const make = Effect.fnUntraced(function* (
  isCurrent: (config: AcpConfig) => boolean,
): Effect.fn.Return<Processes, never, Scope.Scope> {
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const timers = yield* FiberMap.make<string>();
  const idle = new Map<string, Process>();

  const stop = (key: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const process = idle.get(key);
      idle.delete(key);
      return process ? Scope.close(process.scope, Exit.void) : Effect.void;
    }).pipe(Effect.uninterruptible);

  const isUsable = ({ config, connection }: Process): boolean => isCurrent(config) && connection.isAlive();

  const take = Effect.fnUntraced(function* (
    key: string,
    config: AcpConfig,
    place: Place,
  ): Effect.fn.Return<Process, TurnError> {
    yield* FiberMap.remove(timers, key);
    const kept = idle.get(key);
    // A fence that has become possible since it started is put up now.
    if (kept && isUsable(kept) && kept.place.fence._tag === place.fence._tag) {
      idle.delete(key);
      return kept;
    }
    yield* stop(key);
    const scope = yield* Scope.fork(parent);
    const connection = yield* connect(config, place).pipe(
      Scope.provide(scope),
      Effect.interruptible,
      Effect.onError(() => Scope.close(scope, Exit.void)),
    );
    return { config, place, connection, scope };
  });

  const giveBack = (key: string, process: Process): Effect.Effect<unknown> => {
    idle.set(key, process);
    if (!isUsable(process)) return stop(key);
    const { idleSeconds = acpDefaults.idleSeconds } = process.config;
    return FiberMap.run(
      timers,
      key,
      Effect.interruptible(Effect.delay(stop(key), Duration.seconds(idleSeconds))),
    );
  };

  return {
    borrow: (config, place) => {
      const key = JSON.stringify([config.id, place.folder]);
      return Effect.map(
        Effect.acquireRelease(take(key, config, place), (process) => giveBack(key, process)),
        ({ connection }) => connection,
      );
    },
    sweep: Effect.suspend(() =>
      Effect.forEach(
        [...idle].filter(([, process]) => !isUsable(process)),
        ([key]) => FiberMap.run(timers, key, stop(key)),
        { discard: true },
      ),
    ),
  };
});
