import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { ownerDm } from "../../src/chat.ts";
import { add, addEnded, chatOf, NOW, order, schedule, triggered } from "../support/store-samples.ts";
import { contract, idsOf, unordered } from "./contract.ts";

const change = (store, id, changes) =>
  Effect.flatMap(store.schedule(id), (found) => store.saveSchedule({ ...found, ...changes }));

describe("a trigger", () => {
  contract("has a key that leads to one receipt", "saveKey receiptOfKey", function* (store) {
    const [id, other] = [yield* add(store, triggered("t1")), yield* add(store, triggered("t2"))];
    expect(yield* store.receiptOfKey("key")).toBeUndefined();
    yield* store.saveKey("key", id);
    expect((yield* Effect.flip(store.saveKey("key", other)))._tag).toBe("StoreError");
    expect(yield* store.receiptOfKey("key")).toBe(id);
  });

  contract("is counted on its track until it ends", "countPendingIn", function* (store) {
    for (const [index, track] of ["a", "a", "b", undefined].entries())
      yield* add(store, triggered(`t${index}`, { track }));
    yield* addEnded(store, triggered("ended", { track: "a" }), "delivered");
    expect(yield* Effect.forEach(["a", "b", "c"], store.countPendingIn)).toEqual([2, 1, 0]);
  });
});

describe("a schedule", () => {
  const unrun = {
    state: "active",
    lastRunAt: null,
    receiptId: null,
    failures: 0,
    lastProblem: null,
    restored: false,
  };

  contract("reads back as it was added", "addSchedule schedule schedules countSchedules", function* (store) {
    const added = [schedule({ chat: chatOf("thread", "hall") }), schedule({ cron: null, chat: ownerDm })];
    const ids = yield* Effect.forEach(added, store.addSchedule);
    const expected = added.map((one, index) => ({ ...one, ...unrun, id: ids[index] }));
    expect(yield* store.schedules).toMatchObject(expected);
    expect(yield* store.schedule(ids[1])).toMatchObject(expected[1]);
    expect(yield* store.schedule(ids[1] + 1)).toBeUndefined();
    expect(yield* store.countSchedules).toBe(2);
  });

  contract("saves what changes as it runs", "saveSchedule", function* (store) {
    const [id, other] = yield* Effect.replicateEffect(store.addSchedule(schedule()), 2);
    const receiptId = yield* add(store, triggered("t1"));
    const run = {
      state: "paused",
      lastRunAt: NOW,
      receiptId,
      failures: 2,
      lastProblem: "late",
      restored: true,
    };
    yield* change(store, id, { ...run, nextAt: NOW + 1, prompt: "not saved" });
    expect(yield* store.schedules).toMatchObject([
      { id, ...run, nextAt: NOW + 1, prompt: "look" },
      { id: other, ...unrun },
    ]);
    yield* change(store, id, unrun);
    expect(yield* store.schedule(id)).toMatchObject(unrun);
  });

  contract("is removed once, and its ID is not used again", "removeSchedule", function* (store) {
    const id = yield* store.addSchedule(schedule());
    expect([yield* store.removeSchedule(id), yield* store.removeSchedule(id)]).toEqual([true, false]);
    expect(yield* store.addSchedule(schedule())).toBeGreaterThan(id);
  });

  contract("is due by its time while it is active", "dueSchedules nextDueAfter", function* (store) {
    const [now, earlier, paused, later, ranAhead] = yield* Effect.forEach([0, -1, -2, 5, 9], (offset) =>
      store.addSchedule(schedule({ nextAt: NOW + offset })),
    );
    yield* store.addSchedule(schedule({ adapterId: "other", nextAt: NOW + 1 }));
    yield* change(store, paused, { state: "paused" });
    yield* change(store, later, { lastRunAt: NOW + 2 });
    yield* change(store, ranAhead, { lastRunAt: NOW + 3 });
    expect(idsOf(yield* store.dueSchedules("fake", NOW, NOW + 2))).toEqual([earlier, now, ranAhead]);
    const next = yield* Effect.forEach([-3, 0, 9], (offset) => store.nextDueAfter("fake", NOW + offset));
    expect(next).toEqual([NOW - 1, NOW + 5, undefined]);
  });

  contract("is listed once its run has ended or is gone", "endedRuns", function* (store) {
    const runs = [
      yield* addEnded(store, triggered("failed"), "failed", NOW + 1, "gave up"),
      yield* addEnded(store, triggered("pruned"), "delivered"),
      yield* add(store, triggered("running")),
      null,
    ];
    const ids = yield* Effect.forEach(runs, (receiptId) =>
      Effect.tap(store.addSchedule(schedule()), (id) => change(store, id, { receiptId })),
    );
    yield* store.prune(NOW, 9);
    expect(unordered(yield* store.endedRuns("fake"))).toEqual(
      unordered([
        { id: ids[0], result: "failed", reason: "gave up" },
        { id: ids[1], result: null, reason: null },
      ]),
    );
    expect(yield* store.endedRuns("other")).toEqual([]);
  });
});

describe("a hook", () => {
  contract("takes a name that is free", "addHook hook hooks countHooks", function* (store) {
    const added = order({ chat: chatOf("thread", "hall") });
    expect(yield* store.addHook("ci", added, NOW)).toBe(true);
    expect(yield* store.addHook("ci", order({ prompt: "another" }), NOW)).toBe(false);
    expect(yield* store.hook("ci")).toMatchObject({ ...added, name: "ci", createdAt: NOW, lastRunAt: null });
    expect(yield* store.hook("CI")).toBeUndefined();
    for (const name of ["cd", "c-z", "c1"]) yield* store.addHook(name, order({ chat: ownerDm }), NOW);
    expect((yield* store.hooks).map(({ name }) => name)).toEqual(["c-z", "c1", "cd", "ci"]);
    expect(yield* store.countHooks).toBe(4);
  });

  contract("remembers its last run, until it is removed", "markHookRun removeHook", function* (store) {
    for (const name of ["cd", "ci"]) yield* store.addHook(name, order(), NOW);
    yield* store.markHookRun((yield* store.hook("ci")).id, NOW + 1);
    expect((yield* store.hooks).map(({ lastRunAt }) => lastRunAt)).toEqual([null, NOW + 1]);
    expect([yield* store.removeHook("ci"), yield* store.removeHook("ci")]).toEqual([true, false]);
    expect(yield* store.hooks).toMatchObject([{ name: "cd" }]);
  });
});
