/** Fencing: an account's Store for as long as its row names this holder, and the check before each send. */
import { type AccountRow, accountRows } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { retryStorage, type Stored, StoreError } from "@crumble/gateway/store-error";
import { coalesce } from "@crumble/gateway/support/coalesce";
import { Deferred, Effect, type Scope } from "effect";
import { type AccountStore, openStore } from "./account-store.ts";

export interface Claim extends AccountStore {
  /** Waits until the database confirms the claim. If the claim is lost, it never returns. */
  readonly confirm: Effect.Effect<void>;
  /** Fails as soon as the account has to stop. From then on, so does every write. */
  readonly watch: Stored<never>;
}

const LOST = new StoreError({
  reason: "lost",
  message:
    "The account was removed, or another process has taken it over. Replicas that share a database need Cluster.layer.",
});

/** What is in memory may no longer match the rows. Starting again from the rows is safe, as it is after a crash. */
const IN_DOUBT = new StoreError({
  reason: "unreachable",
  message: "The connection to the database broke during a commit.",
});

export const openClaim = Effect.fnUntraced(function* (
  accountId: string,
  holder: string,
): Effect.fn.Return<Claim, never, Driver | Scope.Scope> {
  const ended = Deferred.makeUnsafe<never, StoreError>();
  const end = (error: StoreError): Effect.Effect<void> => Effect.asVoid(Deferred.fail(ended, error));
  const admit = (row: AccountRow | undefined): Stored<void> => {
    if (row?.holder !== holder) return Effect.andThen(end(LOST), LOST);
    return Deferred.isDoneUnsafe(ended) ? Deferred.await(ended) : Effect.void;
  };

  // Not on the account's own connection, where it would wait behind a commit.
  const read = retryStorage(accountRows(yield* Driver).find(accountId));
  return {
    ...(yield* openStore(accountId, (rows) => ({
      check: Effect.flatMap(rows.lock(accountId), admit),
      onDoubt: end(IN_DOUBT),
    }))),
    confirm: yield* coalesce(Effect.catch(Effect.flatMap(read, admit), () => Effect.never)),
    watch: Deferred.await(ended),
  };
});
