/** Rows in every table, and a use of every operation of the Store that concerns those rows. */
import { Effect } from "effect";
import { ownerDm } from "../../src/chat.ts";
import { TOO_OLD } from "../../src/store/receipt.ts";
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
  order,
  piece,
  placeOf,
  preview,
  question,
  room,
  schedule,
  send,
  triggered,
  unrouted,
} from "./store-samples.ts";

const thread = chatOf("thread", "hall");
const cooldown = (length) => ({ channelKey: "room", endsAt: NOW, length });
const freshStart = (conversation, startedAt) => ({
  channelId: "room",
  botId: "ada",
  conversation,
  startedAt,
});

/** Whatever identifies a row is the same for every `name`, and the rest differs. Gives the IDs that the Store chose. */
export const populate = Effect.fnUntraced(function* (store, name, time) {
  const bytes = Buffer.from(name);
  yield* store.saveConfigs({ fake: { ...config, defaultBotId: name } });
  yield* store.saveWatermark("fake", time);
  yield* store.saveCooldown("fake", cooldown(time));
  yield* store.saveGap("fake", thread, time, name);
  yield* store.savePairingCode("fake", "digest", time + 1);
  yield* store.savePreview("fake", preview({ digest: name }));
  yield* store.startConversation(inRoom(name), time - 1);
  yield* store.startBotConversation("fake", freshStart(name, time - NOW));
  yield* store.saveStop(room, time);
  yield* store.saveStop(room, time + 1, "ada");
  yield* store.saveDefaultBot(room, time - 1, name);

  const pieces = [piece("asking", name), piece("piece", name)];
  const files = [{ name, ref: "ref" }];
  const ids = yield* Effect.all({
    answered: addAnswered(store, question("answered")),
    failedTurn: addFailedTurn(store, question("failed turn")),
    failedSend: addEnded(store, send("failed send", { content: content(name) }), "failed", NOW, name),
    tooOld: addEnded(store, question("too old", { chat: chatOf("dm") }), "refused", NOW, TOO_OLD),
    asking: add(store, question("asking", { text: name, pieces, files, isForDefault: true })),
    unrouted: add(store, unrouted("unrouted", { text: name, chat: chatOf("room") })),
    triggered: add(store, triggered("triggered", { text: name, track: "track", chat: thread })),
    unaddressed: add(store, triggered("unaddressed", { _tag: "Unaddressed", chat: ownerDm })),
    sending: add(
      store,
      send("sending", { botId: name, content: { ...content(name), attachment: name }, bytes }),
    ),
    schedule: store.addSchedule(schedule({ prompt: name, nextAt: time })),
  });
  yield* store.saveFile(ids.asking, 0, bytes);
  yield* store.savePosition(ids.sending, "room", time);
  yield* store.saveSent(ids.sending, 0, "part");
  // The second is due to be forgotten, since its receipt is pending.
  for (const id of [ids.failedSend, ids.sending]) yield* store.saveLoss(id, name);
  yield* store.saveKey("key", ids.triggered);
  yield* store.saveSchedule({ ...(yield* store.schedule(ids.schedule)), receiptId: ids.failedSend });
  yield* store.addHook("ci", order({ prompt: name }), time);
  return { ...ids, hook: (yield* store.hook("ci")).id };
});

const LATER = NOW + 1000;
const run = {
  state: "paused",
  nextAt: LATER,
  lastRunAt: LATER,
  failures: 1,
  lastProblem: "x",
  restored: true,
};

/** Each gives an effect, or a list of them. */
export const operations = (store, ids) => ({
  atomically: () => store.atomically(Effect.andThen(store.markSubmitted(ids.asking), store.countPending)),
  emptyLog: () => store.emptyLog,
  requestIdOf: () => Effect.succeed(store.requestIdOf(inRoom("asking")).split("/").slice(-4)),

  configs: () => store.configs,
  saveConfigs: () => [store.saveConfigs({ fake: config }), store.openSince("fake"), store.saveConfigs({})],
  changeConfig: () => store.changeConfig("fake", { enabled: false }),
  openSince: () => store.openSince("fake"),
  cooldowns: () => store.cooldowns("fake"),
  saveCooldown: () => store.saveCooldown("fake", cooldown(1)),
  pruneCooldowns: () => store.pruneCooldowns(LATER),

  startConversation: () => store.startConversation(inRoom("new"), LATER),
  conversationIn: () => store.conversationIn(room),
  startBotConversation: () => store.startBotConversation("fake", freshStart("new", LATER)),
  botConversations: () => store.botConversations("fake"),
  saveStop: () => [store.saveStop(room, LATER), store.saveStop(room, LATER, "ada")],
  wasStoppedAfter: () => [store.wasStoppedAfter(room, NOW - 1), store.wasStoppedAfter(room, NOW, "ada")],
  saveDefaultBot: () => [NOW - 1, NOW].map((time) => store.saveDefaultBot(room, time, "new")),
  defaultBotAt: () => [store.defaultBotAt(room, LATER), store.defaultBotAt(room, undefined)],
  channelsWithDefaultBot: () => store.channelsWithDefaultBot("fake"),

  saveAnswer: () => store.saveAnswer(ids.asking, answer(), 1),
  savePosition: () => Effect.map(store.savePosition(ids.sending, "hall", 1), Boolean),
  dropFile: () => store.dropFile(ids.sending, ["new"]),
  saveSent: () => store.saveSent(ids.sending, 1, "new"),
  saveAside: () => store.saveAside(ids.sending, "new"),
  saveRetry: () => store.saveRetry(ids.sending, 1, LATER, "new"),
  failedReceipts: () => [{}, { id: ids.failedSend }, { adapterId: "fake" }].map(store.failedReceipts),
  reopen: () => store.reopen(LATER, [ids.failedSend]),
  sendingBot: () => store.sendingBot(room),
  lastDirectChannel: () => store.lastDirectChannel("fake", "owner"),

  fileBytes: () => store.fileBytes(ids.asking, 0),
  attachmentBytes: () => store.attachmentBytes(ids.sending),

  watermark: () => store.watermark("fake"),
  saveWatermark: () => store.saveWatermark("fake", LATER),
  recentThreads: () => store.recentThreads("fake", 9),
  gaps: () => store.gaps("fake"),
  saveGap: () => store.saveGap("fake", thread, 1, "new"),
  closeGap: () => store.closeGap("fake", thread),

  saveLoss: () => [ids.failedSend, ids.failedTurn].map((id) => store.saveLoss(id, "new")),
  untoldLosses: () => store.untoldLosses("fake"),
  assignAlert: () => store.assignAlert([{ id: ids.failedSend }], ids.answered),
  forgetLoss: () => store.forgetLoss(inRoom("failed send")),

  pairingCodes: () => store.pairingCodes("fake"),
  savePairingCode: () => Array(20).fill(store.savePairingCode("fake", "digest", LATER)),
  usePairingCode: () => store.usePairingCode("fake", "digest", NOW),
  expirePairingCodes: () => store.expirePairingCodes("fake"),
  expireAfterGuesses: () => store.expireAfterGuesses("fake", "digest"),

  pending: () => [store.pending("fake"), store.pending("fake", 0)],
  lastUnrouted: () => store.lastUnrouted(room),
  findUnrouted: () => store.findUnrouted("fake", ids.unrouted),
  countPending: () => store.countPending,
  pendingRequestIds: () => Effect.map(store.atomically(store.pendingRequestIds), ({ length }) => length),
  isPending: () => store.isPending(ids.asking),

  previews: () => store.previews("fake"),
  savePreview: () => store.savePreview("fake", preview({ messageId: "new" })),
  forgetPreview: () => store.forgetPreview("nonce"),

  insert: () => [question("asking"), question("new"), send("new send")].map(store.insert),
  remove: () => store.remove(ids.asking),
  savePieces: () => store.savePieces(ids.asking, [piece("asking", "new")]),
  linkMessage: () => store.linkMessage(ids.asking, "new"),
  isPiece: () => store.isPiece(inRoom("piece")),
  association: () => ["asking", "piece", "part"].map((id) => store.association(inRoom(id))),
  finish: () => [ids.asking, ids.sending].map((id) => store.finish(id, "refused", LATER)),
  withdraw: () => [{ ...room, messageId: "piece" }, room].map((which) => store.withdraw(which, "new", LATER)),
  prune: () => store.prune(LATER, 99),

  report: () => store.report({ limit: 99 }),
  recent: () => [1, 99].map((limit) => store.recent({ limit })),
  placeOf: () => store.placeOf(placeOf("thread")),

  knownPlace: () => store.knownPlace(room),
  receiptOfKey: () => store.receiptOfKey("key"),
  saveKey: () => store.saveKey("new", ids.triggered),
  countPendingIn: () => store.countPendingIn("track"),
  schedules: () => store.schedules,
  schedule: () => store.schedule(ids.schedule),
  countSchedules: () => store.countSchedules,
  dueSchedules: () => store.dueSchedules("fake", LATER, LATER),
  nextDueAfter: () => [NOW - 1, NOW].map((time) => store.nextDueAfter("fake", time)),
  endedRuns: () => store.endedRuns("fake"),
  addSchedule: () => store.addSchedule(schedule()),
  saveSchedule: () => store.saveSchedule({ ...run, id: ids.schedule, receiptId: null }),
  removeSchedule: () => store.removeSchedule(ids.schedule),
  hooks: () => store.hooks,
  countHooks: () => store.countHooks,
  hook: () => store.hook("ci"),
  addHook: () => ["ci", "new"].map((name) => store.addHook(name, order(), LATER)),
  markHookRun: () => store.markHookRun(ids.hook, LATER),
  removeHook: () => store.removeHook("ci"),

  reroute: () => store.reroute(ids.asking),
  address: () => Effect.map(store.address(ids.unaddressed, "room"), (found) => found?.conversation),
  countCrash: () => store.countCrash(ids.asking, 1),
  markSubmitted: () => store.markSubmitted(ids.asking),
  markDelayExplained: () => store.markDelayExplained(ids.asking),
  saveFile: () => [0, 1].map((position) => store.saveFile(ids.asking, position, Buffer.from("new"))),
  allowFiles: () => store.allowFiles(ids.triggered),
  markRetracted: () => store.markRetracted(ids.answered),
  hasAnswered: () => store.hasAnswered(ids.asking),
  followsTurn: () => store.followsTurn(ids.asking, ids.answered),
  latestFailedTurn: () => store.latestFailedTurn(room, 0),
  repeatTurn: () => store.repeatTurn(ids.failedTurn, LATER),
});
