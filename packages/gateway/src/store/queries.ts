/**
 * What each group of the Store's queries is written with. Each query runs on SQLite and on PostgreSQL, so it quotes
 * aliases that have capitals, passes flags through `bit`, and names the columns of an `ON CONFLICT` that updates.
 */
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Fragment } from "effect/sql/Statement";
import type { ForRow } from "./batches.ts";
import { AccountId, Database, type Query } from "./database.ts";

export interface ChannelKey {
  readonly adapterId: string;
  readonly channelId: string;
}

export interface MessageKey extends ChannelKey {
  readonly messageId: string;
}

export type Queries = Database["Service"] & {
  readonly sql: SqlClient;
  readonly forRow: ForRow;
  readonly account: string;
  readonly ofAdapter: (adapterId: string) => Fragment;
  readonly inChannel: (channel: ChannelKey) => Fragment;
  /**
   * That receipt, if it is this account's. The account is compared with `IS NOT DISTINCT FROM`, for which PostgreSQL
   * uses no index. With `=`, it may walk all of the account's receipts when it could look up the ID.
   */
  readonly isReceipt: (id: number | Fragment) => Fragment;
  /** The table, read through that index where the database takes such a hint. */
  readonly receiptsBy: (index: string) => Fragment;
  /** The receipt is unfinished, or among that many of the account's that ended last. */
  readonly isLatest: (limit: number) => Fragment;
  /** Follows a column. It takes any number of IDs as one parameter. */
  readonly isAmong: (ids: ReadonlyArray<number>) => Fragment;
  /** The ID under which a message is submitted to its bot. */
  readonly requestIdOf: (message: MessageKey) => string;
};

export const makeQueries: Effect.Effect<Queries, never, Database | SqlClient> = Effect.map(
  Effect.all([SqlClient, Database, AccountId]),
  ([sql, database, account]): Queries => {
    const { requestScope, indexHint, numbersIn, isAnyOf, makeForRow } = database.driver;
    const prefix = [requestScope, account]
      .flatMap((part) => part ?? [])
      .map(encodeURIComponent)
      .join("/");
    const receiptsBy = (index: string): Fragment => sql.literal(`receipts ${indexHint(index)}`);
    const byEnd = sql`SELECT id FROM ${receiptsBy("receipts_by_end")} WHERE account_id = ${account}`;
    return {
      ...database,
      sql,
      forRow: makeForRow(sql),
      account,
      ofAdapter: (adapterId) => sql`account_id = ${account} AND adapter_id = ${adapterId}`,
      inChannel: ({ adapterId, channelId }) =>
        sql`account_id = ${account} AND adapter_id = ${adapterId} AND channel_id = ${channelId}`,
      isReceipt: (id) => sql`id = ${id} AND account_id IS NOT DISTINCT FROM ${account}`,
      receiptsBy,
      isLatest: (limit) =>
        sql`id ${isAnyOf(sql`${byEnd} AND finished_at IS NULL UNION ALL SELECT id FROM (
        ${byEnd} AND finished_at IS NOT NULL ORDER BY finished_at DESC NULLS LAST, id DESC LIMIT ${limit}) AS ended`)}`,
      isAmong: (ids) =>
        isAnyOf(sql`SELECT CAST(value AS BIGINT) FROM ${sql.literal(numbersIn)}(${JSON.stringify(ids)})`),
      requestIdOf: ({ adapterId, channelId, messageId }) =>
        [
          prefix,
          ...[adapterId, channelId, messageId].map((id) => encodeURIComponent(id.toWellFormed())),
        ].join("/"),
    };
  },
);

/** A flag as a parameter. SQLite takes no boolean, and PostgreSQL no number for one, but both take this text. */
export const bit = (flag: boolean | undefined): string => (flag ? "1" : "0");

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
