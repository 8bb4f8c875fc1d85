/** Accounts that run together in this process: all of them, or one of the groups that a cluster deals out. */
import { randomUUID } from "node:crypto";
import { accountRows, type Requested } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { retryStorage, type StoreError } from "@crumble/gateway/store-error";
import { Lanes } from "@crumble/gateway/support/lanes";
import { listBots } from "@crumble/gateway/turn/bot-calls";
import { Context, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Call, Calls } from "./calls.ts";
import { type AccountError, type AccountsOptions, noAccount, unavailable } from "./contract.ts";
import { type Settled, supervise, type Supervisor } from "./supervisor.ts";

/** Where a group stands in a cluster. */
export interface Placement {
  readonly group: number;
  readonly runner: string;
}

export interface Group extends Calls {
  /** Starts on a request that was found in an account's row. */
  readonly handle: (requested: Requested) => void;
}

/** What the groups of one process share. */
export interface Shared<R> {
  readonly options: AccountsOptions<R>;
  readonly services: Context.Context<Driver | R>;
  readonly awaitTurn: Effect.Effect<void>;
}

/**
 * A runner that wakes from a freeze can claim an account before it learns that its groups have moved. So the group's
 * true runner takes it back, after a wait in which the other has been told.
 */
const RECLAIM_AFTER = "3 seconds";
/** A start that takes longer may hang on the very thing that a reload is to mend, and is begun again. */
const USUAL_START = "2 seconds";

/** Runs the accounts until the scope closes. Without a placement, those are all the accounts. */
export const runGroup = Effect.fnUntraced(function* <R>(
  { options, services, awaitTurn }: Shared<R>,
  placement?: Placement,
): Effect.fn.Return<Group, never, Scope.Scope> {
  const rows = accountRows(Context.get(services, Driver));
  const holder = randomUUID();
  const supervisors = new Map<string, Supervisor>();
  const reloads = new Lanes();

  const stop = (id: string): Effect.Effect<void> =>
    Effect.suspend(() => {
      const supervisor = supervisors.get(id);
      supervisors.delete(id);
      return supervisor ? Effect.uninterruptible(supervisor.stop) : Effect.void;
    });
  yield* Effect.addFinalizer(() =>
    Effect.forEach([...supervisors.keys()], stop, { concurrency: "unbounded" }),
  );
  const fork = yield* FiberSet.makeRuntime();

  const start = (id: string): Effect.Effect<void> => {
    // Without a cluster, the process that has started last keeps the account, or the two would take turns.
    const onLost = Effect.sync(() => void (placement && fork(Effect.delay(reload(id), RECLAIM_AFTER))));
    return supervise(id, { options, holder, awaitTurn, onLost }).pipe(
      Effect.map((supervisor) => void supervisors.set(id, supervisor)),
      Effect.setContext(services),
      Effect.uninterruptible,
    );
  };

  const reloadNow = Effect.fnUntraced(function* (id: string): Effect.fn.Return<void, StoreError> {
    yield* rows.clearRequest(id, "reload");
    const [row, supervisor] = [yield* rows.find(id), supervisors.get(id)];
    if (supervisor && row?.holder === holder) {
      if (supervisor.state()._tag === "starting")
        yield* Effect.timeoutOption(supervisor.settled, USUAL_START);
      const state = supervisor.state();
      if (state._tag === "queued") return;
      if (state._tag === "running") return yield* state.gateway.reload;
    }
    yield* stop(id);
    if (row && (yield* rows.claim(id, holder)).length > 0) yield* start(id);
  });

  /** It goes on in the group's scope if the caller gives up. */
  const reload = (id: string): Effect.Effect<void> =>
    Effect.suspend(() => Fiber.join(fork(retryStorage(reloads.run(id, reloadNow(id))))));

  /** An account that is not here may just have been added, or be starting again. */
  const find = Effect.fnUntraced(function* (id: string): Effect.fn.Return<Supervisor, AccountError> {
    if (!supervisors.has(id)) yield* reload(id);
    return supervisors.get(id) ?? (yield* noAccount(id));
  });

  const settled = (id: string): Call<Exclude<Settled, { _tag: "stopped" }>> =>
    find(id).pipe(
      Effect.flatMap((supervisor) => supervisor.settled),
      Effect.filterOrElse(
        (state) => state._tag !== "stopped",
        () => settled(id),
      ),
    );

  // One that has failed takes up everything when it starts.
  const takeUp = (id: string): Call<void> =>
    Effect.flatMap(settled(id), (state) =>
      state._tag === "running" ? Effect.catch(state.gateway.takeUp, () => reload(id)) : Effect.void,
    );

  const claiming = placement ? rows.claimGroup(placement.group, holder) : rows.claimAll(holder);
  yield* Effect.forEach(yield* retryStorage(claiming), start, { discard: true });

  return {
    reload,
    takeUp,

    handle: ({ id, request, holder: claimedBy }) => {
      if (reloads.isBusy(id) || (!placement && (claimedBy ?? holder) !== holder)) return;
      // Its start will read everything, and it is not to lose its place in the queue or to jump it.
      const isQueued = supervisors.get(id)?.state()._tag === "queued";
      const takingUp = Effect.andThen(rows.clearRequest(id, "takeUp"), takeUp(id));
      fork(request === "reload" || isQueued ? reload(id) : Effect.ignore(takingUp));
    },

    bots: (id) =>
      Effect.flatMap(settled(id), (state) =>
        state._tag === "running"
          ? Effect.mapError(listBots(state.bots), ({ message }) => unavailable(message))
          : unavailable(`The account is not running. ${state.error}`),
      ),

    status: Effect.fnUntraced(function* (id, receipts) {
      const state = (yield* find(id)).state();
      const gateway = state._tag === "running" ? state.gateway : undefined;
      return {
        runner: placement?.runner ?? null,
        state: state._tag === "running" || state._tag === "failed" ? state._tag : "starting",
        ...(state._tag === "failed" && { error: state.error }),
        connections: gateway ? yield* gateway.connections : [],
        ignored: gateway ? yield* gateway.ignored : [],
        waitingFor: gateway ? yield* Effect.forEach(receipts, gateway.waitingFor) : [],
      };
    }),
  };
});
