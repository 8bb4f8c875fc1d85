import { describe, expect } from "@effect/vitest";
import { Effect, Exit } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { StoreError } from "../../src/store-error.ts";
import { add, answer, chatOf, NOW, piece, placeOf, question, triggered } from "../support/store-samples.ts";
import { contract, idsOf, pendingOf } from "./contract.ts";

const together = (writes) => Effect.all(writes.map(Effect.exit), { concurrency: "unbounded" });
const keysIn = (store) =>
  Effect.map(store.recent({ limit: 9999 }), (all) => all.map(({ messageId }) => messageId).toReversed());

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
      const keys = Array.from({ length: 1100 }, (_, index) => `m${index}`);
      const exits = yield* together([...keys, "m0", "m1099"].map((key) => store.insert(question(key))));
      const stored = exits.map(({ value }) => value);
      expect(exits.every(Exit.isSuccess)).toBe(true);
      expect(stored.splice(1100)).toEqual([undefined, undefined]);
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

describe("writes for different channels, in one commit", () => {
  const channels = ["room", "", "a b", "a", "nul\0", "\uFFFF0", "half\uD83D", '"\\u0000', "😀"];
  // More than go into one statement on PostgreSQL.
  channels.push(...Array.from({ length: 120 }, (_, index) => `room ${index}`));
  const inEach = (store, write) =>
    Effect.forEach(channels, (id, index) => store.atomically(write(id, index), id), {
      concurrency: "unbounded",
    });
  const isEven = (index) => index % 2 === 0;

  contract("each get their own result", "insert isPiece finish", function* (store) {
    const inTwoPieces = (id) => question("m1", { chat: chatOf(id), pieces: [piece("m1"), piece("m2")] });
    const early = yield* inEach(store, (id, index) =>
      isEven(index) ? add(store, inTwoPieces(id)) : Effect.undefined,
    );
    const arePieces = yield* inEach(store, (id) => store.isPiece({ ...placeOf(id), messageId: "m2" }));
    expect(arePieces).toEqual(channels.map((_, index) => isEven(index)));

    const late = yield* inEach(store, (id) => store.insert(inTwoPieces(id)));
    expect(late.map((receipt) => receipt === undefined)).toEqual(arePieces);
    const ids = channels.map((_, index) => early[index] ?? late[index].id);
    const found = yield* inEach(store, (id) => store.association({ ...placeOf(id), messageId: "m1" }));
    expect(found.map(({ receiptId }) => receiptId)).toEqual(ids);

    const states = channels.map((_, index) => (isEven(index) ? "delivered" : "refused"));
    yield* store.finish(ids[0], "failed", NOW);
    const ended = yield* inEach(store, (_, index) => store.finish(ids[index], states[index], NOW));
    expect(ended).toEqual(states.with(0, undefined));
  });

  contract("each keep their own values", "saveAnswer saveSent", function* (store) {
    const ids = yield* inEach(store, (id) => add(store, question("m1", { chat: chatOf(id) })));
    yield* inEach(store, (id, index) =>
      Effect.andThen(
        store.saveAnswer(ids[index], answer(`to ${id}`), index),
        store.saveSent(ids[index], 0, `sent ${id}`),
      ),
    );
    expect(yield* pendingOf(store)).toMatchObject(
      channels.map((id, position) => ({
        content: { parts: [`to ${id}`] },
        position,
        lastSentId: `sent ${id}`.toWellFormed(),
      })),
    );
  });

  contract("tell apart IDs that would read the same if they were joined", "insert", function* (store) {
    for (const gap of ["", " ", "\0", "\0 ", '","']) {
      const [old, fresh] = [
        question("c", { chat: chatOf(`a${gap}b`) }),
        question(`b${gap}c`, { chat: chatOf("a") }),
      ];
      yield* store.insert(old);
      const exits = yield* together(
        [old, fresh].map((one) => store.atomically(store.insert(one), one.chat.channelId)),
      );
      expect(exits.map(({ value }) => value?.chat.channelId)).toEqual([undefined, "a"]);
    }
  });

  contract("store a message once, though two of them bring it", "insert", function* (store) {
    const stored = yield* inEach(store, () => store.insert(question("m1")));
    expect(idsOf(stored.filter(Boolean))).toEqual(idsOf(yield* pendingOf(store)));
    expect(yield* keysIn(store)).toEqual(["m1"]);
  });

  for (const refused of [1, 110])
    contract(
      `are kept when the database refuses the values of number ${refused}`,
      "insert",
      function* (store) {
        const exits = yield* together(
          channels.map((id, index) => {
            const fields = { chat: chatOf(id), ownerId: index === refused ? null : "owner" };
            return store.atomically(add(store, question(`m${index}`, fields)), id);
          }),
        );
        expect(exits.map(Exit.isSuccess)).toEqual(channels.map((_, index) => index !== refused));
        expect(yield* keysIn(store)).toEqual(channels.map((_, index) => `m${index}`).toSpliced(refused, 1));
      },
    );
});
