import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { ownerDm } from "../../src/chat.ts";
import { RECEIPT_LIFETIME } from "../../src/limits.ts";
import {
  add,
  addAnswered,
  addEnded,
  addFailedTurn,
  answer,
  chatOf,
  inRoom,
  NOW,
  placeOf,
  question,
  room,
  send,
  triggered,
} from "../support/store-samples.ts";
import { contract, reportOf, reread } from "./contract.ts";

const files = [{ name: "cat.png", ref: "ref", size: 3 }];

describe("a question", () => {
  contract("is rerouted by what history brings later", "reroute", function* (store) {
    const ids = yield* Effect.forEach(
      [{}, { isForDefault: true }, { isForDefault: true, unknownReplyTo: "target" }],
      (fields, index) => add(store, question(`m${index}`, fields)),
    );
    expect(yield* store.reroute(ids[2])).toEqual({ botId: "ada", conversation: undefined });
    yield* store.saveDefaultBot(room, NOW - 1, "outdated");
    yield* store.saveDefaultBot(room, NOW, "bob");
    yield* store.saveDefaultBot(room, NOW + 1, "too late");
    yield* store.startConversation(inRoom("fresh"), NOW - 1);
    const target = yield* add(store, question("target", { botId: "coder" }));
    expect(yield* Effect.forEach([...ids, target + 1], store.reroute)).toEqual([
      ...["ada", "bob", "coder"].map((botId) => ({ botId, conversation: "fresh" })),
      {},
    ]);
    yield* store.startConversation(inRoom("too late"), NOW);
    yield* store.reroute(ids[1]);
    expect(yield* reread(store, ids[1])).toMatchObject({ botId: "bob", conversation: "fresh" });
  });

  contract("for the owner's DM is given its channel", "address", function* (store) {
    const id = yield* add(store, triggered("t1", { _tag: "Unaddressed", chat: ownerDm }));
    yield* store.startConversation({ ...placeOf("dm"), messageId: "fresh" }, NOW);
    const addressed = {
      requestId: store.requestIdOf({ ...placeOf("dm"), messageId: "t1" }),
      conversation: "fresh",
    };
    expect(yield* store.address(id, "dm")).toEqual(addressed);
    expect(yield* reread(store, id)).toMatchObject({ _tag: "Asking", chat: chatOf("dm"), ...addressed });
    expect(yield* store.address(id + 1, "dm")).toBeUndefined();
  });

  contract(
    "remembers how far its turn got",
    "countCrash markSubmitted markDelayExplained",
    function* (store) {
      const [id, other] = [yield* add(store, question("m1")), yield* add(store, question("m2"))];
      for (const change of [1, 1, 1, -1]) yield* store.countCrash(id, change);
      yield* store.markSubmitted(id);
      expect(yield* reread(store, id)).toMatchObject({ crashes: 2, wasSubmitted: true });
      expect(yield* reread(store, other)).toMatchObject({ crashes: 0, wasSubmitted: false });
      yield* store.finish(other, "refused", NOW);
      expect(yield* Effect.forEach([id, id, other], store.markDelayExplained)).toEqual([true, false, false]);
    },
  );

  const endings = {
    "is answered": (store, id) => store.saveAnswer(id, answer(), 1),
    ends: (store, id) => store.finish(id, "failed", NOW),
    "is withdrawn": (store) => store.withdraw(room, "stopped", NOW),
    "is removed": (store, id) => store.remove(id),
  };
  for (const [ending, end] of Object.entries(endings))
    contract(`holds its files until it ${ending}`, "saveFile fileBytes", function* (store) {
      const id = yield* add(store, question("m1", { files }));
      yield* store.saveFile(id, 0, Uint8Array.of(9));
      yield* store.saveFile(id, 0, Uint8Array.of(0, 255, 92));
      yield* store.saveFile(id, 1, new Uint8Array());
      yield* store.markSubmitted(id);
      const read = Effect.forEach([0, 1, 2], (position) => store.fileBytes(id, position));
      expect((yield* read).map((bytes) => bytes && [...bytes])).toEqual([[0, 255, 92], [], undefined]);
      yield* end(store, id);
      yield* store.saveFile(id, 2, Uint8Array.of(1));
      expect(yield* read).toEqual([undefined, undefined, undefined]);
    });

  contract("without a list of files holds none until that is allowed", "allowFiles", function* (store) {
    const [id, ended] = [
      yield* add(store, question("m1")),
      yield* addEnded(store, question("m2"), "refused"),
    ];
    yield* store.saveFile(id, 0, Uint8Array.of(1));
    expect(yield* store.fileBytes(id, 0)).toBeUndefined();
    for (const each of [id, ended]) {
      yield* store.allowFiles(each);
      yield* store.saveFile(each, 0, Uint8Array.of(1));
      yield* store.allowFiles(each);
    }
    expect([...(yield* store.fileBytes(id, 0))]).toEqual([1]);
    expect(yield* store.fileBytes(ended, 0)).toBeUndefined();
  });
});

describe("an earlier turn", () => {
  const answered = (store, fields) => addAnswered(store, question("m1", fields));
  const before = (change) => (store) => Effect.tap(answered(store), (id) => change(store, id));
  const freshAda = { channelId: "room", botId: "ada", conversation: "fresh", startedAt: NOW + 1 };
  const others = {
    "of another bot": (store) => answered(store, { botId: "bob" }),
    "in another channel": (store) => answered(store, { chat: chatOf("hall") }),
    "on another track": (store) => answered(store, { track: "apart" }),
    "that failed": (store) => addFailedTurn(store, question("m1")),
    "that was retracted": before((store, id) => store.markRetracted(id)),
    "in another conversation": before((store) => store.startConversation(inRoom("fresh"), NOW)),
    "from before its bot's fresh start": before((store) => store.startBotConversation("fake", freshAda)),
  };
  for (const [kind, addEarlier] of Object.entries(others))
    contract(`${kind} does not count`, "hasAnswered followsTurn", function* (store) {
      const earlier = yield* addEarlier(store);
      const id = yield* add(store, question("m2"));
      expect([yield* store.hasAnswered(id), yield* store.followsTurn(id, earlier)]).toEqual([false, false]);
    });

  for (const name of [undefined, "named"])
    contract(`counts in its conversation and track (${name})`, "hasAnswered followsTurn", function* (store) {
      if (name) yield* store.startConversation(inRoom(name), NOW);
      const first = yield* answered(store, { track: name });
      const second = yield* addAnswered(store, question("m2", { track: name }));
      yield* addAnswered(store, question("m3", { track: name, botId: "bob" }));
      const id = yield* add(store, question("m4", { track: name }));
      expect(yield* store.hasAnswered(id)).toBe(true);
      expect([yield* store.followsTurn(id, first), yield* store.followsTurn(id, second)]).toEqual([
        false,
        true,
      ]);
    });
});

describe("a failed turn", () => {
  contract("is found if it is the newest since a time", "latestFailedTurn", function* (store) {
    yield* addFailedTurn(store, question("m1"));
    const id = yield* addFailedTurn(store, question("m2"));
    yield* addEnded(store, send("s1"), "failed");
    yield* addFailedTurn(store, question("m3", { chat: chatOf("hall") }));
    expect(yield* store.latestFailedTurn(room, NOW - 1)).toBe(id);
    expect(yield* store.latestFailedTurn(room, NOW)).toBeUndefined();
  });

  for (const [given, sentAt] of [[], [NOW + 4.5, NOW + 4]])
    contract(`is asked again once, with its files (sent at ${given})`, "repeatTurn", function* (store) {
      const id = yield* addFailedTurn(store, question("m1", { files }));
      yield* store.startConversation(inRoom("fresh"), NOW);
      const repeat = yield* store.repeatTurn(id, NOW + 5, given);
      expect(repeat).toEqual({ id: expect.any(Number), adapterId: "fake" });
      expect(yield* reread(store, repeat.id)).toMatchObject({
        _tag: "Asking",
        origin: { _tag: "Repeat", messageId: "m1", sentAt },
        requestId: store.requestIdOf(inRoom("m1/again")),
        botId: "ada",
        text: "",
        files,
        conversation: "fresh",
        createdAt: NOW + 5,
        expiresAt: NOW + 5 + RECEIPT_LIFETIME,
      });
      expect(yield* reportOf(store, id)).toMatchObject({ state: "delivered", canAskAgain: false });
      expect(yield* store.repeatTurn(id, NOW + 6, given)).toBeUndefined();
    });

  contract("of a trigger is asked again on its track", "repeatTurn", function* (store) {
    const failed = triggered("t1", { track: "apart" });
    const { id } = yield* store.repeatTurn(yield* addFailedTurn(store, failed), NOW);
    expect(yield* reread(store, id)).toMatchObject({
      origin: { ...failed.origin, repeats: "t1" },
      track: "apart",
    });
  });
});
