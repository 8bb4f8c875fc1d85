import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { MAX_ALERTS_PER_LOSS, REORDERING } from "../../src/limits.ts";
import { TOO_OLD } from "../../src/store/receipt.ts";
import { allRows } from "../support/storage.ts";
import {
  add,
  addAnswered,
  addEnded,
  addFailedTurn,
  answer,
  chatOf,
  config,
  content,
  inRoom,
  NOW,
  piece,
  question,
  room,
  send,
  triggered,
  unrouted,
} from "../support/store-samples.ts";
import { contract, idsOf, reportOf } from "./contract.ts";

const everything = Effect.map(allRows, JSON.stringify);

describe("finishing a receipt", () => {
  for (const [state, reason] of [["delivered"], ["refused", "not allowed"], ["failed", "gave up"]])
    contract(`as ${state} happens once, and clears its text`, "finish emptyLog", function* (store) {
      const id = yield* add(store, question("m1", { text: "private", words: "private words" }));
      expect(yield* everything).toContain("private");
      expect(yield* store.finish(id, state, NOW + 1, reason)).toBe(state);
      expect(yield* store.finish(id, "failed", NOW + 2, "again")).toBeUndefined();
      yield* store.emptyLog;
      expect(yield* reportOf(store, id)).toMatchObject({
        state,
        reason: reason ?? null,
        finishedAt: NOW + 1,
      });
      expect(yield* everything).not.toContain("private");
    });

  contract("whose turn failed counts as failed, though its notice arrived", "finish", function* (store) {
    const id = yield* add(store, question("m1"));
    yield* store.saveAnswer(id, { ...answer(), turnFailed: true }, 1);
    expect(yield* store.finish(id, "delivered", NOW)).toBe("failed");
    const reason = "the bot could not answer";
    expect(yield* reportOf(store, id)).toMatchObject({ reason, retryable: false, canAskAgain: true });
  });
});

describe("withdrawing", () => {
  const cases = [
    ["everything", {}, ["ada", "bob", "unrouted", "begun", "from a bot"]],
    ["one message", { messageId: "bob" }, ["bob"]],
    ["a further piece", { messageId: "rest" }, ["ada"]],
    ["what was written by a time", { sentBy: NOW - 9999.5 }, ["ada"]],
    ["what was stored about then", { sentBy: NOW - 5000 }, ["ada", "begun", "from a bot"]],
    ["what is for one bot", { botId: "bob" }, ["bob", "unrouted", "begun"]],
    ["what meets every condition", { messageId: "bob", sentBy: NOW, botId: "bob" }, ["bob"]],
    ["nothing", { messageId: "bob", botId: "ada" }, []],
  ];
  for (const [what, selection, expected] of cases)
    contract(what, "withdraw", function* (store) {
      const receipts = [
        question("ada", { sentAt: NOW - 10_000, pieces: [piece("ada"), piece("rest")] }),
        question("bob", { botId: "bob" }),
        unrouted("unrouted"),
        send("begun"),
        send("from a bot", { botId: "ada" }),
        send("not begun"),
        question("elsewhere", { chat: chatOf("hall") }),
      ];
      const ids = yield* Effect.all(Object.fromEntries(receipts.map((one) => [one.key, add(store, one)])));
      yield* store.saveSent(ids.begun, 0, "part");
      yield* addEnded(store, question("ended"), "delivered");
      const withdrawn = yield* store.withdraw({ ...room, ...selection }, "stopped", NOW + 1);
      expect(withdrawn).toEqual(new Set(expected.map((key) => ids[key])));
      const refused = (yield* store.recent({ limit: 9 })).filter(({ state }) => state === "refused");
      expect(refused.toReversed()).toMatchObject(
        expected.map((messageId) => ({ messageId, reason: "stopped", finishedAt: NOW + 1 })),
      );
    });
});

describe("pruning", () => {
  contract("deletes ended receipts in batches, with all that hangs on them", "prune", function* (store) {
    const id = yield* addEnded(store, send("gone", { pieces: [piece("gone"), piece("gone too")] }), "failed");
    yield* store.saveSent(id, 0, "gone part");
    yield* store.saveKey("gone key", id);
    yield* store.saveLoss(id, "gone words");
    for (const key of ["m1", "m2"]) yield* addEnded(store, question(key), "delivered");
    const kept = [
      yield* addEnded(store, question("m3"), "refused", NOW + 1),
      yield* add(store, question("m4")),
    ];
    expect(yield* Effect.replicateEffect(store.prune(NOW, 2), 3)).toEqual([2, 1, 0]);
    expect(idsOf(yield* store.recent({ limit: 9 }))).toEqual(kept.toReversed());
    expect(yield* everything).not.toContain("gone");
  });

  contract("spares a message that was too old, while it could be read again", "prune", function* (store) {
    yield* addEnded(store, question("m1"), "refused", NOW, TOO_OLD);
    expect(yield* store.prune(NOW, 9)).toBe(0);
    yield* store.saveConfigs({ fake: config });
    yield* store.saveWatermark("fake", NOW + REORDERING);
    expect(yield* store.prune(NOW, 9)).toBe(0);
    yield* store.saveWatermark("fake", NOW + REORDERING + 1);
    expect(yield* store.prune(NOW, 9)).toBe(1);
  });
});

describe("a loss", () => {
  const lose = (store, receipt, state = "failed") =>
    Effect.tap(addEnded(store, receipt, state, NOW, "gave up"), (id) => store.saveLoss(id, "first words"));
  const alert = Effect.fnUntraced(function* (store, key) {
    const id = yield* add(store, send(key, { origin: { _tag: "Alert" } }));
    yield* store.assignAlert(yield* store.untoldLosses("fake"), id);
    return id;
  });

  contract("is listed by when it was written", "saveLoss untoldLosses", function* (store) {
    const later = yield* lose(store, send("s1", { chat: chatOf("dm") }));
    const earlier = yield* lose(store, question("m1", { sentAt: NOW - 1, chat: chatOf("thread", "hall") }));
    yield* store.saveLoss(later, undefined);
    const both = { ownerId: "owner", reason: "gave up" };
    expect(yield* store.untoldLosses("fake")).toMatchObject([
      { ...both, id: earlier, kind: "message", writtenAt: NOW - 1, excerpt: "first words", retryable: 0 },
      { ...both, id: later, kind: "send", writtenAt: NOW, excerpt: null, retryable: 1 },
    ]);
    const chats = (yield* store.untoldLosses("fake")).map(({ chat }) => chat);
    expect(chats).toEqual([chatOf("thread", "hall"), chatOf("dm")]);
    expect(yield* store.untoldLosses("other")).toEqual([]);
  });

  contract(
    "waits while its alert is on its way, and goes once that arrives",
    "assignAlert",
    function* (store) {
      const ids = [yield* lose(store, question("m1")), yield* lose(store, question("m2"), "refused")];
      const first = yield* alert(store, "a1");
      expect(yield* store.untoldLosses("fake")).toEqual([]);
      yield* store.finish(first, "failed", NOW);
      yield* store.assignAlert([], first);
      expect(idsOf(yield* store.untoldLosses("fake"))).toEqual(ids);
      yield* store.finish(yield* alert(store, "a2"), "delivered", NOW);
      expect(yield* store.untoldLosses("fake")).toEqual([]);
      expect(yield* everything).not.toContain("first words");
    },
  );

  contract(
    "is given up after too many refused alerts, unless it is saved anew",
    "saveLoss",
    function* (store) {
      const ids = [yield* lose(store, question("m1")), yield* lose(store, question("m2"))];
      for (let count = 0; count < MAX_ALERTS_PER_LOSS; count++) {
        expect(idsOf(yield* store.untoldLosses("fake"))).toEqual(ids);
        yield* store.finish(yield* alert(store, `a${count}`), "refused", NOW);
      }
      yield* store.saveLoss(ids[1], "anew");
      expect(idsOf(yield* store.untoldLosses("fake"))).toEqual([ids[1]]);
    },
  );

  contract("goes with a deleted message, or a retry", "forgetLoss", function* (store) {
    const ids = yield* Effect.forEach([question("m1"), send("s1"), question("m2")], (one) =>
      lose(store, one),
    );
    yield* store.forgetLoss(inRoom("m1"));
    yield* store.reopen(NOW, [ids[1]]);
    expect(idsOf(yield* store.untoldLosses("fake"))).toEqual([ids[2]]);
  });
});

describe("the owner's report", () => {
  contract("counts all that is pending or failed, and lists the newest", "report", function* (store) {
    expect(yield* store.report({ limit: 1 })).toEqual({
      pendingCount: 0,
      failedCount: 0,
      pending: [],
      failed: [],
    });
    yield* add(store, question("m1"));
    yield* addFailedTurn(store, question("m2"));
    yield* addAnswered(store, question("m3"), answer(), "failed");
    const failed = yield* addEnded(store, send("s1"), "failed", NOW, "gave up");
    const id = yield* add(store, triggered("t1", { chat: chatOf("thread", "hall") }));
    yield* store.saveAnswer(id, { content: content("one", "two") }, 1);
    yield* store.saveSent(id, 0, "part");
    yield* store.saveAside(id, "preview");
    yield* store.saveRetry(id, 2, NOW + 5, "unavailable");
    const report = yield* store.report({ limit: 1 });
    expect(report).toMatchObject({ pendingCount: 2, failedCount: 3 });
    expect(report.failed).toMatchObject([{ id: failed, kind: "send", retryable: true, canAskAgain: false }]);
    expect(report.pending).toEqual([
      {
        id,
        adapterId: "fake",
        channelId: "thread",
        parentChannelId: "hall",
        isDirectMessage: false,
        messageId: "t1",
        kind: "message",
        startedBy: { kind: "hook", name: "ci" },
        botId: "ada",
        state: "delivering",
        command: null,
        waitingFor: null,
        retryable: false,
        canAskAgain: false,
        reason: "unavailable",
        sentParts: 1,
        partCount: 2,
        failures: 2,
        retryAt: NOW + 5,
        createdAt: NOW,
        finishedAt: null,
      },
    ]);
  });

  contract("has the newest of those that are pending or ended last", "recent", function* (store) {
    const origin = { _tag: "Control", messageId: "m1", sentAt: NOW, command: "/new" };
    const endedLast = yield* addEnded(store, send("m1", { origin }), "delivered", NOW + 9);
    const endedNext = yield* addEnded(store, question("m2"), "delivered", NOW + 5);
    yield* addEnded(store, question("m3"), "delivered", NOW);
    expect(yield* store.recent({ limit: 1 })).toMatchObject([{ id: endedLast, command: "/new" }]);
    const pending = yield* add(store, question("m4"));
    expect(idsOf(yield* store.recent({ limit: 2 }))).toEqual([pending, endedNext]);
  });
});
