/** Rows that belong to an adapter as a whole: its configuration and its cooldowns. */
import { Clock, Effect, Schema } from "effect";
import { AdapterConfig, defaultAdapterConfig } from "../adapter-config.ts";
import type { Stored } from "../store-error.ts";
import { OpenSince, openSinceAfter } from "./open-since.ts";
import type { Queries } from "./queries.ts";

export type AdapterConfigs = Readonly<Record<string, AdapterConfig>>;

export interface Cooldown {
  /** Null for one on the whole adapter. */
  readonly channelKey: string | null;
  readonly endsAt: number;
  /** In milliseconds. */
  readonly length: number;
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

export const adapterRows = ({ sql, read, decode, write, account, ofAdapter }: Queries) => {
  const stored = decode(
    ADAPTERS,
    sql`SELECT adapter_id AS "adapterId", config, open_since AS "openSince" FROM adapters
    WHERE account_id = ${account}`,
  );

  const configs: Stored<AdapterConfigs> = Effect.map(stored, ({ rows }) =>
    Object.fromEntries(rows.map((row) => [row.adapterId, row.config])),
  );

  const saveConfigs = Effect.fnUntraced(
    function* (configs: AdapterConfigs) {
      const [{ rows: before }, now] = [yield* stored, yield* Clock.currentTimeMillis];
      for (const { adapterId } of before.filter((row) => !Object.hasOwn(configs, row.adapterId))) {
        yield* sql`DELETE FROM adapters WHERE ${ofAdapter(adapterId)}`;
      }
      for (const [adapterId, config] of Object.entries(configs)) {
        const openSince = openSinceAfter(
          config,
          before.find((row) => row.adapterId === adapterId),
          now,
        );
        yield* sql`INSERT INTO adapters (account_id, adapter_id, config, open_since)
        VALUES (${account}, ${adapterId}, ${JSON.stringify(config)}, ${JSON.stringify(openSince)})
        ON CONFLICT (account_id, adapter_id) DO UPDATE SET config = excluded.config, open_since = excluded.open_since`;
      }
    },
    (saving) => write(saving),
  );

  return {
    /** Without those that cannot be read. Only saving another for the same adapter replaces one of these. */
    configs,
    /** Replaces the configuration of every adapter. */
    saveConfigs,

    /** Changes some of one adapter's configuration, and gives the whole of it. */
    changeConfig: (adapterId: string, changes: Partial<AdapterConfig>): Stored<AdapterConfig> =>
      write(
        Effect.flatMap(configs, (all) => {
          const config = { ...(all[adapterId] ?? defaultAdapterConfig), ...changes };
          return Effect.as(saveConfigs({ ...all, [adapterId]: config }), config);
        }),
      ),

    /** `unreadable` says so if the adapter's row does not decode. */
    openSince: (
      adapterId: string,
    ): Stored<{ readonly openSince: OpenSince; readonly unreadable: string | undefined }> =>
      Effect.map(stored, ({ rows, unreadable }) => ({
        openSince: rows.find((row) => row.adapterId === adapterId)?.openSince ?? [],
        unreadable: unreadable.find(({ key }) => key === adapterId)?.message,
      })),

    cooldowns: (adapterId: string): Stored<ReadonlyArray<Cooldown>> =>
      read(sql<Cooldown>`SELECT NULLIF(channel_id, '*') AS "channelKey", ends_at AS "endsAt", length FROM cooldowns
        WHERE ${ofAdapter(adapterId)}`),

    saveCooldown: (adapterId: string, { channelKey, endsAt, length }: Cooldown): Stored<void> =>
      write(sql`INSERT INTO cooldowns (account_id, adapter_id, channel_id, ends_at, length)
        VALUES (${account}, ${adapterId}, COALESCE(${channelKey}, '*'), ${endsAt}, ${length})
        ON CONFLICT (account_id, adapter_id, channel_id) DO UPDATE SET ends_at = excluded.ends_at, length = excluded.length`),

    pruneCooldowns: (now: number): Stored<void> =>
      write(sql`DELETE FROM cooldowns WHERE account_id = ${account} AND ends_at <= ${now}`),
  };
};
