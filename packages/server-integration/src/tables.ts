import type { Tables } from "@crumble/gateway/sqlite";
import { initial } from "./migrations/001-initial.ts";

export const hostTables: Tables = { name: "host", migrations: [initial] };
