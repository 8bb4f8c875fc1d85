import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { ownerDm } from "../../src/chat.ts";
import { RECEIPT_LIFETIME } from "../../src/limits.ts";
import {
  add,
  addAnswered,
  addEnded,
  answer,
  chatOf,
  content,
  NOW,
  placeOf,
  question,
  room,
  send,
} from "../support/store-samples.ts";
import { contract, idsOf, reportOf, reread, unordered } from "./contract.ts";

describe("an answer", () => {
  contract(
    "takes the question's place, and records each part once",
    "saveAnswer saveSent",
    function* (store) {
      const id = yield* add(store, question("m1"));
      yield* store.saveAnswer(id, { content: content("a", "b", "c"), reason: "a notice" }, NOW);
      const sending = { _tag: "Sending", content: content("a", "b", "c"), position: NOW };
      expect(yield* reread(store, id)).toMatchObject({ ...sending, sentParts: 0, lastSentId: undefined });
      yield* store.saveSent(id, 0, "first");
      yield* store.saveSent(id, 1, "second");
      yield* store.saveSent(id, 1, "second again");
      yield* store.saveAside(id, "note");
      expect(yield* reread(store, id)).toMatchObject({ ...sending, sentParts: 2, lastSentId: "second" });
      expect(yield* reportOf(store, id)).toMatchObject({
        state: "delivering",
        reason: "a notice",
        partCount: 3,
      });
    },
  );

  contract("goes out in parts if its file is dropped", "dropFile", function* (store) {
    const id = yield* add(store, question("m1"));
    yield* store.saveAnswer(id, { content: { parts: ["a", "b"], file: "ab" } }, 1);
    expect((yield* reread(store, id)).content.file).toBe("ab");
    expect((yield* reportOf(store, id)).partCount).toBe(3);
    yield* store.dropFile(id, ["a", "b"]);
    expect((yield* reread(store, id)).content).toMatchObject(content("a", "b"));
    expect((yield* reportOf(store, id)).partCount).toBe(2);
  });

  contract("remembers its next attempt", "saveRetry", function* (store) {
    const id = yield* add(store, send("s1"));
    yield* store.saveRetry(id, 3, NOW + 5, "unavailable");
    expect(yield* reread(store, id)).toMatchObject({ failures: 3, retryAt: NOW + 5 });
    expect((yield* reportOf(store, id)).reason).toBe("unavailable");
  });

  contract("does not change a receipt that has ended", "saveAnswer dropFile saveRetry", function* (store) {
    const id = yield* addEnded(store, question("m1"), "refused");
    const before = yield* reportOf(store, id);
    yield* store.saveAnswer(id, answer(), 1);
    yield* store.dropFile(id, ["a", "b"]);
    yield* store.saveRetry(id, 3, NOW, "unavailable");
    expect(yield* reportOf(store, id)).toEqual(before);
  });

  contract("is the next to be sent if its position is the lowest", "sendingBot", function* (store) {
    const ids = yield* Effect.forEach(["ada", "bob"], (botId) => add(store, question(botId, { botId })));
    expect(yield* store.sendingBot(room)).toBeUndefined();
    yield* store.saveAnswer(ids[0], answer(), 10);
    yield* store.saveAnswer(ids[1], answer(), 9);
    expect(yield* store.sendingBot(room)).toBe("bob");
    yield* store.finish(ids[1], "delivered", NOW);
    expect(yield* store.sendingBot(room)).toBe("ada");
    yield* store.savePosition(yield* add(store, send("s1")), "room", 1);
    expect([yield* store.sendingBot(room), yield* store.sendingBot(placeOf("hall"))]).toEqual([
      null,
      undefined,
    ]);
  });
});

describe("a send", () => {
  contract("to the owner's DM is given its channel with its position", "savePosition", function* (store) {
    const id = yield* add(store, send("s1", { chat: ownerDm }));
    const requestId = store.requestIdOf({ ...placeOf("dm"), messageId: "s1" });
    expect(yield* store.savePosition(id, "dm", NOW)).toBe(requestId);
    expect(yield* reread(store, id)).toMatchObject({ chat: chatOf("dm"), position: NOW, requestId });
    expect(yield* store.savePosition(id + 1, "dm", 1)).toBeUndefined();
  });

  contract("keeps its attachment through a failure, until it arrives", "attachmentBytes", function* (store) {
    const attached = { ...content("a cat"), attachment: "cat.png" };
    const id = yield* add(store, send("s1", { content: attached, bytes: Uint8Array.of(0, 255) }));
    yield* store.finish(id, "failed", NOW);
    yield* store.reopen(NOW, [id]);
    expect((yield* reread(store, id)).content).toMatchObject(attached);
    expect([...(yield* store.attachmentBytes(id))]).toEqual([0, 255]);
    yield* store.finish(id, "delivered", NOW);
    expect(yield* store.attachmentBytes(id)).toBeUndefined();
  });

  contract("can find the DM whose receipt was stored last", "lastDirectChannel", function* (store) {
    const direct = (channelId, fields) => question("m1", { chat: chatOf(channelId), ...fields });
    yield* add(store, send("s1", { chat: ownerDm }));
    expect(yield* store.lastDirectChannel("fake", "owner")).toBeUndefined();
    yield* add(store, direct("dm pending"));
    expect(yield* store.lastDirectChannel("fake", "owner")).toBe("dm pending");
    yield* addEnded(store, direct("dm first"), "delivered", NOW + 1);
    yield* addEnded(store, direct("dm last"), "delivered", NOW);
    yield* addEnded(store, direct("dm of the heir", { ownerId: "heir" }), "delivered", NOW + 2);
    yield* addEnded(store, direct("room"), "delivered", NOW + 2);
    expect(yield* store.lastDirectChannel("fake", "owner")).toBe("dm last");
  });
});

describe("failed receipts", () => {
  contract("are chosen by ID, by adapter, by both or by neither", "failedReceipts", function* (store) {
    const id = yield* addEnded(store, send("s1", { chat: chatOf("dm") }), "failed");
    const other = yield* addEnded(store, question("m1", { adapterId: "other" }), "failed");
    yield* addEnded(store, question("m2"), "refused");
    const place = { channelId: "dm", parentChannelId: null, isDirect: 1 };
    expect(yield* store.failedReceipts({ id })).toEqual([
      { id, adapterId: "fake", ownerId: "owner", ...place, retryable: 1 },
    ]);
    expect(yield* store.failedReceipts({ adapterId: "other" })).toMatchObject([{ id: other, retryable: 0 }]);
    expect(yield* store.failedReceipts({ id, adapterId: "other" })).toEqual([]);
    expect(unordered(idsOf(yield* store.failedReceipts({})))).toEqual(unordered([id, other]));
  });

  contract("are reopened if their text can still be had", "reopen", function* (store) {
    const answered = yield* addAnswered(store, question("m1"), answer(), "failed");
    const sent = yield* addEnded(store, send("s1", { source: "backup" }), "failed", NOW, "gave up");
    const lost = yield* addEnded(store, question("m2"), "failed");
    yield* addEnded(store, send("not chosen"), "failed");
    expect(yield* store.reopen(NOW, [])).toEqual([]);
    expect(unordered(yield* store.reopen(NOW + 5, [answered, sent, lost]))).toEqual(
      unordered([answered, sent].map((id) => ({ id, adapterId: "fake" }))),
    );
    const afresh = { source: "earlier run", position: undefined, expiresAt: NOW + 5 + RECEIPT_LIFETIME };
    expect(yield* reread(store, answered)).toMatchObject({
      _tag: "Resending",
      ...answer().transcript,
      ...afresh,
    });
    expect(yield* reread(store, sent)).toMatchObject({
      _tag: "Sending",
      content: content("news"),
      ...afresh,
    });
    expect(yield* reportOf(store, sent)).toMatchObject({ reason: null, finishedAt: null });
  });
});
