/**
 * Calls to the process that runs an account. The caller writes to the database, and then has that process look there.
 * So a call carries no text and no secret, can be repeated, and is of no use for speaking as the owner.
 */
import type { BotList } from "@crumble/gateway/triggers/orders";
import type { Effect } from "effect";
import type { AccountError, LiveStatus } from "./contract.ts";

export type Call<A> = Effect.Effect<A, AccountError>;

export interface ReceiptRef {
  readonly id: number;
  readonly adapterId: string;
}

export interface Calls {
  /** Starts, stops or reloads the account, as its rows now have it. */
  readonly reload: (accountId: string) => Call<void>;
  /** Has it take up new receipts. */
  readonly takeUp: (accountId: string) => Call<void>;
  readonly bots: (accountId: string) => Call<BotList>;
  readonly status: (accountId: string, receipts: ReadonlyArray<ReceiptRef>) => Call<LiveStatus>;
}
