import { randomBytes } from "node:crypto";
import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { MAX_KEY_LENGTH, RECEIPT_LIFETIME } from "../../src/limits.ts";
import {
  add,
  addFailedTurn,
  chatOf,
  config,
  content,
  inRoom,
  NOW,
  order,
  piece,
  placeOf,
  preview,
  question,
  room,
  schedule,
  send,
} from "../support/store-samples.ts";
import { contract, pendingOf, reportOf, reread } from "./contract.ts";

const TEXTS = {
  "a NUL": "a\0b\0",
  "U+FFFF": "\uffff0 \uffff\uffff\0 \ufffe\uffff",
  backslashes: String.raw`\ \\ \0 \u0000 \x00 '"$1 ? %_`,
  "lone surrogates": "a\ud83d b\udc00",
  emoji: "👩‍👩‍👧 🇳🇿 e\u0301 é",
};

for (const [kind, text] of Object.entries(TEXTS))
  describe(`text with ${kind}`, () => {
    // UTF-8 has no lone surrogates, so they are replaced, except in what is stored as JSON.
    const plain = text.toWellFormed();

    contract("is kept in a question and its answer", "insert saveAnswer", function* (store) {
      const files = [{ name: text, ref: text }];
      const id = yield* add(store, question("m1", { text, words: `${text}!`, files }));
      const pieces = [piece("m1", text)];
      expect(yield* reread(store, id)).toMatchObject({ text: plain, words: `${plain}!`, files, pieces });
      const transcript = { submissionId: text, heading: text };
      yield* store.saveAnswer(id, { content: { parts: [text], file: text }, transcript }, 1);
      expect((yield* reread(store, id)).content).toMatchObject({ parts: [text], file: plain });
      yield* store.saveRetry(id, 1, NOW, text);
      expect((yield* reportOf(store, id)).reason).toBe(plain);
      yield* store.finish(id, "failed", NOW, text);
      yield* store.saveLoss(id, text);
      expect(yield* store.untoldLosses("fake")).toMatchObject([{ reason: plain, excerpt: plain }]);
      yield* store.reopen(NOW, [id]);
      expect(yield* reread(store, id)).toMatchObject({ submissionId: plain, heading: plain });
    });

    contract("identifies a message and its channel", "insert association", function* (store) {
      const chat = chatOf(text, text);
      const receipt = question(text, { chat, ownerId: text, botId: text, track: text });
      const { id, requestId } = yield* store.insert(receipt);
      expect(yield* store.insert(receipt)).toBeUndefined();
      expect(yield* pendingOf(store)).toMatchObject([
        { requestId, chat: chatOf(plain, plain), origin: { messageId: plain }, ownerId: plain, botId: plain },
      ]);
      yield* store.saveSent(id, 0, `part ${text}`);
      yield* store.linkMessage(id, `piece ${text}`);
      for (const messageId of [text, `part ${text}`, `piece ${text}`]) {
        const found = yield* store.association({ ...placeOf(text), messageId });
        expect(found).toMatchObject({ receiptId: id, questionId: plain, track: plain });
      }
      expect(yield* store.withdraw({ ...placeOf(text), messageId: text }, text, NOW)).toEqual(new Set([id]));
    });

    contract("identifies a turn that is asked again", "repeatTurn", function* (store) {
      const { id } = yield* store.repeatTurn(yield* addFailedTurn(store, question(text)), NOW);
      const requestId = store.requestIdOf(inRoom(`${text}/again`));
      expect(yield* reread(store, id)).toMatchObject({ requestId, origin: { messageId: plain } });
    });

    contract("is kept in names, prompts and keys", "addHook addSchedule saveKey", function* (store) {
      const attached = { ...content(text), attachment: text };
      const id = yield* add(store, send("s1", { content: attached, bytes: Buffer.from(text) }));
      expect((yield* reread(store, id)).content).toMatchObject({ parts: [text], attachment: plain });
      expect(Buffer.from(yield* store.attachmentBytes(id)).toString()).toBe(plain);
      yield* store.saveKey(text, id);
      expect(yield* store.receiptOfKey(text)).toBe(id);
      yield* store.addHook(text, order({ prompt: text }), NOW);
      expect(yield* store.hook(text)).toMatchObject({ name: plain, prompt: plain });
      yield* store.addSchedule(schedule({ prompt: text }));
      expect(yield* store.schedules).toMatchObject([{ prompt: plain }]);
      yield* store.savePreview("fake", preview({ nonce: text }));
      expect(yield* store.previews("fake")).toMatchObject([{ nonce: plain }]);
      yield* store.startConversation(inRoom(text), NOW);
      expect(yield* store.conversationIn(room)).toBe(plain);
      yield* store.saveConfigs({ fake: { ...config, ownerId: text } });
      expect((yield* store.configs).fake.ownerId).toBe(text);
    });
  });

contract("keys that differ only in such characters stay apart", "insert", function* (store) {
  const keys = [
    "a",
    "a\0",
    "a\0b",
    "a\uffff",
    "a\uffff0",
    "a\uffff\uffff",
    "a\ufffd",
    "a\\0",
    "a\\u0000",
    "A",
    "a ",
  ];
  yield* Effect.forEach(keys, (key) => store.insert(question(key)));
  expect((yield* pendingOf(store)).map(({ origin }) => origin.messageId)).toEqual(keys);
});

// PostgreSQL limits the size of an index entry, after compressing it.
contract("the longest key of a trigger fits, in the widest characters", "saveKey", function* (store) {
  const key = String.fromCharCode(
    ...Array.from({ length: MAX_KEY_LENGTH }, (_, index) => 0x4e00 + 97 * index),
  );
  const id = yield* add(store, send("s1"));
  yield* store.saveKey(key, id);
  expect(yield* store.receiptOfKey(key)).toBe(id);
});

contract("text that looks like another type stays text", "insert", function* (store) {
  const texts = ["", "007", "1e3", "true", "null", "{}", "2027-01-01"];
  yield* Effect.forEach(texts, (text) => store.insert(question(text, { text })));
  expect(yield* pendingOf(store)).toMatchObject(texts.map((text) => ({ text, origin: { messageId: text } })));
});

describe("20 MB", () => {
  const size = 20 * 2 ** 20;

  contract("fit in a file, coming or going", "saveFile fileBytes attachmentBytes", function* (store) {
    const bytes = randomBytes(size);
    const asking = yield* add(store, question("m1", { files: [{ name: "big", ref: "big" }] }));
    yield* store.saveFile(asking, 0, bytes);
    expect(bytes.equals(yield* store.fileBytes(asking, 0))).toBe(true);
    const sending = yield* add(store, send("s1", { content: { ...content(""), attachment: "big" }, bytes }));
    expect(bytes.equals(yield* store.attachmentBytes(sending))).toBe(true);
  });

  contract("fit in a receipt's text", "insert pending", function* (store) {
    const text = "x".repeat(size);
    const id = yield* add(store, question("m1", { text, pieces: undefined }));
    expect((yield* reread(store, id)).text === text).toBe(true);
  });
});

// A driver may pick a parameter's type by its size, so each statement meets small and large ones in turn.
contract("times of any size read back exactly", "insert finish saveRetry", function* (store) {
  for (const time of [0, 2 ** 31 - 1, 2 ** 31, 2 ** 32 + 1, 8_640_000_000_000_000 - RECEIPT_LIFETIME, 1]) {
    const id = yield* add(store, question(`m${time}`, { sentAt: time, createdAt: time }));
    yield* store.saveRetry(id, 1, time, "unavailable");
    expect(yield* reread(store, id)).toMatchObject({
      origin: { sentAt: time },
      createdAt: time,
      retryAt: time,
      expiresAt: time + RECEIPT_LIFETIME,
    });
    yield* store.finish(id, "delivered", time);
    expect((yield* reportOf(store, id)).finishedAt).toBe(time);
    expect([yield* store.prune(time - 1, 9), yield* store.prune(time, 9)]).toEqual([0, 1]);
  }
});

contract("an ID that the owner mistypes finds nothing", "schedule failedReceipts", function* (store) {
  for (const id of [0, -1, 1.5, 2 ** 31, 2 ** 53, 1e30]) {
    expect(yield* store.schedule(id)).toBeUndefined();
    expect(yield* store.removeSchedule(id)).toBe(false);
    expect(yield* store.failedReceipts({ id })).toEqual([]);
    expect(yield* store.repeatTurn(id, NOW)).toBeUndefined();
  }
});
