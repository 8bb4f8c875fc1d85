/** What each group of the Store's queries is written with. */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Fragment } from "effect/sql/Statement";
import { AccountId, Database, type Query, requestPrefix } from "./database.ts";
import { type Prepared, prepared } from "./prepared.ts";

export interface ChannelKey {
  readonly adapterId: string;
  readonly channelId: string;
}

export interface MessageKey extends ChannelKey {
  readonly messageId: string;
}

export type Queries = Database["Service"] & {
  readonly sql: SqlClient;
  readonly hot: Prepared;
  readonly account: string;
  readonly ofAdapter: (adapterId: string) => Fragment;
  readonly inChannel: (channel: ChannelKey) => Fragment;
  /** The ID under which a message is submitted to its bot. */
  readonly requestIdOf: (message: MessageKey) => string;
};

export const makeQueries: Effect.Effect<Queries, never, Database | SqlClient> = Effect.map(
  Effect.all([SqlClient, Database, AccountId, requestPrefix]),
  ([sql, database, account, prefix]): Queries => ({
    ...database,
    sql,
    hot: prepared(sql),
    account,
    ofAdapter: (adapterId) => sql`account_id = ${account} AND adapter_id = ${adapterId}`,
    inChannel: ({ adapterId, channelId }) =>
      sql`account_id = ${account} AND adapter_id = ${adapterId} AND channel_id = ${channelId}`,
    requestIdOf: ({ adapterId, channelId, messageId }) =>
      [prefix, ...[adapterId, channelId, messageId].map(encodeURIComponent)].join("/"),
  }),
);

export const firstRow = <A>(query: Query<ReadonlyArray<A>>): Query<A | undefined> =>
  Effect.map(query, (rows) => rows[0]);

/** For a query whose one column is named `value`. */
export const firstValue = <A>(query: Query<ReadonlyArray<Value<A>>>): Query<A | undefined> =>
  Effect.map(query, (rows) => rows[0]?.value);

export const anyRow = (query: Query<ReadonlyArray<unknown>>): Query<boolean> =>
  Effect.map(query, (rows) => rows.length > 0);

export interface Value<A> {
  readonly value: A;
}
