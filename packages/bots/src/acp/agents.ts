/** The back end of all bots of `kind: acp`. */
import { awaitFirst, Lanes } from "@crumble/gateway/support/lanes";
import { timeoutAwake } from "@crumble/gateway/support/time";
import { Data, Effect, Equal, Fiber, type Scope, Struct } from "effect";
import { type Backend, doing, type TurnContext, type TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import { folderOf } from "./child.ts";
import { ensureConsent } from "./consent.ts";
import * as Faults from "./faults.ts";
import { fenceFor } from "./fence.ts";
import * as Processes from "./processes.ts";
import type { SessionStore } from "./session-store.ts";
import { prepareTurn } from "./turn.ts";

export interface Agents extends Backend {
  /** Replaces the enabled agents. A running turn keeps its process until it ends. */
  readonly configure: (configs: ReadonlyArray<AcpConfig>) => Effect.Effect<void>;
}

/** By real path. Folders belong to the machine, so all bots and accounts share these. */
export const folders: Lanes = new Lanes();

/** How long a turn keeps the folder while it waits to hear that it is still wanted. */
const PATIENCE_MS = 3000;

const STARTING = doing("Starting the agent");
const WAITING = { ...doing("Waiting for another turn in the same folder"), isWaiting: true };
const UNCONFIRMED = { ...doing("Making sure that this message is still wanted"), isWaiting: true };

/** The turn gives up the folder, and queues again once `until` has ended. */
class Postponed extends Data.TaggedError("Postponed")<{ readonly until: Effect.Effect<void, TurnError> }> {}

export const make = Effect.fnUntraced(function* (
  store: SessionStore,
): Effect.fn.Return<Agents, never, Scope.Scope> {
  let current = new Map<string, AcpConfig>();
  const isCurrent = (config: AcpConfig): boolean => Equal.equals(current.get(config.id), config);
  const processes = yield* Processes.make(isCurrent);
  /** By bot, so that turns which arrive together share one question about the fence. */
  const questions = new Lanes();

  /** `wholeTurn` outlasts the attempt, so that a question to the owner is not withdrawn with it. */
  const attempt = Effect.fnUntraced(function* (
    turn: TurnContext,
    wholeTurn: Scope.Scope,
  ): Effect.fn.Return<string, TurnError | Postponed, Scope.Scope> {
    const config = current.get(turn.input.botId);
    if (!config) return yield* Faults.removed;
    const folder = yield* folderOf(config);
    const place = { folder, fence: yield* fenceFor(config, folder) };
    const consent = ensureConsent(config, place, store, turn);
    yield* turn.approve ? questions.run(config.id, consent) : consent;

    if (folders.isBusy(folder)) turn.exposeProgress(() => WAITING);
    const ticket = yield* Effect.acquireRelease(
      Effect.sync(() => folders.join(folder)),
      ({ leave }) => Effect.sync(leave),
    );
    yield* awaitFirst(ticket);
    if (!isCurrent(config)) return yield* new Postponed({ until: Effect.void });
    turn.exposeProgress(() => STARTING);
    const { prompt } = yield* prepareTurn(config, yield* processes.borrow(config, place), store, turn);

    const wanted = Fiber.join(yield* Effect.forkIn(turn.ensureWanted, wholeTurn));
    yield* wanted.pipe(
      timeoutAwake(PATIENCE_MS, () => {
        turn.exposeProgress(() => UNCONFIRMED);
        return Effect.fail(new Postponed({ until: wanted }));
      }),
    );
    return yield* prompt;
  }, Effect.scoped);

  const run: Backend["run"] = (turn) =>
    Effect.scopedWith((wholeTurn) =>
      Effect.catchTag(attempt(turn, wholeTurn), "Postponed", ({ until }) => Effect.andThen(until, run(turn))),
    );

  return {
    run,
    configure: (configs) =>
      Effect.suspend(() => {
        current = new Map(configs.map((config) => [config.id, Struct.omit(config, ["name", "enabled"])]));
        return processes.sweep;
      }),
  };
});
