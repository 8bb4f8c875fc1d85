/** One account's Store, with a writer of its own, so that its flood or its failed write holds up no other. */
import { accountRows } from "@crumble/gateway/store/accounts";
import { AccountId, Database, type Fence, makeDatabase } from "@crumble/gateway/store/database";
import { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import { Effect, type Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";

type Rows = ReturnType<typeof accountRows>;

export interface AccountStore {
  readonly store: Store["Service"];
  /** On the same connection, so inside `store.atomically` they are part of that transaction. */
  readonly rows: Rows;
}

export const openStore = Effect.fnUntraced(function* (
  accountId: string,
  fence?: (rows: Rows) => Fence,
): Effect.fn.Return<AccountStore, never, Driver | Scope.Scope> {
  const driver = yield* Driver;
  const sql = yield* driver.newClient;
  const rows = accountRows(driver, sql);
  const store = yield* Store.make.pipe(
    Effect.provideServiceEffect(Database, makeDatabase(fence?.(rows))),
    Effect.provideService(SqlClient, sql),
    Effect.provideService(AccountId, accountId),
  );
  return { store, rows };
});
