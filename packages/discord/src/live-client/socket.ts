/** Reads the SDK's gateway socket, keeps its session, and decides when it may open the next socket. */
import { delayAfter } from "@crumble/gateway/support/schedules";
import { type SessionInfo, SimpleShardingStrategy, type WebSocketOptions } from "discord.js";
import { Clock, Effect, Result, Schedule, type Scope } from "effect";
import { ClientEvent, type DiscordClient, Failure } from "../client.ts";
import { awaitBudget } from "../identify-budget.ts";
import { makeShardKeeper, never, type Shard } from "./shard.ts";

type Manager = ConstructorParameters<typeof SimpleShardingStrategy>[0];
type Request = DiscordClient["Service"]["request"];

const FATAL_CLOSE_CODES = new Set([4004, 4010, 4011, 4012, 4013, 4014]);
const IDENTIFY_GAP_MS = 5500;
/** Discord keeps a session for a few minutes. After that its resume address may be gone for good. */
const SESSION_LIFE_MS = 2 * 60_000;
/** A socket that has worked this long starts the backoff afresh. */
const STABLE_MS = 30_000;
const REQUEST_DEADLINE_MS = 10_000;

/** On top of the SDK's own half second, from the second failure in a row. */
const backoff = Schedule.min([Schedule.exponential("500 millis"), Schedule.spaced("15 seconds")]);
/** Where the backoff has long been at its cap. */
const MAX_COUNTED_FAILURES = 10;

const withDeadline =
  (request: Request): Request =>
  (made) =>
    Effect.timeoutOrElse(request(made), {
      duration: REQUEST_DEADLINE_MS,
      orElse: () => Effect.fail(Failure.Silent({ step: "request", waitedMs: REQUEST_DEADLINE_MS })),
    });

const isFinal = (failure: Failure): boolean =>
  failure._tag === "Rationed" || (failure._tag === "Refused" && failure.status === 401);

class Strategy extends SimpleShardingStrategy {
  onShard: (shard: Shard) => void = () => {};

  override async spawn(shardIds: Array<number>): Promise<void> {
    await super.spawn(shardIds);
    this.onShard(this["shards"].first());
  }

  /** The SDK's way works only on a settled connection. The shard is closed with its scope instead. */
  override async destroy(): Promise<void> {}
}

export const makeSocket = Effect.fnUntraced(function* (
  emit: (event: ClientEvent) => void,
  request: Request,
): Effect.fn.Return<WebSocketOptions, never, Scope.Scope> {
  const clock = yield* Clock.Clock;
  const now = (): number => clock.currentTimeMillisUnsafe();
  const runPromise = Effect.runPromiseWith(yield* Effect.context<never>());
  const budget = awaitBudget(withDeadline(request));
  let session: SessionInfo | null = null;
  let failures = 0;
  let nextIdentifyAt = 0;
  let workingSince: number | undefined;
  let lostAt = 0;

  const onTrouble = (failure: Failure): void => emit(ClientEvent.Trouble({ failure }));
  const end = (failure: Failure): Effect.Effect<never> =>
    Effect.andThen(
      Effect.sync(() => emit(ClientEvent.Ended({ failure }))),
      Effect.never,
    );
  const countFailure = (): void => void (failures = Math.min(failures + 1, MAX_COUNTED_FAILURES));

  const beforeSocket = Effect.gen(function* () {
    // The first socket follows straight on the login's own look at the budget.
    if (failures === 0) return;
    for (;;) {
      if (failures > 1) yield* Effect.sleep(yield* delayAfter(backoff, failures - 1));
      if (now() - lostAt > SESSION_LIFE_MS) session = null;
      if (session) return;
      yield* Effect.sleep(Math.min(nextIdentifyAt - now(), IDENTIFY_GAP_MS));
      const outcome = yield* Effect.result(budget);
      if (Result.isSuccess(outcome)) return;
      const { failure } = outcome;
      if (isFinal(failure)) return yield* end(failure);
      onTrouble(failure);
      countFailure();
      if (failure._tag === "Limited") yield* Effect.sleep(failure.waitMs);
    }
  });

  const onDropped = (sessionIsOver: boolean): void => {
    if (sessionIsOver) session = null;
    if (workingSince !== undefined) {
      lostAt = now();
      if (lostAt - workingSince >= STABLE_MS) failures = 0;
    }
    workingSince = undefined;
    countFailure();
    emit(ClientEvent.Dropped());
  };

  const keep = yield* makeShardKeeper({ beforeSocket: () => run(beforeSocket), onDropped, onTrouble });
  const closing = yield* Effect.abortSignal;
  const run = <A>(effect: Effect.Effect<A>): Promise<A> =>
    closing.aborted ? never() : runPromise(effect, { signal: closing }).catch(never);

  const onShard = (shard: Shard): void => {
    // The `Client` would build and cache an object for every message, user and member.
    shard.removeAllListeners();
    keep(shard);
    shard
      .on("dispatch", ({ data }) => emit(ClientEvent.Dispatch({ type: data.t, data: data.d })))
      .on("ready", () => void (workingSince = now()))
      .on("resumed", () => void (workingSince = now()))
      .on("closed", ({ code }) => {
        if (FATAL_CLOSE_CODES.has(code)) emit(ClientEvent.Ended({ failure: Failure.Closed({ code }) }));
      });
  };

  const buildStrategy = (manager: Manager): Strategy => {
    const info = run(Effect.catch(budget, end)) as ReturnType<Manager["fetchGatewayInformation"]>;
    manager.fetchGatewayInformation = () => info;
    Object.assign(manager.options, {
      // The shard's keeper has the deadlines.
      helloTimeout: null,
      readyTimeout: null,
      compression: null,
      retrieveSessionInfo: () => session,
      updateSessionInfo: (_shardId, next) => void (session = next ?? session),
    } satisfies Partial<Manager["options"]>);
    const strategy = new Strategy(manager);
    strategy.onShard = onShard;
    return strategy;
  };

  const waitForIdentify = async (): Promise<void> => void (nextIdentifyAt = now() + IDENTIFY_GAP_MS);

  return { buildStrategy, buildIdentifyThrottler: () => ({ waitForIdentify }) };
});
