import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { ownerDm } from "../../src/chat.ts";
import { RECEIPT_LIFETIME } from "../../src/limits.ts";
import { checksumOf } from "../../src/store/piece.ts";
import {
  add,
  addEnded,
  addFailedTurn,
  answer,
  chatOf,
  content,
  inRoom,
  NOW,
  piece,
  placeOf,
  question,
  room,
  send,
  triggered,
  unrouted,
} from "../support/store-samples.ts";
import { contract, idsOf, pendingOf, reread } from "./contract.ts";

const file = { name: "cat.png", ref: "ref", size: 3 };

describe("a receipt reads back as it was stored", () => {
  const kinds = {
    "without a bot": unrouted("m1", { pieces: [piece("m1"), piece("m2")] }),
    "with a plain question": question("m1"),
    "with a question that has everything": question("m1", {
      chat: chatOf("thread", "hall"),
      intent: "now",
      words: "own words",
      files: [file],
      track: "apart",
    }),
    "with no time": question("m1", { origin: { _tag: "Message", messageId: "m1", sentAt: undefined } }),
    "with a question from a menu": question("m1", { origin: { _tag: "Interaction", sentAt: NOW } }),
    "with a continuation": question("m1", { origin: { _tag: "Continuation", sentAt: undefined } }),
    "with a repeat": question("m1/again", { origin: { _tag: "Repeat", messageId: "m1", sentAt: NOW } }),
    "with a trigger": triggered("t1"),
    "with a trigger for the owner's DM": triggered("t1", { _tag: "Unaddressed", chat: ownerDm }),
    "with a send": send("s1", { chat: chatOf("dm") }),
    "with a long, literal send": send("s1", { content: { parts: ["a", "b"], file: "ab", isLiteral: true } }),
    "with an alert": send("a1", { origin: { _tag: "Alert" }, chat: ownerDm }),
    "with a response": send("m1", {
      origin: { _tag: "Control", messageId: "m1", sentAt: NOW, command: "/new" },
    }),
    "with a notice": send("m1", {
      origin: { _tag: "Message", messageId: "m1", sentAt: NOW },
      botId: "ada",
      reason: "too long",
    }),
  };
  for (const [kind, receipt] of Object.entries(kinds))
    contract(kind, "insert pending requestIdOf", function* (store) {
      const { adapterId, key, reason: _reason, botId, ...kept } = receipt;
      const channelId = receipt.chat.channelId ?? "";
      const inserted = yield* store.insert(receipt);
      const expected = {
        ...kept,
        ...(receipt._tag === "Sending"
          ? { sentParts: 0 }
          : botId && { botId, wasSubmitted: false, crashes: 0 }),
        id: inserted.id,
        requestId: store.requestIdOf({ adapterId, channelId, messageId: key }),
        failures: 0,
        retryAt: 0,
        expiresAt: NOW + RECEIPT_LIFETIME,
      };
      expect(inserted.id).toBeTypeOf("number");
      expect(inserted).toMatchObject({ ...expected, source: "new" });
      expect(yield* pendingOf(store)).toMatchObject([{ ...expected, source: "earlier run" }]);
    });

  contract("from a backup", "insert", function* (store) {
    const id = yield* add(store, question("m1", { source: "backup" }));
    expect((yield* reread(store, id)).source).toBe("backup");
  });
});

describe("a message", () => {
  contract("gets one receipt, even after that has ended", "insert", function* (store) {
    const id = yield* add(store, question("m1"));
    expect(yield* store.insert(question("m1", { pieces: [piece("m1"), piece("m2")] }))).toBeUndefined();
    expect(yield* store.isPiece(inRoom("m2"))).toBe(false);
    yield* store.finish(id, "delivered", NOW);
    expect(yield* store.insert(send("m1", { bytes: Uint8Array.of(1) }))).toBeUndefined();
    expect(yield* store.insert(question("m1", { chat: chatOf("hall") }))).toBeDefined();
    expect(yield* store.insert(question("m1", { adapterId: "other" }))).toBeDefined();
  });

  contract("has a request ID whose parts cannot run together", "requestIdOf", function* (store) {
    yield* add(store, question("c d", { chat: chatOf("a/b") }));
    const requestId = store.requestIdOf({ ...placeOf("a/b"), messageId: "c d" });
    expect(requestId).toMatch(/(^|\/)default\/fake\/a%2Fb\/c%20d$/);
    expect(yield* pendingOf(store)).toMatchObject([{ requestId }]);
  });

  for (const conversation of [undefined, "first"])
    contract(`recorded afresh keeps its ID and conversation (${conversation})`, "remove", function* (store) {
      if (conversation) yield* store.startConversation(inRoom(conversation), NOW);
      const replaces = yield* store.insert(unrouted("m1"));
      const later = yield* add(store, question("m2"));
      yield* store.startConversation(inRoom("second"), NOW + 1);
      expect([yield* store.remove(replaces.id), yield* store.remove(replaces.id)]).toEqual([true, false]);
      const again = yield* store.insert(question("m1", { replaces }));
      expect([again.id, again.conversation]).toEqual([replaces.id, conversation]);
      const next = yield* add(store, question("m3"));
      expect(idsOf(yield* pendingOf(store))).toEqual([replaces.id, later, next]);
    });

  contract("that has an answer cannot be removed", "remove", function* (store) {
    const id = yield* add(store, question("m1"));
    yield* store.saveAnswer(id, answer(), 1);
    expect([yield* store.remove(id), yield* store.isPending(id)]).toEqual([false, true]);
  });

  contract("can gain pieces", "savePieces linkMessage isPiece", function* (store) {
    const id = yield* add(store, unrouted("m1", { pieces: [piece("m1"), piece("m2"), piece("m2")] }));
    const pieces = [piece("m1"), piece("m2"), piece("m3", "the rest")];
    yield* store.savePieces(id, pieces);
    for (const messageId of ["m3", "m3"]) yield* store.linkMessage(id, messageId);
    expect((yield* reread(store, id)).pieces).toEqual(pieces);
    const keys = [...["m1", "m2", "m3"].map(inRoom), { ...placeOf("hall"), messageId: "m2" }];
    expect(yield* Effect.forEach(keys, store.isPiece)).toEqual([false, true, true, false]);
  });

  contract("is found while it has no bot", "lastUnrouted findUnrouted", function* (store) {
    const [first, second] = [yield* add(store, unrouted("m1")), yield* add(store, unrouted("m2"))];
    const routed = yield* add(store, question("m3"));
    const ended = yield* addEnded(store, unrouted("m4"), "refused");
    expect(yield* store.lastUnrouted(room)).toMatchObject({
      id: second,
      source: "new",
      pieces: [piece("m2")],
    });
    expect(yield* store.lastUnrouted(placeOf("hall"))).toBeUndefined();
    const found = yield* Effect.forEach([first, routed, ended], (id) => store.findUnrouted("fake", id));
    expect(found).toMatchObject([{ _tag: "Unrouted", id: first }, undefined, undefined]);
  });

  contract(
    "leads to its receipt, whoever wrote it",
    "association saveAside markRetracted",
    function* (store) {
      const pieces = [piece("m1", "one"), piece("m2", "two")];
      const id = yield* add(store, question("m1", { pieces, track: "apart" }));
      yield* store.saveSent(id, 0, "part");
      for (const aside of ["preview", "note"]) yield* store.saveAside(id, aside);
      const known = { receiptId: id, botId: "ada", track: "apart", questionId: "m1" };
      const find = (messageId, expiry) => store.association(inRoom(messageId), expiry);
      expect(
        yield* Effect.forEach(["m1", "m2", "part", "preview", "note", "m3"], (key) => find(key)),
      ).toEqual([
        ...pieces.map(({ message }) => ({ ...known, role: "question", checksum: checksumOf(message) })),
        ...["part", "aside", "aside"].map((role) => ({ ...known, role, checksum: null })),
        undefined,
      ]);
      expect(yield* store.association({ ...placeOf("hall"), messageId: "part" })).toBeUndefined();
      yield* store.markRetracted(id);
      yield* store.finish(id, "delivered", NOW);
      expect(yield* find("m1", NOW - 1)).toEqual({ ...known, role: "question", checksum: null });
      expect(yield* find("m1", NOW)).toBeUndefined();
    },
  );

  contract("that responds to a command is an aside", "association", function* (store) {
    const origin = { _tag: "Control", messageId: "m1", sentAt: NOW, command: "/new" };
    yield* store.saveSent(yield* add(store, send("m1", { origin })), 0, "response");
    expect(yield* store.association(inRoom("response"))).toMatchObject({ role: "aside", botId: null });
  });
});

describe("pending receipts", () => {
  contract("come by their position, and then as they were stored", "pending", function* (store) {
    const ids = yield* Effect.forEach(["m1", "m2", "m3", "m4"], (key) => add(store, question(key)));
    yield* store.saveAnswer(ids[3], answer(), 9);
    yield* store.saveAnswer(ids[1], answer(), 10);
    yield* add(store, question("m5", { adapterId: "other" }));
    yield* addEnded(store, question("m6"), "refused");
    expect(idsOf(yield* pendingOf(store))).toEqual([ids[3], ids[1], ids[0], ids[2]]);
  });

  contract("are handed over once when a command adds or reopens them", "pending", function* (store) {
    expect(yield* store.pending("fake")).toEqual({ receipts: [], handovers: 0 });
    const failedSend = yield* addEnded(store, send("failed"), "failed");
    const failedTurn = yield* addFailedTurn(store, question("m1"));
    yield* add(store, send("earlier"));
    const { handovers } = yield* store.pending("fake");
    yield* add(store, question("not by command"));
    yield* add(store, send("alert", { origin: { _tag: "Alert" } }));
    yield* store.reopen(NOW, [failedSend]);
    const added = [
      yield* add(store, send("s1", { content: content("later") })),
      yield* add(store, triggered("t1")),
      (yield* store.repeatTurn(failedTurn, NOW)).id,
    ];
    const next = yield* store.pending("fake", handovers);
    expect(next.receipts).toMatchObject([failedSend, ...added].map((id) => ({ id, source: "handed over" })));
    expect(yield* store.pending("fake", next.handovers)).toEqual({ receipts: [], handovers: next.handovers });
  });

  contract("are counted over all adapters", "countPending pendingRequestIds isPending", function* (store) {
    expect(yield* store.countPending).toBe(0);
    const open = yield* Effect.forEach([question("m1"), send("s1", { adapterId: "other" })], store.insert);
    const ended = yield* addEnded(store, question("m2"), "delivered");
    expect(yield* store.countPending).toBe(2);
    expect((yield* store.atomically(store.pendingRequestIds)).toSorted()).toEqual(
      open.map(({ requestId }) => requestId),
    );
    expect(yield* Effect.forEach([open[0].id, ended, ended + 1], store.isPending)).toEqual([
      true,
      false,
      false,
    ]);
  });
});

contract("a channel is known by its receipts", "placeOf knownPlace", function* (store) {
  yield* add(store, question("m1", { chat: chatOf("thread", "hall") }));
  yield* add(store, question("m2", { chat: chatOf("dm") }));
  yield* add(store, send("s1"));
  const channels = ["thread", "dm", "room", "hall"].map(placeOf);
  const written = [
    { channelId: "thread", parentChannelId: "hall", isDirectMessage: false },
    { channelId: "dm", parentChannelId: null, isDirectMessage: true },
  ];
  const sentTo = { channelId: "room", parentChannelId: null, isDirectMessage: false };
  expect(yield* Effect.forEach(channels, store.placeOf)).toEqual([...written, sentTo, undefined]);
  expect(yield* Effect.forEach(channels, store.knownPlace)).toEqual([...written, undefined, undefined]);
});
