/** The groups of accounts that run in this process. */
import { crc32 } from "node:zlib";
import { contributions, PluginError } from "@crumble/gateway/plugins";
import { accountRows } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect, type Scope, Semaphore } from "effect";
import type { AccountsOptions } from "./contract.ts";
import { type Group, type Placement, runGroup } from "./group.ts";

/** A cluster deals accounts out by the group. Each account's row has its number, so neither of these may change. */
export const GROUPS = 512;
export const groupOf = (accountId: string): number => crc32(accountId) % GROUPS;

/** A caller tells an account's process of a change at once. This is for one that died or was cut off before it could. */
const LOOK_FOR_REQUESTS = "5 seconds";

export interface Groups {
  /** Runs a group until the scope closes. Without a placement, it has all the accounts. */
  readonly run: (placement?: Placement) => Effect.Effect<Group, never, Scope.Scope>;
  /** The account's group, if that runs here. */
  readonly of: (accountId: string) => Group | undefined;
}

/** Gives the wait for a turn to start. Turns are evenly spaced, so that a thousand accounts do not connect at once. */
const startQueue = (perSecond: number): Effect.Effect<void> => {
  let nextAt = -Infinity;
  return Effect.gen(function* () {
    const clock = yield* Clock.Clock;
    const wait = nextAt - elapsed(clock);
    if (wait > 0) yield* Effect.sleep(wait);
    nextAt = elapsed(clock) + 1000 / perSecond;
  }).pipe(Semaphore.makeUnsafe(1).withPermit);
};

/** The host's layers get the services that are in reach here. */
export const makeGroups = Effect.fnUntraced(function* <R>(
  options: AccountsOptions<R>,
): Effect.fn.Return<Groups, PluginError, Driver | R | Scope.Scope> {
  yield* contributions(options.plugins);
  const { startsPerSecond = 200 } = options;
  if (!(startsPerSecond > 0)) return yield* new PluginError({ message: "startsPerSecond must be above 0." });
  const shared = {
    options,
    services: yield* Effect.context<Driver | R>(),
    awaitTurn: startQueue(startsPerSecond),
  };
  const here = new Map<number | "all", Group>();
  const of = (accountId: string): Group | undefined => here.get("all") ?? here.get(groupOf(accountId));

  yield* accountRows(yield* Driver).requests.pipe(
    Effect.map((requests) => requests.forEach((requested) => of(requested.id)?.handle(requested))),
    Effect.ignore,
    Effect.delay(LOOK_FOR_REQUESTS),
    Effect.forever,
    Effect.forkScoped,
  );

  return {
    of,
    run: (placement) =>
      Effect.tap(runGroup(shared, placement), (group) =>
        Effect.acquireRelease(
          Effect.sync(() => here.set(placement?.group ?? "all", group)),
          () => Effect.sync(() => here.delete(placement?.group ?? "all")),
        ),
      ),
  };
});
