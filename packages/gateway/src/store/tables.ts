/** The gateway's tables. Platform IDs are text, and times are epoch milliseconds. */
import type { Tables } from "./sqlite.ts";
import { initial } from "./migrations/001-initial.ts";
import { failedTurns } from "./migrations/002-failed-turns.ts";

export const gatewayTables: Tables = { name: "gateway", migrations: [initial, failedTurns] };
