/** Sends the rows that are ready for a statement as one array, which costs both ends far less than a statement each. */
import { Context, Effect, Exit, Function, Request, RequestResolver } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import {
  type Dialect,
  FIELD,
  fieldsIn,
  IS_GIVEN_PENDING,
  type Row,
  type RowStatement,
  type RunForRow,
} from "./batches.ts";
import { execute, oneLine } from "./prepared.ts";

class RowRequest extends Request.Class<{ sql: SqlClient; row: Row }, object | undefined, SqlError> {}

const DIALECT: Dialect = {
  fromGiven: "FROM given",
  // Without the last part, a plan that was made for a small table goes on reading all of it.
  isGivenPending: `${IS_GIVEN_PENDING} AND id = ANY (ARRAY(SELECT :id FROM given))`,
};

/** The given fields get an underscore, so that a bare name still means the table's column. */
const compile = ({ table, text }: RowStatement): string => {
  const columns = Array.from(new Set(fieldsIn(text(DIALECT))), (field) => `${field} AS _${field}`).join(", ");
  return oneLine(`WITH given AS (SELECT ${columns} FROM json_populate_recordset(NULL::${table}, $1))
    ${text(DIALECT).replace(FIELD, "_$1")}`);
};

const resolverFor = Function.memoize((statement: RowStatement) => {
  const [text, { key = [] }] = [compile(statement), statement];
  // Half of a surrogate pair does not come back from the server as it went.
  const keyOf = (row: object): string =>
    key.reduce((start, field) => `${start} ${Reflect.get(row, field)}\0`, "").toWellFormed();

  return RequestResolver.makeWith<RowRequest>({
    batchKey: ({ context, request: { sql } }) =>
      Context.getOrElse(context, sql.transactionService, () => sql),
    delay: Effect.yieldNow,
    collectWhile: Function.constTrue,
    runAll: (entries) =>
      Effect.map(
        execute(entries[0].request.sql, text, [entries.map(({ request }) => request.row)]),
        (rows) => {
          const results = Map.groupBy(rows, keyOf);
          // Each result is given out once, so of two equal rows only the first counts as inserted.
          for (const entry of entries)
            entry.completeUnsafe(Exit.succeed(results.get(keyOf(entry.request.row))?.shift()));
        },
      ),
  });
});

export const runInBatch: RunForRow = <Result extends object>(
  sql: SqlClient,
  statement: RowStatement,
  row: Row,
) =>
  Effect.request(new RowRequest({ sql, row }), resolverFor(statement)) as Effect.Effect<
    Result | undefined,
    SqlError
  >;
