/** The list of a server's accounts, and which process may write for each. It holds no secret. */
import { Context, Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { Fragment } from "effect/sql/Statement";
import type { Stored } from "../store-error.ts";
import type { Driver, Query } from "./driver.ts";
import { prepared } from "./prepared.ts";
import { anyRow, firstRow, type Value } from "./queries.ts";

/** Waits until this process is known to have the account still. Where no other could take it, that is at once. */
export const ConfirmClaim: Context.Reference<Effect.Effect<void>> = Context.Reference(
  "crumble/ConfirmClaim",
  {
    defaultValue: () => Effect.void,
  },
);

export interface AccountRow {
  /** As JSON. */
  readonly settings: string;
  /** The ID under which it was claimed last. */
  readonly holder: string | null;
}

/** What the account's holder has to do about a change that another has made. `reload` includes `takeUp`. */
export type Request = "takeUp" | "reload";

export interface Requested extends Pick<AccountRow, "holder"> {
  readonly id: string;
  readonly request: Request;
}

/** With `receipts`, whose deletion takes the rows of every other table along. */
const TABLES = [
  "adapters",
  "pairing_codes",
  "schedules",
  "hooks",
  "conversations",
  "bot_conversations",
  "chat_defaults",
  "previews",
  "gaps",
  "cooldowns",
];

/** Small enough that other accounts' commits do not wait long behind one. */
const ERASED_AT_ONCE = 500;

/** With an account's own client, a call inside one of its writes joins that write. */
export const accountRows = (driver: Driver["Service"], sql: SqlClient = driver.sql) => {
  const hot = prepared(sql);
  const run = <A>(query: Query<A>): Stored<A> => Effect.mapError(query, driver.explain);
  const ids = (query: Query<ReadonlyArray<Value<string>>>): Stored<ReadonlyArray<string>> =>
    Effect.map(run(query), (rows) => rows.map(({ value }) => value));
  const claim = (chosen: Fragment, holder: string): Stored<ReadonlyArray<string>> =>
    ids(sql`UPDATE accounts SET holder = ${holder} WHERE ${chosen} RETURNING account_id AS value`);

  return {
    list: ids(sql`SELECT account_id AS value FROM accounts ORDER BY account_id`),

    find: (id: string): Stored<AccountRow | undefined> =>
      run(firstRow(hot<AccountRow>`SELECT settings, holder FROM accounts WHERE account_id = ${id}`)),

    /** The same for the start of a transaction. No other one can then write for the account, or claim it. */
    lock: (id: string): Stored<AccountRow | undefined> =>
      run(
        firstRow(
          sql<AccountRow>`SELECT settings, holder FROM accounts WHERE account_id = ${id} ${sql.literal(driver.lockRows)}`,
        ),
      ),

    /** Without `settings`, those that are stored stay. */
    save: (id: string, group: number, settings: string | undefined): Stored<unknown> =>
      run(sql`INSERT INTO accounts (account_id, group_number, settings) VALUES (${id}, ${group}, ${settings ?? "{}"})
        ON CONFLICT (account_id) DO UPDATE SET settings = COALESCE(${settings ?? null}, accounts.settings)`),

    /** Each of these gives the accounts for which only `holder` can commit from now on. */
    claim: (id: string, holder: string): Stored<ReadonlyArray<string>> =>
      claim(sql`account_id = ${id}`, holder),
    claimGroup: (group: number, holder: string): Stored<ReadonlyArray<string>> =>
      claim(sql`group_number = ${group}`, holder),
    claimAll: (holder: string): Stored<ReadonlyArray<string>> => claim(sql`TRUE`, holder),

    /** Leaves a request for the holder, and locks the row as `lock` does. Gives whether there is such an account. */
    request: (id: string, request: Request): Stored<boolean> =>
      run(
        anyRow(hot`UPDATE accounts SET request = CASE WHEN request = 'reload' THEN request ELSE ${request} END
          WHERE account_id = ${id} RETURNING 1`),
      ),
    requests: run(
      sql<Requested>`SELECT account_id AS id, holder, request FROM accounts WHERE request NOTNULL`,
    ),
    /** Comes before the work, so that a request which is made during it stays. */
    clearRequest: (id: string, request: Request): Stored<unknown> =>
      run(
        hot`UPDATE accounts SET request = NULL WHERE account_id = ${id} AND request IN (${request}, 'takeUp')`,
      ),

    remove: (id: string): Stored<unknown> => run(sql`DELETE FROM accounts WHERE account_id = ${id}`),

    /** Deletes the rows of an account that has been removed. It stops if the account is added again. */
    erase: Effect.fnUntraced(function* (id: string) {
      const isLeftOver = sql`account_id = ${id} AND NOT EXISTS (SELECT 1 FROM accounts WHERE account_id = ${id})`;
      yield* sql.withTransaction(
        Effect.forEach(TABLES, (table) => sql`DELETE FROM ${sql(table)} WHERE ${isLeftOver}`),
      );
      const batch = sql`DELETE FROM receipts
        WHERE id ${driver.isAnyOf(sql`SELECT id FROM receipts WHERE ${isLeftOver} LIMIT ${ERASED_AT_ONCE}`)} RETURNING id`;
      while ((yield* batch).length > 0) yield* Effect.yieldNow;
      yield* driver.emptyLog;
    }, run),
  };
};
