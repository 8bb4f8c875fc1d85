/** Values to hand to a Store. Whatever a test leaves out is the same in all of them. */
import { Effect } from "effect";
import { defaultAdapterConfig } from "../../src/adapter-config.ts";
import { channelOf } from "../../src/chat.ts";
import { pieceOf } from "../../src/store/piece.ts";

/** Like every real time in milliseconds, it does not fit in 32 bits. */
export const NOW = Date.UTC(2027, 0, 1);

export const chatOf = (channelId, parentChannelId = null) =>
  channelOf({ channelId, parentChannelId, isDirectMessage: channelId.startsWith("dm") });
export const placeOf = (channelId) => ({ adapterId: "fake", channelId });
export const room = placeOf("room");
export const inRoom = (messageId) => ({ ...room, messageId });

export const config = {
  ...defaultAdapterConfig,
  enabled: true,
  ownerId: "owner",
  allowedChannelIds: ["room"],
};

export const piece = (id, text = "hello") =>
  pieceOf({ id, channelId: "room", senderId: "owner", isDirectMessage: false, text, hasAttachments: false });

export const content = (...parts) => ({ parts, file: null });
export const answer = (text = "an answer") => ({
  content: content(text),
  transcript: { submissionId: "submission", heading: "Ada:" },
});

const base = (key) => ({ adapterId: "fake", key, ownerId: "owner", createdAt: NOW, chat: chatOf("room") });

export const unrouted = (key, { text = "hello", sentAt = NOW, ...fields } = {}) => ({
  ...base(key),
  _tag: "Unrouted",
  origin: { _tag: "Message", messageId: key, sentAt },
  pieces: [piece(key, text)],
  awaits: "pieces",
  ...fields,
});

export const question = (key, { text = "hello", sentAt = NOW, ...fields } = {}) => ({
  ...base(key),
  _tag: "Asking",
  origin: { _tag: "Message", messageId: key, sentAt },
  pieces: [piece(key, text)],
  botId: "ada",
  intent: "answer",
  text,
  words: text,
  files: [],
  ...fields,
});

export const triggered = (key, fields) =>
  question(key, { origin: { _tag: "Trigger", trigger: { kind: "hook", name: "ci" } }, ...fields });

export const send = (key, fields) => ({
  ...base(key),
  _tag: "Sending",
  origin: { _tag: "Send" },
  content: content("news"),
  ...fields,
});

export const order = (fields) => ({
  adapterId: "fake",
  chat: chatOf("room"),
  ownerId: "owner",
  botId: "ada",
  prompt: "look",
  ...fields,
});

export const schedule = (fields) =>
  order({ cron: "0 9 * * *", timeZone: "UTC", nextAt: NOW, createdAt: NOW, ...fields });

export const preview = (fields) => ({
  nonce: "nonce",
  channelId: "room",
  parentChannelId: null,
  isDirectMessage: false,
  digest: "digest",
  messageId: null,
  createdAt: NOW,
  ...fields,
});

/** Stores a receipt, and gives its ID. */
export const add = (store, receipt) => Effect.map(store.insert(receipt), ({ id }) => id);

/** Stores a receipt that has ended. */
export const addEnded = (store, receipt, state, at = NOW, reason) =>
  Effect.tap(add(store, receipt), (id) => store.finish(id, state, at, reason));

/** Stores a question with the outcome of its turn, which has been sent unless `state` says otherwise. */
export const addAnswered = (store, receipt, outcome = answer(), state = "delivered") =>
  Effect.tap(add(store, receipt), (id) =>
    Effect.andThen(store.saveAnswer(id, outcome, 1), store.finish(id, state, NOW)),
  );

export const addFailedTurn = (store, receipt) =>
  addAnswered(store, receipt, { ...answer("Ada could not answer."), turnFailed: true });
