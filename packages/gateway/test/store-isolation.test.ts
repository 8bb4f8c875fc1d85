/** Two accounts with the same platform IDs on one database. To each, it must be as if the other were not there. */
import { isDeepStrictEqual } from "node:util";
import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { REORDERING } from "../src/limits.ts";
import { TOO_OLD } from "../src/store/receipt.ts";
import { allRows, freshDatabase, storeOf } from "./support/storage.ts";
import { operations, populate } from "./support/store-operations.ts";
import {
  add,
  addAnswered,
  addEnded,
  config,
  inRoom,
  NOW,
  piece,
  question,
  room,
  schedule,
  send,
} from "./support/store-samples.ts";

/** Runs `body` with the Stores of two accounts on an empty database. */
const withAccounts = (body) =>
  Effect.gen(function* () {
    return yield* body(yield* storeOf("ours"), yield* storeOf("theirs"));
  }).pipe(Effect.scoped, Effect.provide(freshDatabase()));

/** Rows of the account, and those that hang on its receipts, whatever account they name. */
const rowsOf = (account) =>
  Effect.map(allRows, (tables) => {
    const receipts = tables.receipts.filter((row) => row.account_id === account).map(({ id }) => id);
    const rows = Object.entries(tables).flatMap(([table, all]) =>
      all
        .filter((row) => row.account_id === account || receipts.includes(row.receipt_id))
        .map((row) => JSON.stringify({ table, ...row })),
    );
    return rows.toSorted();
  });

const erase = Effect.fnUntraced(function* (account) {
  const sql = yield* SqlClient;
  for (const [table, rows] of Object.entries(yield* allRows))
    if (rows.some((row) => row.account_id === account))
      yield* sql`DELETE FROM ${sql(table)} WHERE account_id = ${account}`;
});

/** Each database has its own start for request IDs. */
const withoutScope = (value) =>
  JSON.stringify(value, (key, part) =>
    part instanceof Set ? [...part].toSorted() : key === "requestId" ? part.split("/").slice(1) : part,
  );

/**
 * Tries an operation as our account, with their IDs and then with ours, and gives all that we could observe.
 * Without `hasNeighbour` their rows are erased first, so that all IDs are the same either way.
 */
const attempt = (name, { hasRows, hasNeighbour }) =>
  withAccounts(function* (ours, theirs) {
    const ourIds = hasRows && (yield* ours.atomically(populate(ours, "ours", NOW)));
    const theirIds = yield* theirs.atomically(populate(theirs, "theirs", NOW + 1));
    // SQLite would otherwise give out the IDs of erased rows again.
    const third = yield* storeOf("third");
    yield* add(third, question("last", { adapterId: "third" }));
    yield* third.savePairingCode("third", "last", NOW);
    if (!hasNeighbour) yield* erase("theirs");

    const [ourRows, theirRows] = [yield* rowsOf("ours"), yield* rowsOf("theirs")];
    const results = [];
    for (const ids of hasRows ? [theirIds, ourIds] : [theirIds])
      results.push(withoutScope(yield* Effect.all([operations(ours, ids)[name]()].flat())));
    expect(yield* rowsOf("theirs")).toEqual(theirRows);
    const rows = yield* rowsOf("ours");
    return { results, rows, hasWritten: !isDeepStrictEqual(rows, ourRows) };
  });

const NAMES = Object.keys(operations());
const USES_NO_ROWS = ["emptyLog", "requestIdOf"];

it.effect("every operation is tried, with rows in every table", () =>
  withAccounts(function* (store) {
    expect(NAMES.toSorted()).toEqual(Object.keys(store).toSorted());
    yield* populate(store, "ours", NOW);
    const empty = Object.entries(yield* allRows).filter(([, rows]) => rows.length === 0);
    // That one is not the Store's.
    expect(empty.map(([table]) => table)).toEqual(["accounts"]);
  }),
);

it.effect.each(NAMES)("%s neither sees nor changes another account", (name) =>
  Effect.gen(function* () {
    const [empty, full] = yield* Effect.forEach(
      [false, true],
      Effect.fnUntraced(function* (hasRows) {
        const alone = yield* attempt(name, { hasRows, hasNeighbour: false });
        expect(yield* attempt(name, { hasRows, hasNeighbour: true })).toEqual(alone);
        return alone;
      }),
    );
    // A use that misses our own rows would miss theirs too, and prove nothing.
    const hasMetRows = full.hasWritten || full.results.at(-1) !== empty.results.at(-1);
    expect(hasMetRows).toBe(!USES_NO_ROWS.includes(name));
  }),
);

describe("another account", () => {
  const check = (title, body) => it.effect(title, () => withAccounts(body));
  const flood = (store, make) =>
    Effect.forEach(Array(1100).keys(), (index) => make(store, question(`flood ${index}`)), {
      concurrency: "unbounded",
    });

  check("has other request IDs for the same message", function* (ours, theirs) {
    const [our, their] = yield* Effect.forEach([ours, theirs], (store) => store.insert(question("m1")));
    expect(our.requestId).not.toBe(their.requestId);
    expect(yield* ours.atomically(ours.pendingRequestIds)).toEqual([our.requestId]);
  });

  check("can use the same key for its own trigger", function* (ours, theirs) {
    const ids = yield* Effect.forEach([ours, theirs], (store) =>
      Effect.tap(add(store, question("m1")), (id) => store.saveKey("key", id)),
    );
    expect([yield* ours.receiptOfKey("key"), yield* theirs.receiptOfKey("key")]).toEqual(ids);
  });

  check("does not part a turn from the one before with a flood", function* (ours, theirs) {
    const earlier = yield* addAnswered(ours, question("m1"));
    yield* flood(theirs, addAnswered);
    const id = yield* add(ours, question("m2"));
    expect(yield* ours.followsTurn(id, earlier)).toBe(true);
    expect(yield* ours.recent({ limit: 2 })).toMatchObject([{ id }, { id: earlier }]);
  });

  check("does not answer for our bot", function* (ours, theirs) {
    const earlier = yield* addAnswered(theirs, question("m1"));
    const id = yield* add(ours, question("m2"));
    expect([yield* ours.hasAnswered(id), yield* ours.followsTurn(id, earlier)]).toEqual([false, false]);
  });

  check("does not reroute our question", function* (ours, theirs) {
    const id = yield* add(ours, question("m2", { isForDefault: true, unknownReplyTo: "m1" }));
    yield* add(theirs, question("m1", { botId: "theirs" }));
    yield* theirs.saveDefaultBot(room, NOW - 1, "theirs");
    yield* theirs.startConversation(inRoom("theirs"), NOW - 1);
    expect(yield* ours.reroute(id)).toEqual({ botId: "ada", conversation: undefined });
    expect(yield* ours.address(id, "room")).toMatchObject({ conversation: undefined });
  });

  check("does not crowd out our pairing codes", function* (ours, theirs) {
    yield* ours.savePairingCode("fake", "first", NOW);
    yield* Effect.replicateEffect(theirs.savePairingCode("fake", "theirs", NOW), 20);
    yield* ours.savePairingCode("fake", "second", NOW);
    expect(yield* ours.pairingCodes("fake")).toMatchObject([{ digest: "second" }, { digest: "first" }]);
  });

  check("neither fills our batch of pruning, nor decides what it spares", function* (ours, theirs) {
    yield* flood(theirs, (store, receipt) => addEnded(store, receipt, "delivered", NOW - 1));
    for (const store of [theirs, ours]) yield* store.saveConfigs({ fake: config });
    yield* theirs.saveWatermark("fake", NOW + 2 * REORDERING);
    yield* addEnded(ours, question("m1"), "delivered");
    const spared = yield* addEnded(ours, question("m2"), "refused", NOW, TOO_OLD);
    expect(yield* ours.prune(NOW, 2)).toBe(1);
    expect(yield* ours.recent({ limit: 9 })).toMatchObject([{ id: spared }]);
    expect(yield* theirs.prune(NOW, 9999)).toBe(1100);
  });

  check("neither hands us its sends, nor hides ours", function* (ours, theirs) {
    yield* add(ours, send("s1"));
    const { handovers } = yield* ours.pending("fake");
    yield* add(theirs, send("s2"));
    expect(yield* ours.pending("fake", handovers)).toEqual({ receipts: [], handovers });
    const id = yield* add(ours, send("s2"));
    yield* add(theirs, send("s3"));
    expect((yield* ours.pending("fake", handovers)).receipts).toMatchObject([{ id }]);
  });

  check("keeps its receipt's state from a row of ours that names it", function* (ours, theirs) {
    const receiptId = yield* addEnded(theirs, send("s1"), "delivered", NOW, "their reason");
    const id = yield* ours.addSchedule(schedule());
    yield* ours.saveSchedule({ ...(yield* ours.schedule(id)), receiptId });
    expect(yield* ours.endedRuns("fake")).toEqual([{ id, result: null, reason: null }]);

    const lost = yield* addEnded(ours, send("s1"), "failed");
    yield* ours.saveLoss(lost, "words");
    yield* ours.assignAlert([{ id: lost }], receiptId);
    expect(yield* ours.untoldLosses("fake")).toMatchObject([{ id: lost }]);
  });

  check("keeps its results when we both write and read at once", function* (ours, theirs) {
    const atOnce = (work) =>
      Effect.forEach([ours, theirs], (store, side) => store.atomically(work(store), `channel ${side}`), {
        concurrency: 2,
      });
    const ourId = yield* add(ours, question("m1"));
    const [repeated, { id }] = yield* atOnce((store) =>
      store.insert(question("m1", { pieces: [piece("m1"), piece("m2")] })),
    );
    expect(repeated).toBeUndefined();
    expect(id).not.toBe(ourId);
    expect(yield* atOnce((store) => store.isPiece(inRoom("m2")))).toEqual([false, true]);
    expect(yield* atOnce((store) => store.finish(id, "delivered", NOW))).toEqual([undefined, "delivered"]);
  });

  check("keeps its receipt when ours claims to replace it", function* (ours, theirs) {
    const replaces = yield* theirs.insert(question("m1"));
    const before = yield* rowsOf("theirs");
    expect(yield* ours.insert(question("m1", { replaces }))).toBeUndefined();
    expect(yield* rowsOf("theirs")).toEqual(before);
  });
});
