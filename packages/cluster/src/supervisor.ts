/** Keeps one account's gateway running in this process, and starts it again after a fault. */
import { Bots } from "@crumble/gateway/bots";
import { Gateway } from "@crumble/gateway/gateway";
import { PluginSettings } from "@crumble/gateway/plugins";
import { ConfirmClaim } from "@crumble/gateway/store/accounts";
import { AccountId } from "@crumble/gateway/store/database";
import type { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import { retryStorage, StoreError } from "@crumble/gateway/store-error";
import { doubling } from "@crumble/gateway/support/schedules";
import { Signal } from "@crumble/gateway/support/signal";
import { Cause, Context, Effect, Fiber, Latch, Layer, Predicate, Schedule, type Scope } from "effect";
import { openClaim } from "./claim.ts";
import type { AccountsOptions } from "./contract.ts";
import { makeSettings } from "./settings.ts";

export type Settled =
  | { readonly _tag: "running"; readonly gateway: Gateway["Service"]; readonly bots: Bots["Service"] }
  | { readonly _tag: "failed"; readonly error: string }
  | { readonly _tag: "stopped" };

/** While it is `queued` or has `failed`, it has read nothing that could go out of date. */
export type State = { readonly _tag: "queued" } | { readonly _tag: "starting" } | Settled;

export interface Supervision<R> {
  readonly options: AccountsOptions<R>;
  readonly holder: string;
  /** Waits for the account's turn to start. */
  readonly awaitTurn: Effect.Effect<void>;
  /** Runs when another process has claimed the account. */
  readonly onLost: Effect.Effect<void>;
}

export interface Supervisor {
  readonly state: () => State;
  /** Lets it start before its turn, and waits for what comes of that. */
  readonly settled: Effect.Effect<Settled>;
  readonly stop: Effect.Effect<void>;
}

const FIRST_DELAY = "500 millis";
const backoff = Schedule.jittered(doubling(FIRST_DELAY, "1 minute"));
const BOTS_DEADLINE = "30 seconds";
/** Enough for the gateway's own deadlines. Only a host's layer that will not close takes longer. */
const STOP_DEADLINE = "15 seconds";

/** The host's own error is left out, since it could hold a secret. */
const NO_BOTS = new StoreError({
  reason: "other",
  message: `The host's \`bots\` layer failed, or took over ${BOTS_DEADLINE} to build.`,
});

const isLost = (error: unknown): boolean => error instanceof StoreError && error.reason === "lost";

/** With a memo map of its own, a layer that the host gives for every account is built for each. */
const build = <A, E, R>(layer: Layer.Layer<A, E, R>): Effect.Effect<Context.Context<A>, E, R | Scope.Scope> =>
  Effect.flatMap(Effect.scope, (scope) => Layer.buildWithMemoMap(layer, Layer.makeMemoMapUnsafe(), scope));

/** Reloads whenever the latch opens, and goes on for as long as that opens it again. */
const askForSecretsAgain = (gateway: Gateway["Service"], missed: Latch.Latch): Effect.Effect<never> =>
  Effect.andThen(
    missed.close,
    Effect.catch(gateway.reload, () => missed.open),
  ).pipe(
    Effect.repeat({ while: () => missed.isOpen(), schedule: backoff }),
    Effect.delay(FIRST_DELAY),
    missed.whenOpen,
    Effect.forever,
  );

export const supervise = Effect.fnUntraced(function* <R>(
  accountId: string,
  { options, holder, awaitTurn, onLost }: Supervision<R>,
): Effect.fn.Return<Supervisor, never, Driver | R> {
  const hostServices = yield* Effect.context<R>();
  const [changed, hurry, stopping] = [new Signal(), Latch.makeUnsafe(), Latch.makeUnsafe()];
  let state: State = { _tag: "queued" };

  const enter = (next: State): Effect.Effect<void> =>
    Effect.sync(() => {
      if (state._tag !== "stopped") state = next;
      changed.notify();
    });

  /** Fails if the account cannot start or is lost. It succeeds when a gateway that ran has to start again. */
  const runOnce = Effect.gen(function* () {
    yield* Effect.raceFirst(awaitTurn, hurry.await);
    yield* enter({ _tag: "starting" });
    const { store, rows, confirm, watch } = yield* openClaim(accountId, holder);
    // It waits for any commit that an earlier gateway has left under way, which the first reads must see.
    yield* Effect.raceFirst(retryStorage(store.atomically(Effect.void)), watch);
    const missedSecret = Latch.makeUnsafe();
    const settings = makeSettings({
      row: rows.find(accountId),
      askHost: (key) => Effect.provideContext(options.secret(accountId, key), hostServices),
      onMiss: missedSecret.open,
      stopping: stopping.await,
    });
    const fromHost = yield* build(Layer.suspend(() => options.bots(accountId))).pipe(
      Effect.timeout(BOTS_DEADLINE),
      Effect.catchCause(() => NO_BOTS),
    );
    const built = yield* build(Gateway.layer(options.plugins)).pipe(
      Effect.provideService(Store, store),
      Effect.provideService(PluginSettings, settings),
      Effect.provideService(ConfirmClaim, confirm),
      Effect.provideContext(fromHost),
    );
    const gateway = Context.get(built, Gateway);
    yield* Effect.forkScoped(askForSecretsAgain(gateway, missedSecret));
    yield* enter({ _tag: "running", gateway, bots: Context.get(fromHost, Bots) });

    // No call may reach the gateway while it closes.
    const error = yield* Effect.ensuring(
      Effect.flip(watch),
      Effect.andThen(hurry.close, enter({ _tag: "queued" })),
    );
    return yield* isLost(error) ? error : Effect.logWarning(`The account starts again. ${error.message}`);
  }).pipe(Effect.scoped);

  const report = Effect.fnUntraced(function* (cause: Cause.Cause<unknown>): Effect.fn.Return<never, unknown> {
    const error = Cause.squash(cause);
    const message = Predicate.isError(error) ? error.message : String(error);
    yield* Effect.logWarning(`The account has stopped. ${message}`);
    yield* enter({ _tag: "failed", error: message });
    return yield* Effect.fail(error);
  });

  const fiber = yield* Effect.catchCause(runOnce, report).pipe(
    Effect.retry({ until: isLost, schedule: backoff }),
    Effect.repeat(Schedule.spaced(FIRST_DELAY)),
    Effect.catch(() => onLost),
    Effect.provideService(AccountId, accountId),
    Effect.annotateLogs({ account: accountId }),
    Effect.forkDetach,
  );

  const settled: Effect.Effect<Settled> = Effect.suspend(() =>
    state._tag === "queued" || state._tag === "starting"
      ? Effect.andThen(changed.next, settled)
      : Effect.succeed(state),
  );

  return {
    state: () => state,
    settled: Effect.andThen(hurry.open, settled),
    stop: Effect.gen(function* () {
      yield* enter({ _tag: "stopped" });
      fiber.interruptUnsafe();
      stopping.openUnsafe();
      yield* Effect.timeoutOption(Fiber.await(fiber), STOP_DEADLINE);
    }),
  };
});
