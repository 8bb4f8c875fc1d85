/** A stored row that does not decode is left out and reported, so that it costs only what it holds. */
import { Effect, Option, Schema } from "effect";
import type { UnreadableRow } from "../reports.ts";

export interface RowKind<A> {
  readonly table: string;
  readonly schema: Schema.Decoder<A>;
  /** The column that names a row in reports. It must hold no message text and no secret. */
  readonly key: string;
  /** What the owner can do, in a sentence. */
  readonly cure: string;
}

export type Rows = ReadonlyArray<Readonly<Record<string, unknown>>>;

export interface Decoded<A> {
  readonly rows: ReadonlyArray<A>;
  readonly unreadable: ReadonlyArray<UnreadableRow>;
}

export class UnreadableRows {
  /** The findings of the latest read of each kind, so that a row which was mended is no longer listed. */
  readonly #found = new Map<RowKind<unknown>, ReadonlyArray<UnreadableRow>>();

  list(): ReadonlyArray<UnreadableRow> {
    return [...this.#found.values()].flat();
  }

  decode<A>(kind: RowKind<A>, stored: Rows): Effect.Effect<Decoded<A>> {
    const { table, schema, cure } = kind;
    const decodeRow = Schema.decodeUnknownOption(schema);
    const rows: Array<A> = [];
    const unreadable: Array<UnreadableRow> = [];
    for (const row of stored) {
      const decoded = decodeRow(row);
      const key = String(row[kind.key]);
      // The schema's own message would quote the row, which can hold someone's text.
      const message = `The row "${key}" of the table ${table} holds a value that cannot be read. ${cure}`;
      if (Option.isSome(decoded)) rows.push(decoded.value);
      else unreadable.push({ table, key, message });
    }
    const known = this.#found.get(kind) ?? [];
    this.#found.set(kind, unreadable);
    const news = unreadable.filter(({ key }) => !known.some((row) => row.key === key));
    return Effect.as(
      Effect.forEach(news, ({ message }) => Effect.logWarning(message), { discard: true }),
      { rows, unreadable },
    );
  }
}
