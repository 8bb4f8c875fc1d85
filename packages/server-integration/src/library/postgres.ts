/** `crumble-gateway/postgres`. */
import { Driver } from "@crumble/gateway/store/driver";
import * as Postgres from "@crumble/gateway/store/postgres";
import type { StoreError } from "@crumble/gateway/store-error";
import { Context, Effect, Layer } from "effect";

export type { Options } from "@crumble/gateway/store/postgres";

/** The database for `Accounts.layer` or `Cluster.layer`. It gives no `SqlClient`, which would hide the host's own. */
export const layer = (options: Postgres.Options): Layer.Layer<Driver | Postgres.PostgresServer, StoreError> =>
  Layer.effectContext(
    Effect.map(Layer.build(Postgres.layer(options)), Context.pick(Driver, Postgres.PostgresServer)),
  );
