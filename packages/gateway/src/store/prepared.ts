/** For the few statements that run for every message. */
import { Context, Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";

type Parameter = string | number | Uint8Array | null;

export type Prepared = <Row extends object = object>(
  strings: TemplateStringsArray,
  ...parameters: ReadonlyArray<Parameter>
) => Effect.Effect<ReadonlyArray<Row>, SqlError>;

/**
 * A tag like `sql` that takes plain values only, and so can compile each statement once. Inside a transaction it
 * also does without a span. Building and tracing a small statement costs more than running it.
 */
export const prepared = (sql: SqlClient): Prepared => {
  const texts = new WeakMap<TemplateStringsArray, string>();
  return (strings, ...parameters) => {
    // Both drivers find their compiled statement by its text, so it is kept short.
    const text =
      texts.get(strings) ??
      sql(strings, ...parameters)
        .compile()[0]
        .replace(/\s*\n\s*/g, " ");
    texts.set(strings, text);
    return Effect.withFiber((fiber) => {
      const connection = Context.getOrUndefined(fiber.context, sql.transactionService)?.[0];
      return connection ? connection.execute(text, parameters, undefined) : sql.unsafe(text, parameters);
    });
  };
};
