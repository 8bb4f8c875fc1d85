/** Rows that belong to an adapter as a whole. */
import { Clock, Effect, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { AdapterConfig, defaultAdapterConfig } from "../adapter-config.ts";
import { OpenSince, openSinceAfter } from "./open-since.ts";
import { AccountId, Database } from "./database.ts";
import type { UnreadableRow } from "../reports.ts";
import type { StoreError } from "../store-error.ts";

export type AdapterConfigs = Readonly<Record<string, AdapterConfig>>;

/** A `channelId` of `*` stands for the whole adapter. */
export interface Cooldown {
  readonly channelId: string;
  readonly endsAt: number;
  /** In milliseconds. */
  readonly length: number;
}

export interface AdapterRows {
  /** Without those that cannot be read. Only saving another for the same adapter replaces one of these. */
  readonly configs: Effect.Effect<AdapterConfigs, StoreError>;
  readonly unreadableConfigs: Effect.Effect<ReadonlyArray<UnreadableRow>, StoreError>;
  /** Replaces the configuration of every adapter. */
  readonly saveConfigs: (configs: AdapterConfigs) => Effect.Effect<void, StoreError>;
  /** Changes some of one adapter's configuration, and gives the whole of it. */
  readonly changeConfig: (
    adapterId: string,
    changes: Partial<AdapterConfig>,
  ) => Effect.Effect<AdapterConfig, StoreError>;
  readonly openSince: (adapterId: string) => Effect.Effect<OpenSince, StoreError>;
  readonly cooldowns: (adapterId: string) => Effect.Effect<ReadonlyArray<Cooldown>, StoreError>;
  readonly saveCooldown: (adapterId: string, cooldown: Cooldown) => Effect.Effect<void, StoreError>;
  readonly pruneCooldowns: (now: number) => Effect.Effect<void, StoreError>;
}

const ADAPTERS = {
  table: "adapters",
  schema: Schema.Struct({
    adapterId: Schema.String,
    config: Schema.fromJsonString(AdapterConfig),
    openSince: Schema.fromJsonString(OpenSince),
  }),
  key: "adapterId",
  cure: "That adapter is paused until you apply a configuration that has it, with its ownerId.",
};

export const adapterRows: Effect.Effect<AdapterRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, decode, readRows, write } = yield* Database;
  const account = yield* AccountId;

  const clock = yield* Clock.Clock;
  const selected = sql`SELECT adapter_id AS adapterId, config, open_since AS openSince FROM adapters
    WHERE account_id = ${account}`;
  const stored = readRows(ADAPTERS, selected);

  const rows: AdapterRows = {
    configs: Effect.map(stored, (rows) => Object.fromEntries(rows.map((row) => [row.adapterId, row.config]))),

    unreadableConfigs: Effect.map(decode(ADAPTERS, selected), ({ unreadable }) => unreadable),

    openSince: (adapterId) =>
      Effect.map(stored, (rows) => rows.find((row) => row.adapterId === adapterId)?.openSince ?? []),

    saveConfigs: (configs) =>
      write(
        Effect.gen(function* () {
          const before = yield* stored;
          for (const { adapterId } of before.filter((row) => !Object.hasOwn(configs, row.adapterId))) {
            yield* sql`DELETE FROM adapters WHERE account_id = ${account} AND adapter_id = ${adapterId}`;
          }
          for (const [adapterId, config] of Object.entries(configs)) {
            const earlier = before.find((row) => row.adapterId === adapterId);
            const openSince = openSinceAfter(config, earlier, clock.currentTimeMillisUnsafe());
            yield* sql`INSERT INTO adapters (account_id, adapter_id, config, open_since)
              VALUES (${account}, ${adapterId}, ${JSON.stringify(config)}, ${JSON.stringify(openSince)})
              ON CONFLICT DO UPDATE SET config = excluded.config, open_since = excluded.open_since`;
          }
        }),
      ),

    changeConfig: (adapterId, changes) =>
      write(
        Effect.flatMap(rows.configs, (configs) => {
          const config = { ...(configs[adapterId] ?? defaultAdapterConfig), ...changes };
          return Effect.as(rows.saveConfigs({ ...configs, [adapterId]: config }), config);
        }),
      ),

    cooldowns: (adapterId) =>
      read(
        sql<Cooldown>`SELECT channel_id AS channelId, ends_at AS endsAt, length FROM cooldowns
          WHERE account_id = ${account} AND adapter_id = ${adapterId}`,
      ),

    saveCooldown: (adapterId, { channelId, endsAt, length }) =>
      write(sql`INSERT INTO cooldowns (account_id, adapter_id, channel_id, ends_at, length)
        VALUES (${account}, ${adapterId}, ${channelId}, ${endsAt}, ${length})
        ON CONFLICT DO UPDATE SET ends_at = excluded.ends_at, length = excluded.length`),

    pruneCooldowns: (now) =>
      write(sql`DELETE FROM cooldowns WHERE account_id = ${account} AND ends_at <= ${now}`),
  };
  return rows;
});
