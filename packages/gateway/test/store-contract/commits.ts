import { describe, expect } from "@effect/vitest";
import { Effect, Exit } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { StoreError } from "../../src/store-error.ts";
import { add, question, triggered } from "../support/store-samples.ts";
import { contract, idsOf, pendingOf } from "./contract.ts";

const together = (writes) => Effect.all(writes.map(Effect.exit), { concurrency: "unbounded" });
const keysIn = (store) =>
  Effect.map(store.recent({ limit: 999 }), (all) => all.map(({ messageId }) => messageId).toReversed());

describe("writes that arrive together", () => {
  contract("share one commit", "atomically", function* (store) {
    const { transactionService } = yield* SqlClient;
    const transactionOf = (key) =>
      store.atomically(Effect.andThen(store.insert(question(key)), transactionService));
    const shared = yield* Effect.forEach(["m1", "m2", "m3"], transactionOf, { concurrency: "unbounded" });
    expect(new Set(shared).size).toBe(1);
    expect(yield* transactionOf("m4")).not.toBe(shared[0]);
  });

  contract(
    "keep their order and their own results, beyond the size of one commit",
    "insert",
    function* (store) {
      const keys = Array.from({ length: 300 }, (_, index) => `m${index}`);
      const exits = yield* together([...keys, "m0", "m299"].map((key) => store.insert(question(key))));
      const stored = exits.map(({ value }) => value);
      expect(exits.every(Exit.isSuccess)).toBe(true);
      expect(stored.splice(300)).toEqual([undefined, undefined]);
      expect(idsOf(yield* pendingOf(store))).toEqual(idsOf(stored));
      expect(yield* keysIn(store)).toEqual(keys);
    },
  );

  const faults = {
    "the database refuses": (store, id) => Effect.replicateEffect(store.saveKey("key", id), 2),
    "gives up": () => Effect.fail(new StoreError({ reason: "other", message: "No." })),
    "has a defect": () => Effect.die("a bug"),
  };
  for (const [fault, fail] of Object.entries(faults))
    contract(`are kept when one that ${fault} is undone`, "atomically", function* (store) {
      const failing = store.atomically(
        Effect.flatMap(add(store, triggered("undone")), (id) => fail(store, id)),
      );
      const exits = yield* together([add(store, question("before")), failing, add(store, question("after"))]);
      expect(exits.map(Exit.isSuccess)).toEqual([true, false, true]);
      expect(yield* keysIn(store)).toEqual(["before", "after"]);
      expect(idsOf(yield* pendingOf(store))).toEqual([exits[0].value, exits[2].value]);
      expect(yield* store.receiptOfKey("key")).toBeUndefined();
    });

  contract("each see what those before them wrote", "atomically countPending", function* (store) {
    const counting = (key) => store.atomically(Effect.andThen(add(store, question(key)), store.countPending));
    expect(yield* together(["m1", "m2", "m3"].map(counting))).toEqual([1, 2, 3].map(Exit.succeed));
  });
});
