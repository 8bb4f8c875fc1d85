/** Fills a store with copies of rows that the gateway has written itself. */
import { DatabaseSync } from "node:sqlite";
import { RETENTION } from "@crumble/gateway/limits";
import { databaseOf, product } from "../harness/product.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { filled, type Pair, PROSE } from "./measure.ts";

export interface Contents {
  readonly receipts: number;
  readonly turns: number;
  /** The receipts are past their retention. */
  readonly expired?: boolean;
}

/** The copies are spread over the ten channels from this one on. */
export const BUSY_CHANNEL = 50;
/** Copies have IDs above this, and below what the gateway writes afterwards. */
export const SEEDED_ABOVE = 1000;
const TURN_CHARS = 500;

/** Copies a table's first row. `changes` are SQL, in which `n` counts the copies from 1. */
export const copyRows = (
  database: DatabaseSync,
  table: string,
  count: number,
  changes: Readonly<Record<string, string>>,
): void => {
  const columns = database
    .prepare("SELECT name FROM pragma_table_info(?)")
    .all(table)
    .map(({ name }) => String(name));
  database.exec(`WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies LIMIT ${count})
    INSERT INTO ${table} (${columns.join()}) SELECT ${columns.map((name) => changes[name] ?? name).join()}
    FROM copies, (SELECT * FROM ${table} LIMIT 1)`);
};

const fill = (stage: Stage, { receipts, turns, expired }: Contents): void => {
  using database = new DatabaseSync(databaseOf(stage));
  const copy = copyRows.bind(undefined, database);
  const id = `${SEEDED_ABOVE} + n`;
  const snowflake = (offset: number): string => `CAST(1400000000000000000 + 2 * n + ${offset} AS TEXT)`;
  const channel_id = `CAST(${stage.discord.ids.channels[BUSY_CHANNEL]} + n % 10 AS TEXT)`;
  const span = RETENTION / 2;
  const from = Date.now() - span - (expired ? RETENTION + span : 0);
  const time = (count: number): string => `${from} + n * ${span} / ${count}`;

  database.exec("PRAGMA cache_size = -500000; BEGIN");
  const at = time(receipts);
  const times = { sent_at: at, created_at: at, expires_at: at, finished_at: at };
  copy("receipts", receipts, { id, channel_id, message_id: snowflake(0), ...times });
  copy("sent_parts", receipts, { receipt_id: id, message_id: snowflake(1) });
  copy("turns", turns, {
    id,
    channel_id,
    request_id: `request_id || '-' || n`,
    asked_at: time(turns),
    finished_at: time(turns),
    question: `'${filled(PROSE, 100)}'`,
    answer: `'${filled(PROSE, TURN_CHARS - 100)}'`,
    history_end: `(n / 10 + 1) * ${TURN_CHARS}`,
  });
  database.exec("COMMIT");
};

/** Leaves the gateway stopped. */
export const seed = async (stage: Stage, contents?: Contents): Promise<void> => {
  await stage.start();
  // Once this is answered, the first row of each table is in its final state.
  await stage.latency(0);
  await stage.stop();
  if (contents) fill(stage, contents);
};

/** Two gateways, both stopped: one with an empty store, and one with these contents. */
export const onEmptyAndFull = (
  contents: Contents,
  use: (stages: Pair<Stage>) => Promise<void>,
): Promise<void> =>
  onStage(product, (empty) =>
    onStage(product, async (full) => {
      await seed(empty);
      await seed(full, contents);
      await use([empty, full]);
    }),
  );
