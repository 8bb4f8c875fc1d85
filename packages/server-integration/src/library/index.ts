/** `crumble-gateway`: the gateway, for a server that has bots of its own. */
export { Accounts } from "@crumble/cluster/accounts";
export {
  type Account,
  AccountError,
  type AccountsOptions,
  type AccountStatus,
} from "@crumble/cluster/contract";
export type * from "@crumble/gateway/abilities";
export * from "@crumble/gateway/adapter";
export * from "@crumble/gateway/adapter-config";
export * from "@crumble/gateway/bots";
export { AccountId, Database } from "@crumble/gateway/store/database";
export * from "@crumble/gateway/connection/inspect";
export * from "@crumble/gateway/gateway";
export * from "@crumble/gateway/inspection";
export * as Outbox from "./outbox.ts";
export * as Hooks from "@crumble/gateway/triggers/hooks";
export * as Schedules from "@crumble/gateway/triggers/schedules";
export type { AskRequest } from "@crumble/gateway/triggers/ask";
export { type OrderRequest, type Started, TriggerError } from "@crumble/gateway/triggers/orders";
export * as Pairing from "@crumble/gateway/intake/pairing";
export * from "@crumble/gateway/plugins";
export * from "@crumble/gateway/promise-adapter";
export * from "@crumble/gateway/reports";
export * as Sqlite from "./sqlite.ts";
export * from "@crumble/gateway/store/store";
export * from "@crumble/gateway/transcription";
export { StoreError } from "@crumble/gateway/store-error";
export * from "./embedded.ts";
