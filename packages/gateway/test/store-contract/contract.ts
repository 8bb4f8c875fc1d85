/** How a case of the Store's contract is written, and how it says which operations it covers. */
import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { freshDatabase, storeOf } from "../support/storage.ts";

export const covered = new Set();

/** Runs `body` on an empty Store. It fails unless it uses each of `operations`, which spaces separate. */
export const contract = (title, operations, body) => {
  const claimed = operations.split(" ");
  for (const name of claimed) covered.add(name);
  it.effect(title, () =>
    Effect.gen(function* () {
      const used = new Set();
      const watching = { get: (store, name) => (used.add(name), store[name]) };
      yield* body(new Proxy(yield* storeOf("default"), watching));
      expect(claimed.filter((name) => !used.has(name))).toEqual([]);
    }).pipe(Effect.provide(freshDatabase())),
  );
};

export const pendingOf = (store, adapterId = "fake") =>
  Effect.map(store.pending(adapterId), ({ receipts }) => receipts);

/** As the gateway would take it up after a restart. */
export const reread = (store, id) =>
  Effect.map(pendingOf(store), (receipts) => receipts.find((receipt) => receipt.id === id));

/** As the owner would see it. */
export const reportOf = (store, id) =>
  Effect.map(store.recent({ limit: 100 }), (receipts) => receipts.find((receipt) => receipt.id === id));

export const idsOf = (rows) => rows.map(({ id }) => id);

/** For lists whose order the Store does not promise. */
export const unordered = (rows) => new Set(rows);
