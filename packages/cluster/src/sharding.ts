/** Effect Cluster's membership and sharding, kept in the gateway's PostgreSQL schema. */
import { PostgresServer } from "@crumble/gateway/store/postgres";
import { layerClientProtocol, layerSocketServer } from "@effect/platform-node/NodeClusterSocket";
import * as PgClient from "@effect/sql-pg/PgClient";
import { Data, Effect, Layer, Option } from "effect";
import * as MessageStorage from "effect/cluster/MessageStorage";
import * as RunnerAddress from "effect/cluster/RunnerAddress";
import * as RunnerHealth from "effect/cluster/RunnerHealth";
import type { RunnerStorage } from "effect/cluster/RunnerStorage";
import type { Sharding } from "effect/cluster/Sharding";
import * as ShardingConfig from "effect/cluster/ShardingConfig";
import * as SocketRunner from "effect/cluster/SocketRunner";
import * as SqlRunnerStorage from "effect/cluster/SqlRunnerStorage";
import * as RpcSerialization from "effect/rpc/RpcSerialization";

export interface RunnerOptions {
  /** Where this runner takes calls from the others. */
  readonly port: number;
  /** The name or IP address at which the others reach it. Default: 127.0.0.1. */
  readonly address?: string | undefined;
  /** What it listens on, if that is not `address`. */
  readonly listenAddress?: string | undefined;
  /** How long a runner that has died or frozen keeps its accounts. It must be the same on all. Default: 6. */
  readonly lockSeconds?: number | undefined;
}

export class ClusterError extends Data.TaggedError("ClusterError")<{ readonly message: string }> {}

export const addressOf = ({ address = "127.0.0.1", port }: RunnerOptions): RunnerAddress.RunnerAddress =>
  RunnerAddress.make(address, port);

const open = Effect.fnUntraced(function* (options: RunnerOptions) {
  const { port, listenAddress, lockSeconds = 6 } = options;
  if (!Number.isInteger(port) || port < 1 || port > 65_535)
    return yield* new ClusterError({ message: "A runner's port must be a whole number from 1 to 65535." });
  // An empty address would listen on every interface.
  if (options.address === "" || listenAddress === "")
    return yield* new ClusterError({ message: "A runner's address is empty. Leave it out for 127.0.0.1." });
  if (!(lockSeconds >= 1)) return yield* new ClusterError({ message: "lockSeconds must be at least 1." });

  const self = addressOf(options);
  const listening = addressOf({ port, address: listenAddress ?? self.host });
  const config = ShardingConfig.layer({
    runnerAddress: Option.some(self),
    runnerListenAddress: Option.some(listening),
    // Effect renews a lock three times in its life.
    shardLockExpiration: lockSeconds * 1000,
    refreshAssignmentsInterval: "250 millis",
    entityTerminationTimeout: 0,
    simulateRemoteSerialization: false,
  });

  const { schema, config: access } = yield* PostgresServer;
  // On connections of its own, a lock's renewal never waits behind the accounts' work.
  const storage = SqlRunnerStorage.layerWith({ prefix: schema }).pipe(
    Layer.provide(PgClient.layer({ ...access, maxConnections: 3 })),
    Layer.orDie,
  );
  const server = Layer.effectContext(
    Effect.mapError(Layer.build(layerSocketServer), ({ reason }) => {
      const message = `The runner cannot listen on ${listening.host}:${port} (${String(reason.cause)}). Give it an address of this machine, and a port that is free.`;
      return new ClusterError({ message });
    }),
  );

  return SocketRunner.layer.pipe(
    // Calls are safe to repeat, so none is stored. A runner's heartbeat in the database shows that it lives.
    Layer.provide([server, layerClientProtocol, MessageStorage.layerNoop, RunnerHealth.layerNoop]),
    Layer.provideMerge(storage),
    Layer.provide([config, RpcSerialization.layerNdjson]),
  );
});

/** It is fresh, so that a host can have a cluster of its own in the same graph of layers. */
export const shardingLayer = (
  options: RunnerOptions,
): Layer.Layer<Sharding | RunnerStorage, ClusterError, PostgresServer> =>
  Layer.fresh(Layer.unwrap(open(options)));
