/** The back end of all bots of `kind: acp`. */
import { Lanes } from "@crumble/gateway/lanes";
import { Effect, Equal, Predicate, type Scope, Struct } from "effect";
import type { Backend, TurnContext, TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import { folderOf } from "./child.ts";
import * as Faults from "./faults.ts";
import * as Processes from "./processes.ts";
import type { SessionStore } from "./session-store.ts";
import { runTurn } from "./turn.ts";

export interface Agents extends Backend {
  /** Replaces the enabled agents. A running turn keeps its process until it ends. */
  readonly configure: (configs: ReadonlyArray<AcpConfig>) => Effect.Effect<void>;
}

/** By real path. Folders belong to the machine, so all bots and accounts share these. */
export const folders: Lanes = new Lanes();

const WAITING = { text: "", activity: "Waiting for another turn in the same folder", isWaiting: true };
const STARTING = { text: "", activity: "Starting the agent" };

export const make = Effect.fnUntraced(function* (
  store: SessionStore,
): Effect.fn.Return<Agents, never, Scope.Scope> {
  let current = new Map<string, AcpConfig>();
  const isCurrent = (config: AcpConfig): boolean => Equal.equals(current.get(config.id), config);
  const processes = yield* Processes.make(isCurrent);

  /** Gives nothing if the bot was changed while the turn waited. */
  const attempt = Effect.fnUntraced(function* (
    turn: TurnContext,
  ): Effect.fn.Return<string | undefined, TurnError, Scope.Scope> {
    const config = current.get(turn.input.botId);
    if (!config) return yield* Faults.removed;
    const folder = yield* folderOf(config);
    if (folders.isBusy(folder)) turn.exposeProgress(() => WAITING);
    const ticket = yield* Effect.acquireRelease(
      Effect.sync(() => folders.join(folder)),
      ({ leave }) => Effect.sync(leave),
    );
    yield* ticket.wait;
    if (!isCurrent(config)) return undefined;
    turn.exposeProgress(() => STARTING);
    return yield* runTurn(config, yield* processes.borrow(config, folder), store, turn);
  }, Effect.scoped);

  const run: Backend["run"] = (turn) =>
    Effect.filterOrElse(attempt(turn), Predicate.isString, () => run(turn));

  return {
    run,
    configure: (configs) =>
      Effect.suspend(() => {
        current = new Map(configs.map((config) => [config.id, Struct.omit(config, ["name", "enabled"])]));
        return processes.sweep;
      }),
  };
});
