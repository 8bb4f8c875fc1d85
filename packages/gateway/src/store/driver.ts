/** An open database, and all that differs between SQLite and PostgreSQL. */
import { Context, type Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import type { Fragment } from "effect/sql/Statement";
import type { StoreError } from "../store-error.ts";
import type { ForRow } from "./batches.ts";

export type Query<A> = Effect.Effect<A, SqlError | StoreError>;

export class Driver extends Context.Service<
  Driver,
  {
    /** For queries that belong to no one account. */
    readonly sql: SqlClient;
    /** Gives a client for one account. It runs one statement or transaction at a time, so a flood takes one connection. */
    readonly newClient: Effect.Effect<SqlClient>;
    /** Keeps request IDs apart when the gateways of two databases share one `Bots`. */
    readonly requestScope: string | undefined;
    readonly explain: (error: SqlError | StoreError) => StoreError;
    /** Each statement is a trip to a server, so it pays to send several together. */
    readonly hasRoundTrips: boolean;
    /** Call it once for each account, whose rows are then never sent together with those of another. */
    readonly makeForRow: (sql: SqlClient) => ForRow;

    /** Follows a table's name. The index `id` is its primary key. */
    readonly indexHint: (index: string) => string;
    /** The function that turns a JSON array into rows with a `value`. */
    readonly numbersIn: string;
    /** As `IN (…)`, for a few IDs that are then looked up one by one. */
    readonly isAnyOf: (ids: Fragment) => Fragment;
    /** Ends a `SELECT`, to keep other transactions from its rows until this one has ended. */
    readonly lockRows: string;

    /** A count that grows with each row written. It tells whether a commit on a full disk has proved anything. */
    readonly rowsChanged: Query<number | undefined>;
    readonly emptyLog: Query<unknown>;
    readonly vacuum: Query<unknown>;
  }
>()("crumble/Driver") {}
