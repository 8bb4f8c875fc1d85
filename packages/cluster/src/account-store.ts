/** One account's Store, with a writer of its own, so that its flood or its failed write holds up no other. */
import { type AccountRow, accountRows } from "@crumble/gateway/store/accounts";
import { AccountId, Database, makeDatabase } from "@crumble/gateway/store/database";
import { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import type { Stored } from "@crumble/gateway/store-error";
import { Effect, type Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";

export interface Rules {
  /** Judges the account's row at the start of each transaction, which keeps it locked. */
  readonly admit?: (row: AccountRow | undefined) => Stored<void>;
  readonly onDoubt?: Effect.Effect<void>;
}

export interface AccountStore {
  readonly store: Store["Service"];
  /** These join a write of `store`. */
  readonly rows: ReturnType<typeof accountRows>;
}

export const openStore = Effect.fnUntraced(function* (
  accountId: string,
  { admit = () => Effect.void, onDoubt = Effect.void }: Rules = {},
): Effect.fn.Return<AccountStore, never, Driver | Scope.Scope> {
  const driver = yield* Driver;
  const sql = yield* driver.newClient;
  const rows = accountRows(driver, sql);
  const store = yield* Store.make.pipe(
    Effect.provideServiceEffect(
      Database,
      makeDatabase({ check: Effect.flatMap(rows.lock(accountId), admit), onDoubt }),
    ),
    Effect.provideService(SqlClient, sql),
    Effect.provideService(AccountId, accountId),
  );
  return { store, rows };
});
