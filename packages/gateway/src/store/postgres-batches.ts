/** Sends the rows that are ready for a statement as one array, which costs both ends far less than a statement each. */
import { Context, Effect, Exit, Function, Request, RequestResolver } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import {
  type Dialect,
  FIELD,
  fieldsIn,
  type ForRow,
  IS_GIVEN_PENDING,
  type Row,
  type RowStatement,
} from "./batches.ts";
import { execute, oneLine } from "./prepared.ts";

class RowRequest extends Request.Class<{ row: Row }, object | undefined, SqlError> {}

/** More rows go in further statements, so that the server works on one while this process handles the results of another. */
const MAX_ROWS = 50;

const DIALECT: Dialect = {
  fromGiven: "FROM given",
  // `id = ANY` forces a look-up by ID. Otherwise a plan that was made for a small table goes on reading all of it.
  isGivenPending: `${IS_GIVEN_PENDING} AND id = ANY (ARRAY(SELECT :id FROM given))`,
};

/** The given fields get an underscore, so that a bare name still means the table's column. */
const compile = Function.memoize(({ table, text }: RowStatement): string => {
  const columns = Array.from(new Set(fieldsIn(text(DIALECT))), (field) => `${field} AS _${field}`).join(", ");
  return oneLine(`WITH given AS (SELECT ${columns} FROM json_populate_recordset(NULL::${table}, $1))
    ${text(DIALECT).replace(FIELD, "_$1")}`);
});

/** Half of a surrogate pair does not come back from the server as it went. */
const keyOf = ({ key = [] }: RowStatement, row: object): string =>
  JSON.stringify(key.map((field) => String(Reflect.get(row, field)).toWellFormed()));

const makeResolver = (sql: SqlClient, statement: RowStatement): RequestResolver.RequestResolver<RowRequest> =>
  RequestResolver.makeWith<RowRequest>({
    // A batch runs in the transaction of its first row, so the rows of any other go in another batch.
    batchKey: ({ context }) => Context.getOrUndefined(context, sql.transactionService),
    delay: Effect.yieldNow,
    collectWhile: (entries) => entries.size < MAX_ROWS,
    runAll: Effect.fnUntraced(function* (entries) {
      const given = entries.map(({ request }) => request.row);
      const returned = yield* execute(sql, compile(statement), [given]);
      const results = Map.groupBy(returned, (row) => keyOf(statement, row));
      // Each result is given out once, so of two equal rows only the first counts as inserted.
      for (const entry of entries)
        entry.completeUnsafe(Exit.succeed(results.get(keyOf(statement, entry.request.row))?.shift()));
    }),
  });

export const inBatches = (sql: SqlClient): ForRow => {
  const resolverFor = Function.memoize((statement: RowStatement) => makeResolver(sql, statement));
  return <Result extends object>(statement: RowStatement, row: Row) =>
    Effect.request(new RowRequest({ row }), resolverFor(statement)) as Effect.Effect<
      Result | undefined,
      SqlError
    >;
};
