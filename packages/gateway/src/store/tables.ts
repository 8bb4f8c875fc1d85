/** The gateway's tables. Platform IDs are text, and times are epoch milliseconds. */
import type { Effect } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { SqlError } from "effect/sql/SqlError";
import { initial } from "./migrations/001-initial.ts";
import { failedTurns } from "./migrations/002-failed-turns.ts";
import { wholeMessages } from "./migrations/003-whole-messages.ts";
import { workingDay } from "./migrations/004-working-day.ts";
import { triggers } from "./migrations/005-triggers.ts";
import { guessedCodes } from "./migrations/006-guessed-codes.ts";
import { accounts } from "./migrations/007-accounts.ts";

/** Each step is one SQL statement, or code. */
export type Migration = ReadonlyArray<string | Effect.Effect<unknown, SqlError, SqlClient>>;

/** The tables of one package. */
export interface Tables {
  readonly name: string;
  /** Oldest first, each in a numbered file that imports nothing of ours. A released one is never edited: add another. */
  readonly migrations: ReadonlyArray<Migration>;
}

export const gatewayTables: Tables = {
  name: "gateway",
  migrations: [initial, failedTurns, wholeMessages, workingDay, triggers, guessedCodes, accounts],
};
