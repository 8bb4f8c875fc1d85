/**
 * One runner of a cluster. Each group of accounts is a singleton, which Effect Cluster runs on exactly one runner. Calls
 * go to an entity of the same name, and names decide the shard, so they arrive where the group runs.
 */
import type { PluginError } from "@crumble/gateway/plugins";
import type { Driver } from "@crumble/gateway/store/driver";
import type { PostgresServer } from "@crumble/gateway/store/postgres";
import { Cause, Effect, Exit, Fiber, Layer, Option, Schema, Scope } from "effect";
import * as Entity from "effect/cluster/Entity";
import { RunnerStorage } from "effect/cluster/RunnerStorage";
import { Sharding } from "effect/cluster/Sharding";
import * as Rpc from "effect/rpc/Rpc";
import { Accounts, makeAccounts } from "./accounts.ts";
import type { Call, Calls } from "./calls.ts";
import { AccountError, type AccountsOptions, LiveStatus } from "./contract.ts";
import { groupOf, GROUPS, type Groups, makeGroups } from "./groups.ts";
import { addressOf, type ClusterError, type RunnerOptions, shardingLayer } from "./sharding.ts";

export interface Options<R = never> extends AccountsOptions<R>, RunnerOptions {}

/** The group is on its way to this runner, or from it. */
class NotHere extends Schema.TaggedError<NotHere, { readonly brand: unique symbol }>()("NotHere", {}) {}

const accountId = Schema.String;
const error = Schema.Union([AccountError, NotHere]);
const Bot = Schema.Struct({ id: Schema.String, name: Schema.String, enabled: Schema.Boolean });
const receipts = Schema.Array(Schema.Struct({ id: Schema.Finite, adapterId: Schema.String }));

const Group = Entity.make("AccountGroup", [
  Rpc.make("reload", { payload: { accountId }, error }),
  Rpc.make("takeUp", { payload: { accountId }, error }),
  Rpc.make("bots", { payload: { accountId }, success: Schema.Array(Bot), error }),
  Rpc.make("status", { payload: { accountId, receipts }, success: LiveStatus, error }),
]);

const nameOf = (group: number): string => `accounts/${group}`;

/** Enough for sends that are under way, unless a platform hangs. */
const USUAL_STOP = "1200 millis";

/** Runs each group for as long as it is this runner's, and takes the calls for it. */
const serve = Effect.fnUntraced(function* (options: RunnerOptions, groups: Groups) {
  const [sharding, storage] = yield* Effect.all([Sharding, RunnerStorage]);
  const self = addressOf(options);
  const run = (group: number): Effect.Effect<void, never, Scope.Scope> =>
    Effect.asVoid(groups.run({ group, runner: `${self.host}:${self.port}` }));
  const pass = <A>(id: string, call: (calls: Calls) => Call<A>): Effect.Effect<A, AccountError | NotHere> => {
    const calls = groups.of(id);
    return calls ? call(calls) : Effect.fail(new NotHere());
  };

  const singletons = yield* Scope.make("parallel");
  const stopGroups = yield* Effect.cached(Effect.forkDetach(Scope.close(singletons, Exit.void)));
  const awaitStop = Effect.flatMap(stopGroups, Fiber.join);

  // A clean stop has three steps, which are added here from the last to the first.
  // 3. Wait for any group that is slow to stop. The others move on meanwhile.
  yield* Effect.addFinalizer(() => awaitStop);
  // 2. Leave the cluster, which is what closing the entity does.
  yield* sharding.registerEntity(
    Group,
    Effect.succeed(
      Group.of({
        reload: ({ payload: { accountId } }) => pass(accountId, (calls) => calls.reload(accountId)),
        takeUp: ({ payload: { accountId } }) => pass(accountId, (calls) => calls.takeUp(accountId)),
        bots: ({ payload: { accountId } }) => pass(accountId, (calls) => calls.bots(accountId)),
        status: ({ payload: { accountId, receipts } }) =>
          pass(accountId, (calls) => calls.status(accountId, receipts)),
      }),
    ),
    // An entity serves many accounts, and none may hold up or bring down the calls for another.
    { concurrency: "unbounded", mailboxCapacity: "unbounded", disableFatalDefects: true },
  );
  // 1. Stop the groups, and free all locks at once. A runner that found one still taken would not look again for a second.
  yield* Effect.addFinalizer(() =>
    Effect.flatMap(Effect.timeoutOption(awaitStop, USUAL_STOP), (stopped) =>
      Option.isSome(stopped) ? Effect.ignore(storage.releaseAll(self)) : Effect.void,
    ),
  );

  for (let group = 0; group < GROUPS; group++)
    yield* Scope.provide(sharding.registerSingleton(nameOf(group), run(group)), singletons);
});

/** Each call is repeated for as long as its group is on the move, so the caller sets a deadline. */
const connect: Effect.Effect<Calls, never, Sharding> = Effect.map(Group.client, (clientOf) => {
  const call = <A, E>(
    id: string,
    make: (client: ReturnType<typeof clientOf>) => Effect.Effect<A, E>,
  ): Call<A> =>
    Effect.suspend(() => make(clientOf(nameOf(groupOf(id))))).pipe(
      Effect.catchCause((cause) => {
        const failure = Cause.squash(cause);
        return failure instanceof AccountError ? failure : Effect.delay(call(id, make), "100 millis");
      }),
    );
  return {
    reload: (accountId) => call(accountId, (client) => client.reload({ accountId })),
    takeUp: (accountId) => call(accountId, (client) => client.takeUp({ accountId })),
    bots: (accountId) => call(accountId, (client) => client.bots({ accountId })),
    status: (accountId, receipts) => call(accountId, (client) => client.status({ accountId, receipts })),
  };
});

/** Runs this runner's share of the accounts, and gives `Accounts` for all of them. */
export const layer = <R = never>(
  options: Options<R>,
): Layer.Layer<Accounts, PluginError | ClusterError, Driver | PostgresServer | R> =>
  Layer.effect(
    Accounts,
    Effect.gen(function* () {
      const groups = yield* makeGroups(options);
      const cluster = yield* Layer.build(shardingLayer(options));
      yield* Effect.provideContext(serve(options, groups), cluster);
      return yield* makeAccounts(options.plugins, yield* Effect.provideContext(connect, cluster));
    }),
  );
