/** What a server with many accounts supplies, and what it is told. */
import type { SettingValue } from "@crumble/gateway/adapter";
import type { Bots } from "@crumble/gateway/bots";
import type { AdapterEntries } from "@crumble/gateway/host-config";
import type { CrumblePlugin } from "@crumble/gateway/plugins";
import { ConnectionReport, IgnoredMessage, WaitingFor } from "@crumble/gateway/reports";
import type { ReceiptSummary } from "@crumble/gateway/store/reports";
import { type Effect, type Layer, type Redacted, Schema } from "effect";

export interface AccountsOptions<R = never> {
  readonly plugins: ReadonlyArray<CrumblePlugin>;
  /** Gives a secret by its full key, such as `discord:token`. It is called at each start and reload of the account. */
  readonly secret: (
    accountId: string,
    key: string,
  ) => Effect.Effect<Redacted.Redacted<string> | string | undefined, unknown, R>;
  /** Built where the account runs, each time that it starts. It may also give the account's `Transcription`. */
  readonly bots: (accountId: string) => Layer.Layer<Bots, unknown, R>;
  /** How many accounts this process starts in a second. Default: 200. */
  readonly startsPerSecond?: number | undefined;
}

export interface Account {
  readonly id: string;
  /** By full key, without secrets. They replace those that are stored. Leave them out to keep those. */
  readonly settings?: Readonly<Record<string, SettingValue | undefined>> | undefined;
  /** As for `embeddedGateway`. */
  readonly adapters?: AdapterEntries | undefined;
}

export class AccountError extends Schema.TaggedError<AccountError, { readonly brand: unique symbol }>()(
  "AccountError",
  {
    /** `unavailable`: the account is not running just now, or its runner cannot be reached. */
    reason: Schema.Literals(["invalid", "unknown", "unavailable"]),
    message: Schema.String,
  },
) {}

export const unavailable = (message: string): AccountError =>
  new AccountError({ reason: "unavailable", message });

export const noAccount = (id: string): AccountError =>
  new AccountError({
    reason: "unknown",
    message: `There is no account ${JSON.stringify(id)}. Save it first.`,
  });

/** What only the process that runs an account knows. */
export const LiveStatus = Schema.Struct({
  /** Its address. Null without a cluster. */
  runner: Schema.NullOr(Schema.String),
  state: Schema.Literals(["starting", "running", "failed"]),
  /** Why it has failed. */
  error: Schema.optional(Schema.String),
  connections: Schema.Array(ConnectionReport),
  ignored: Schema.Array(IgnoredMessage),
  /** For each receipt that was asked about. */
  waitingFor: Schema.Array(Schema.NullOr(WaitingFor)),
});
export type LiveStatus = typeof LiveStatus.Type;

export interface AccountStatus extends Omit<LiveStatus, "waitingFor"> {
  readonly receipts: ReceiptSummary;
}
