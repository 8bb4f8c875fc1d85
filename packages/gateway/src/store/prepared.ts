/** A quick way to run a small statement, since building and tracing it costs more than running it. */
import { Context, Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";

type Parameter = string | number | Uint8Array | null;

export type Prepared = <Row extends object = object>(
  strings: TemplateStringsArray,
  ...parameters: ReadonlyArray<Parameter>
) => Effect.Effect<ReadonlyArray<Row>, SqlError>;

/** Both drivers find their compiled statement by its text, so it is kept short. */
export const oneLine = (text: string): string => text.replace(/\s*\n\s*/g, " ");

/** Inside a transaction, it does without a span. */
export const execute = <Row extends object>(
  sql: SqlClient,
  text: string,
  parameters: ReadonlyArray<unknown>,
): Effect.Effect<ReadonlyArray<Row>, SqlError> =>
  Effect.withFiber((fiber) => {
    const connection = Context.getOrUndefined(fiber.context, sql.transactionService)?.[0];
    return connection ? connection.execute(text, parameters, undefined) : sql.unsafe(text, parameters);
  });

/** A tag like `sql` that takes plain values only, and so can compile each statement once. */
export const prepared = (sql: SqlClient): Prepared => {
  const texts = new WeakMap<TemplateStringsArray, string>();
  return (strings, ...parameters) => {
    const text = texts.get(strings) ?? oneLine(sql(strings, ...parameters).compile()[0]);
    texts.set(strings, text);
    return execute(sql, text, parameters);
  };
};
