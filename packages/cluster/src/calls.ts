/**
 * Calls to the process that runs an account. They change nothing, and carry no text and no secret: the caller writes to
 * the database, and then has that process look. So any call can be repeated, and none gives a caller the owner's voice.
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
