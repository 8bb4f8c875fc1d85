/** Accounts that run together in this process: all of them, or one of the groups that a cluster deals out. */
import { randomUUID } from "node:crypto";
import { contributions, PluginError } from "@crumble/gateway/plugins";
import { accountRows } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { retryStorage } from "@crumble/gateway/store-error";
import { Lanes } from "@crumble/gateway/support/lanes";
import { listBots } from "@crumble/gateway/turn/bot-calls";
import { Context, Effect, Fiber, FiberSet, type Scope } from "effect";
import type { Call, Calls } from "./calls.ts";
import { AccountError, type AccountsOptions, noAccount } from "./contract.ts";
import { startQueue } from "./placement.ts";
import { supervise, type Supervisor } from "./supervisor.ts";

/** Where a group stands in a cluster. */
export interface Placement {
  readonly group: number;
  readonly runner: string;
}

/**
 * A runner that wakes from a freeze can claim an account before it learns that its groups have moved. So the group's
 * true runner takes it back, after a wait in which the other has been told.
 */
const RECLAIM_AFTER = "3 seconds";

export const unavailable = ({ message }: { readonly message: string }): AccountError =>
  new AccountError({ reason: "unavailable", message });

const runGroup = Effect.fnUntraced(function* <R>(
  options: AccountsOptions<R>,
  services: Context.Context<Driver | R>,
  awaitTurn: Effect.Effect<void>,
  placement?: Placement,
): Effect.fn.Return<Calls, never, Scope.Scope> {
  const rows = accountRows(Context.get(services, Driver));
  const holder = randomUUID();
  const supervisors = new Map<string, Supervisor>();
  const changes = new Lanes();
  yield* Effect.addFinalizer(() =>
    Effect.forEach(supervisors.values(), ({ stop }) => stop, { concurrency: "unbounded", discard: true }),
  );
  const fork = yield* FiberSet.makeRuntime();

  // Without a cluster, the process that has started last keeps the account, or the two would take turns.
  const onLost = (id: string): Effect.Effect<void> =>
    Effect.sync(
      () => placement && fork(Effect.delay(retryStorage(changes.run(id, bringInLine(id))), RECLAIM_AFTER)),
    );

  const start = (id: string): Effect.Effect<void> =>
    supervise(id, { options, holder, awaitTurn, onLost }).pipe(
      Effect.map((supervisor) => void supervisors.set(id, supervisor)),
      Effect.setContext(services),
      Effect.uninterruptible,
    );

  /** Gives the account's state if it has been left as it was. */
  const bringInLine = Effect.fnUntraced(function* (id: string) {
    const [row, supervisor] = [yield* rows.find(id), supervisors.get(id)];
    const state = supervisor?.state();
    if (row?.holder === holder && (state?._tag === "running" || state?._tag === "queued")) return state;
    // One that is starting may have read the rows before they changed, and one that has failed need not wait any longer.
    if (supervisor) yield* supervisor.stop;
    supervisors.delete(id);
    if (row) yield* Effect.forEach(yield* retryStorage(rows.claim(id, holder)), start);
    return undefined;
  });

  const reload = Effect.fnUntraced(function* (id: string) {
    const state = yield* bringInLine(id);
    if (state?._tag === "running") yield* state.reload;
  });

  /** It starts one that was added by a caller who was cut off before it could say so. */
  const find = (id: string): Call<Supervisor> =>
    Effect.suspend(() => (supervisors.has(id) ? Effect.void : inOrder(id, startIfMissing(id)))).pipe(
      Effect.flatMap(() => Effect.mapError(Effect.fromNullishOr(supervisors.get(id)), () => noAccount(id))),
    );
  const startIfMissing = (id: string) =>
    Effect.suspend(() => (supervisors.has(id) ? Effect.void : reload(id)));

  /** In the group's own scope, so that a caller who gives up leaves nothing half done. */
  const inOrder = (id: string, change: ReturnType<typeof reload>): Call<void> =>
    Effect.suspend(() => Fiber.join(fork(Effect.mapError(changes.run(id, change), unavailable))));

  const claiming = placement ? rows.claimGroup(placement.group, holder) : rows.claimAll(holder);
  yield* Effect.forEach(yield* retryStorage(claiming), start, { discard: true });

  return {
    reload: (id) => inOrder(id, reload(id)),

    takeUp: Effect.fnUntraced(function* (id) {
      const state = yield* (yield* find(id)).settled;
      // One that has failed takes up everything when it starts.
      if (state._tag === "running") yield* Effect.mapError(state.gateway.takeUp, unavailable);
    }),

    bots: Effect.fnUntraced(function* (id) {
      const state = yield* (yield* find(id)).settled;
      if (state._tag === "failed")
        return yield* unavailable({ message: `The account is not running. ${state.error}` });
      return yield* Effect.mapError(listBots(state.bots), unavailable);
    }),

    status: Effect.fnUntraced(function* (id, receipts) {
      const state = (yield* find(id)).state();
      const gateway = state._tag === "running" ? state.gateway : undefined;
      return {
        runner: placement?.runner ?? null,
        state: state._tag === "queued" ? "starting" : state._tag,
        ...(state._tag === "failed" && { error: state.error }),
        connections: gateway ? yield* gateway.connections : [],
        ignored: gateway ? yield* gateway.ignored : [],
        waitingFor: gateway ? yield* Effect.forEach(receipts, gateway.waitingFor) : [],
      };
    }),
  };
});

/** Runs a group's accounts until the scope closes. Without a placement, those are all the accounts. */
export type RunGroup = (placement?: Placement) => Effect.Effect<Calls, never, Scope.Scope>;

/** The groups of one process share its queue for starts. Their accounts get the services that are in reach here. */
export const groupRunner = Effect.fnUntraced(function* <R>(
  options: AccountsOptions<R>,
): Effect.fn.Return<RunGroup, PluginError, Driver | R> {
  yield* contributions(options.plugins);
  const { startsPerSecond = 100 } = options;
  if (!(startsPerSecond > 0)) return yield* new PluginError({ message: "startsPerSecond must be above 0." });
  const [services, awaitTurn] = [yield* Effect.context<Driver | R>(), startQueue(startsPerSecond)];
  return (placement) => runGroup(options, services, awaitTurn, placement);
});
