/**
 * For the Store's statements that run for every message. Each is written for one given row, whose fields it reads as
 * `:name`. SQLite runs it row by row. PostgreSQL runs it once for all the rows that are given together.
 */
import { Effect, Function } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import { execute, oneLine } from "./prepared.ts";

/** Its numbers are whole. A field that is undefined is NULL. */
export type Row = Readonly<Record<string, string | number | null | undefined>>;

/** The words of such a statement that differ by database. */
export interface Dialect {
  /** Stands where a `FROM` clause would. */
  readonly fromGiven: string;
  /** The condition that a receipt has the given `:id` and `:account_id`, and has not ended. */
  readonly isGivenPending: string;
}

export interface RowStatement {
  /** Each field has the name and the type of a column of this table. */
  readonly table: string;
  /** The fields by which a returned row is matched to its given row. A statement that returns rows must have them, and return them. */
  readonly key?: ReadonlyArray<string>;
  /** Every colon in it starts a field, so it can have no `::` cast and no colon in a literal. */
  readonly text: (dialect: Dialect) => string;
}

/** Gives the row that the statement has returned for this one, if any. */
export type ForRow = <Result extends object>(
  statement: RowStatement,
  row: Row,
) => Effect.Effect<Result | undefined, SqlError>;

export const FIELD = /:(\w+)/g;

/** `IS NOT DISTINCT FROM` and `IS TRUE` use no index. That leaves the ID, so no plan walks all pending receipts. */
export const IS_GIVEN_PENDING =
  "id = :id AND account_id IS NOT DISTINCT FROM :account_id AND (finished_at IS NULL) IS TRUE";

export const fieldsIn = (text: string): ReadonlyArray<string> =>
  Array.from(text.matchAll(FIELD), ([field]) => field.slice(1));

const compile = Function.memoize((statement: RowStatement) => {
  const text = statement.text({ fromGiven: "", isGivenPending: IS_GIVEN_PENDING });
  return { text: oneLine(text.replace(FIELD, "?")), fields: fieldsIn(text) };
});

export const rowByRow =
  (sql: SqlClient): ForRow =>
  <Result extends object>(statement: RowStatement, row: Row) => {
    const { text, fields } = compile(statement);
    const parameters = fields.map((field) => row[field] ?? null);
    return Effect.map(execute<Result>(sql, text, parameters), (results) => results[0]);
  };
