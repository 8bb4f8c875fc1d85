/** What the gateway is doing, and what needs the owner's attention. */
import { BotStore } from "@crumble/bots/bot-store";
import { ConnectionReport, IgnoredMessage, ReceiptReport } from "@crumble/gateway/reports";
import { Store } from "@crumble/gateway/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Schema } from "effect";
import type { Account } from "../account-runtime.ts";
import { builtinPlugins } from "../builtin-plugins.ts";
import type { HostError } from "../host-error.ts";
import { RunningServer } from "../running-server.ts";
import { SettingsStore } from "../settings-store.ts";
import { secretKeys } from "./secrets.ts";

const SecretReport = Schema.Struct({
  key: Schema.String,
  state: Schema.Literals(["set", "unset", "unreadable"]),
  error: Schema.optional(Schema.String),
});
type SecretReport = typeof SecretReport.Type;

export const Status = Schema.Struct({
  running: Schema.Boolean,
  connections: Schema.Array(ConnectionReport),
  secrets: Schema.Array(SecretReport),
  pendingCount: Schema.Finite,
  failedCount: Schema.Finite,
  pending: Schema.Array(ReceiptReport),
  failed: Schema.Array(ReceiptReport),
  ignored: Schema.Array(IgnoredMessage),
});
export type Status = typeof Status.Type;

const RECEIPTS_SHOWN = 20;

const reportSecret = (key: string): Effect.Effect<SecretReport, never, SettingsStore> =>
  Effect.match(
    SettingsStore.use((settings) => settings.secret(key)),
    {
      onSuccess: (value): SecretReport => ({ key, state: value ? "set" : "unset" }),
      onFailure: ({ message }): SecretReport => ({ key, state: "unreadable", error: message }),
    },
  );

const connectionsAtRest = Effect.map(
  Store.use((store) => store.configs),
  (configs): ReadonlyArray<ConnectionReport> =>
    builtinPlugins
      .flatMap((plugin) => plugin.chatAdapters ?? [])
      .map(({ id, label }) => ({
        adapterId: id,
        label,
        status: configs[id]?.enabled ? "disconnected" : "disabled",
      })),
);

export const status: Effect.Effect<Status, HostError | StoreError, Account> = Effect.gen(function* () {
  const live = yield* RunningServer.use((server) => server.ask("liveStatus", null));
  return {
    running: live !== undefined,
    connections: live?.connections ?? (yield* connectionsAtRest),
    secrets: yield* Effect.forEach(yield* BotStore.use(secretKeys), reportSecret),
    ...(yield* Store.use((store) => store.report({ limit: RECEIPTS_SHOWN }))),
    ignored: live?.ignored ?? [],
  };
});
