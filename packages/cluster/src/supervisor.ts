/** Keeps one account's gateway running in this process, and starts it again after a fault. */
import { Bots } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import { PluginSettings } from "@crumble/gateway/plugins";
import { ConfirmClaim } from "@crumble/gateway/store/accounts";
import { AccountId } from "@crumble/gateway/store/database";
import type { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import { retryStorage, type Stored, StoreError } from "@crumble/gateway/store-error";
import { doubling, restarting } from "@crumble/gateway/support/schedules";
import { Signal } from "@crumble/gateway/support/signal";
import { Cause, Context, Effect, Fiber, FiberHandle, Latch, Layer, Schedule, type Scope } from "effect";
import { openClaim } from "./claim.ts";
import type { AccountsOptions } from "./contract.ts";
import { makeSettings } from "./settings.ts";

export interface Running {
  readonly _tag: "running";
  readonly gateway: Gateway["Service"];
  readonly bots: Bots["Service"];
  readonly reload: Stored<void>;
}

export type State =
  | { readonly _tag: "queued" | "starting" }
  | Running
  | { readonly _tag: "failed"; readonly error: string };

export interface Supervision<R> {
  readonly options: AccountsOptions<R>;
  readonly holder: string;
  /** Waits for the account's turn to start. */
  readonly awaitTurn: Effect.Effect<void>;
  /** Runs when another process has claimed the account. */
  readonly onLost: (accountId: string) => Effect.Effect<void>;
}

export interface Supervisor {
  readonly state: () => State;
  /** Lets it start ahead of its turn, and waits until it runs or has failed. */
  readonly settled: Effect.Effect<Extract<State, { _tag: "running" | "failed" }>>;
  readonly stop: Effect.Effect<void>;
}

const backoff = Schedule.jittered(doubling("500 millis", "1 minute"));
/** Enough for the gateway's own deadlines. Only a host's layer that will not close takes longer. */
const STOP_DEADLINE = "15 seconds";

/** The host's own error is left out, since it could hold a secret. */
const NO_BOTS = new StoreError({
  reason: "other",
  message: "The host's `bots` layer could not be built for this account.",
});

export const supervise = Effect.fnUntraced(function* <R>(
  accountId: string,
  { options, holder, awaitTurn, onLost }: Supervision<R>,
): Effect.fn.Return<Supervisor, never, Driver | R> {
  const hostServices = yield* Effect.context<R>();
  const [changed, hurry, stopping] = [new Signal(), Latch.makeUnsafe(), Latch.makeUnsafe()];
  let state: State = { _tag: "queued" };
  let hasRun = false;

  const enter = (next: State): void => {
    state = next;
    hasRun ||= next._tag === "running";
    changed.notify();
  };

  /** With a memo map of its own, a layer that the host gives for every account is built for each. */
  const build = <A, E, In>(
    layer: Layer.Layer<A, E, In>,
  ): Effect.Effect<Context.Context<A>, E, In | Scope.Scope> =>
    Effect.flatMap(Effect.scope, (scope) => Layer.buildWithMemoMap(layer, Layer.makeMemoMapUnsafe(), scope));

  const runOnce = Effect.gen(function* () {
    yield* Effect.raceFirst(awaitTurn, hurry.await);
    if (state._tag === "queued") enter({ _tag: "starting" });
    const { store, rows, confirm, watch } = yield* openClaim(accountId, holder);
    // It waits for any commit that an earlier run has left under way, which the first reads must see.
    yield* Effect.raceFirst(retryStorage(store.atomically(Effect.void)), watch);
    const settings = makeSettings(
      rows.find(accountId),
      (key) => Effect.provideContext(options.secret(accountId, key), hostServices),
      stopping.await,
    );
    const fromHost = yield* Effect.catchCause(
      build(Layer.suspend(() => options.bots(accountId))),
      () => NO_BOTS,
    );
    const built = yield* build(Gateway.layer(options.plugins)).pipe(
      Effect.provideService(Store, store),
      Effect.provideService(PluginSettings, settings.service),
      Effect.provideService(ConfirmClaim, confirm),
      Effect.provideContext(fromHost),
    );
    const gateway = Context.get(built, Gateway);

    const asking = yield* FiberHandle.make();
    const askAgain = Effect.repeat(Effect.isFailure(gateway.reload), {
      while: (hasFailed) => settings.takeMiss() || hasFailed,
      schedule: backoff,
    }).pipe(Effect.delay("500 millis"), Effect.provideContext(yield* Effect.context<never>()));
    const askIfMissed = Effect.suspend(() =>
      settings.takeMiss() ? Effect.asVoid(FiberHandle.run(asking, askAgain)) : Effect.void,
    );
    yield* askIfMissed;

    const reload = Effect.ensuring(gateway.reload, askIfMissed);
    enter({ _tag: "running", gateway, bots: Context.get(fromHost, Bots), reload });
    // From here on, no call may reach the gateway that is closing.
    return yield* Effect.ensuring(
      watch,
      Effect.sync(() => enter({ _tag: "starting" })),
    );
  }).pipe(Effect.scoped);

  const report = (cause: Cause.Cause<{ readonly message: string }>): Effect.Effect<never, unknown> => {
    const error = Cause.squash(cause);
    const message = error instanceof Error ? error.message : String(error);
    enter({ _tag: "failed", error: message });
    return Effect.andThen(Effect.logWarning(`The account has stopped: ${message}`), Effect.fail(error));
  };

  const isLost = (error: unknown): boolean => error instanceof StoreError && error.reason === "lost";
  const startsAfresh = (): boolean => {
    const result = hasRun;
    hasRun = false;
    return result;
  };

  const fiber = yield* Effect.catchCause(runOnce, report).pipe(
    Effect.retry({ until: isLost, schedule: restarting(backoff, startsAfresh) }),
    Effect.catch(() => onLost(accountId)),
    Effect.provideService(AccountId, accountId),
    Effect.annotateLogs({ account: accountId }),
    Effect.forkDetach,
  );

  const settled: Supervisor["settled"] = Effect.suspend(() =>
    state._tag === "running" || state._tag === "failed"
      ? Effect.succeed(state)
      : Effect.andThen(changed.next, settled),
  );

  return {
    state: () => state,
    settled: Effect.andThen(hurry.open, settled),
    stop: Effect.suspend(() => {
      fiber.interruptUnsafe();
      stopping.openUnsafe();
      return Effect.timeoutOption(Fiber.await(fiber), STOP_DEADLINE);
    }).pipe(Effect.map(() => enter({ _tag: "failed", error: "It has stopped in this process." }))),
  };
});
