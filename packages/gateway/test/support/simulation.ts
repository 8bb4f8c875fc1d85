/** Runs one random history of messages, faults and crashes, and gives the promises that were broken. */
import { Clock, Effect } from "effect";
import { whyNotAllowed } from "../../src/authorization.ts";
import * as Outbox from "../../src/triggers/outbox.ts";
import { StoreError } from "../../src/store-error.ts";
import { nonceOf } from "../../src/store/receipt.ts";
import { FakePlatform } from "../../src/testing/fake-platform.ts";
import { audit, auditSend } from "./audit.ts";
import { fail, faultySend, SPLITTING } from "./simulated-platform.ts";
import { awaitModel } from "./simulated-model.ts";
import { makeTriggers } from "./simulated-triggers.ts";
import { HOUR, makeWorld, MINUTE, SECOND, seeded } from "./world.ts";

const PLACES = [{ channelId: "dm" }, { channelId: "room" }, { channelId: "thread", parentChannelId: "hall" }];
const BOTS = ["ada", "bob", "coder"];
const TOOL = "some tool";
const ACTIONS = 60;

export const simulate = Effect.fnUntraced(function* (seed, options) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  // Questions keep their order only while history can be read in time, so some histories spare it.
  const isCalm = seed % 3 === 0;
  const platform = Object.assign(new FakePlatform("fake", 160, 100), { nonceMemory: pick([0, 3 * MINUTE]) });
  if (seed % 5 < 2) platform.adapter.splitting = SPLITTING;
  const traits = { coder: { hasSideEffects: true } };
  const world = yield* makeWorld({
    history: true,
    rich: seed % 4 > 0,
    platform,
    bots: BOTS,
    traits,
    ...options,
  });
  const triggers = yield* makeTriggers(world, pick);
  const questions = [];
  const violations = [];
  const [retried, unrecorded] = [new Set(), new Set()];
  const stops = [];
  const trueClock = yield* Clock.Clock;
  let timeAway = 0;
  const state = {
    outage: false,
    deaf: false,
    offline: false,
    modelDown: false,
    hasStepped: false,
    token: world.secrets.get("fake:token"),
    stepsLeft: Infinity,
  };

  world.onStep = () => --state.stepsLeft === 0 && world.die();
  const step = Effect.suspend(() => (world.onStep(), world.isDead() ? Effect.never : Effect.void));
  const checkPermission = (what, channelId, owner) => {
    const place = {
      ...PLACES.find((found) => found.channelId === channelId),
      isDirectMessage: channelId === "dm",
    };
    if (!world.config().enabled || whyNotAllowed(world.config(), owner, place))
      violations.push(`without permission: ${what}`);
  };
  const tokenWorks = () => platform.connects.at(-1).token === state.token;

  /** A /stop from the last moments may still be on its way, so it is not held against the gateway. */
  const checkOwnersWill = ({ tag, message, isConfirmed, awayAtWriting }) => {
    if (platform.hosts.size === 0) violations.push(`${tag} ran on an agent without a connection`);
    if (isConfirmed) return;
    const isStopped = stops.some(
      ({ channelId, senderId, sentAt }) =>
        channelId === message.channelId &&
        senderId === message.senderId &&
        sentAt > message.sentAt &&
        sentAt < trueClock.currentTimeMillisUnsafe() - 2 * SECOND,
    );
    if (isStopped) violations.push(`${tag} ran on an agent after it was stopped`);
    if (!state.hasStepped && timeAway - awayAtWriting > 11 * MINUTE)
      violations.push(`${tag} ran on an agent late and unconfirmed`);
  };

  world.bots.beforeBeginning = () => Effect.suspend(() => Effect.sleep(pick([0, 0, 5 * SECOND, 5 * MINUTE])));
  world.bots.reply = Effect.fnUntraced(function* (input, owner) {
    if (triggers.isTriggered(input)) return yield* triggers.reply(input);
    const { text, requestId, botId } = input;
    const question = questions.find(({ tag }) => text.includes(tag));
    if (isCalm && (!question || (question.tail && !text.endsWith("tail"))))
      violations.push(`${text} is only a piece of a message`);
    if (!question) return "a late piece";
    if (question.storedEdit && !text.includes(question.storedEdit)) question.missedEdit = true;
    yield* step;
    if (botId === "coder" && ++question.runs > 1) violations.push(`${question.tag} ran twice on an agent`);
    if (botId === "coder") checkOwnersWill(question);
    else yield* awaitModel(state, owner);
    for (const part of question.parts) {
      world.bots.progress.set(requestId, { text: part });
      yield* Effect.sleep(pick([0, 0, 0, 300, 3 * SECOND, 10 * SECOND]));
    }
    if (botId === "coder" && random() < 0.4 && (yield* owner.approve({ title: TOOL, summary: TOOL }))) {
      if (!question.isAllowed) violations.push(`${question.tag} ran a tool without the owner's word`);
    }
    if (botId === "coder" && random() < 0.3) {
      const file = { name: `${questions.indexOf(question)}.bin`, bytes: Buffer.from(question.tag) };
      question.hasFile = (yield* Effect.isSuccess(owner.sendFile(file))) && !world.isDead();
    }
    return question.parts.join("\n\n");
  });
  world.transcriber = ({ bytes }) =>
    Effect.andThen(step, () => Effect.as(Effect.sleep(pick([0, 3 * SECOND])), String(bytes)));
  platform.onCall = ({ name, channelId }) =>
    Effect.andThen(step, () => {
      if (name !== "remove") checkPermission(name, channelId, world.config().ownerId);
      return state.outage || (!state.healed && random() < 0.2)
        ? pick([fail({ status: 500 }), Effect.never])
        : step;
    });
  platform.onConnect = () => (state.offline ? fail({}) : tokenWorks() ? Effect.void : fail({ status: 401 }));
  platform.onRead = () =>
    state.outage ? fail({ status: 500 }) : Effect.sleep(isCalm ? 0 : pick([0, 0, 6 * SECOND]));
  const questionIn = ({ text }) => questions.find(({ tag }) => text.includes(tag));
  const watchSend = (message) =>
    Effect.suspend(() => auditSend(world, message, questionIn(message), violations));
  platform.onSend = (message, accept) =>
    Effect.andThen(Effect.andThen(step, watchSend(message)), () => {
      const owner = questionIn(message)?.message.senderId ?? world.config().ownerId;
      checkPermission(message.text, message.channelId, owner);
      if (!tokenWorks()) return fail({ status: 401 });
      if (state.outage) return fail({ status: 500 });
      // A request is sent even if it cannot be put on record, and then a crash leaves it behind.
      if (message.buttons && world.storageFault) unrecorded.add(message.nonce);
      const accepted = Effect.tap(accept, step);
      if (state.healed || random() < 0.7) return accepted;
      return faultySend(accepted, pick, isCalm);
    });

  const hear = (message, onStored = () => {}) =>
    Effect.suspend(() =>
      world.isDead() || state.deaf || platform.hosts.size === 0
        ? Effect.void
        : Effect.forkChild(Effect.ignore(Effect.map(platform.deliver(message), onStored)), {
            startImmediately: true,
          }),
    );

  const write = Effect.gen(function* () {
    const tag = `<${questions.length}>`;
    const botId = pick(BOTS);
    const senderId = pick(["owner", "owner", "owner", world.config().ownerId, "stranger"]);
    const [text, place] = [`@${botId} ${tag}`, { ...pick(PLACES), senderId }];
    const form = pick([
      "typed",
      "typed",
      "typed",
      platform.isRich && "spoken",
      platform.adapter.splitting && "split",
    ]);
    platform.files.set(`file ${questions.length}`, Buffer.from(text));
    const files = [{ name: "voice.ogg", ref: `file ${questions.length}`, isVoiceNote: true }];
    const message = yield* form === "spoken"
      ? platform.write("", { ...place, files })
      : platform.write(text, {
          ...place,
          groupId: form === "split" ? `group ${questions.length}` : undefined,
        });
    const tail = form === "split" && (yield* platform.write("tail", { ...place, groupId: message.groupId }));
    // Equal parts within an answer are what a look through history can confuse.
    const parts = Array.from({ length: 1 + below(3) }, (_, n) =>
      `${tag} ${random() < 0.3 ? "" : n}`.padEnd(110, "x"),
    );
    const isAuthorized = world.config().enabled && !whyNotAllowed(world.config(), senderId, message);
    const question = {
      tag,
      botId,
      message,
      parts,
      isAuthorized,
      isOwed: isAuthorized,
      isStored: false,
      tail,
      runs: 0,
      sendsAfterEnd: 0,
      awayAtWriting: timeAway,
    };
    questions.push(question);
    yield* hear(message, () => (question.isStored = isAuthorized));
    if (tail) yield* Effect.andThen(pick([Effect.void, world.pass(60)]), hear(tail));
  });

  const isStoredPiece = ({ channelId, id }) =>
    world.store.isPiece({ adapterId: "fake", channelId, messageId: id });
  const configure = Effect.fnUntraced(function* (changes) {
    yield* world.pass(1);
    const config = { ...world.config(), ...changes };
    for (const question of questions) {
      const isClosed = !config.enabled || whyNotAllowed(config, question.message.senderId, question.message);
      if (whyNotAllowed(config, question.message.senderId, question.message)) question.isWithdrawn = true;
      if (isClosed && !question.isStored) question.isOwed = false;
      // What was missed before a chat was closed is never read, even if it is the rest of a stored message.
      if (isClosed && question.tail && !(yield* isStoredPiece(question.tail))) question.tail = undefined;
    }
    yield* world.configure(changes);
  });

  const newSession = Effect.suspend(() => {
    const wasDeaf = state.deaf;
    state.deaf = false;
    return wasDeaf ? Effect.forEach([...platform.hosts], (host) => host.onGap) : Effect.void;
  });
  const restart = Effect.suspend(() => ((state.deaf = false), world.restart));
  const set = (change) => Effect.sync(change);
  const full = new StoreError({ reason: "full", message: "The disk is full." });
  const replay = () => {
    const question = pick(questions.filter(({ isStored }) => isStored));
    return question ? hear(question.message) : Effect.void;
  };

  const anyone = () => pick([world.config().ownerId, world.config().ownerId, "stranger"]);
  const type = (text, fields) => Effect.flatMap(platform.write(text, fields), hear);
  const command = Effect.fnUntraced(function* (text, fields) {
    yield* world.pass(1);
    const message = yield* platform.write(text, fields);
    if (
      text === "/stop" &&
      world.config().enabled &&
      !whyNotAllowed(world.config(), message.senderId, message)
    )
      stops.push(message);
    for (const question of questions)
      question.isWithdrawn ||= text === "/stop" && question.message.channelId === message.channelId;
    yield* Effect.andThen(hear(message), world.pass(1));
  });
  const away = (millis, pass) => Effect.suspend(() => ((timeAway += millis), pass(millis)));
  /** The owner takes back what they asked of the agent, while the gateway cannot hear it. */
  const stopInGap = Effect.gen(function* () {
    const { message } = questions.findLast(({ botId }) => botId === "coder") ?? {};
    if (!message) return;
    yield* pick([world.stop, world.kill, set(() => (state.deaf = true))]);
    yield* command("/stop", {
      ...PLACES.find(({ channelId }) => channelId === message.channelId),
      senderId: message.senderId,
    });
  });
  const startOffline = Effect.gen(function* () {
    state.offline = true;
    yield* Effect.andThen(restart, world.pass(8 * SECOND));
    state.offline = false;
  });
  const sleep = Effect.suspend(() => {
    // The socket has died in the meantime, and nobody has noticed yet.
    state.deaf = true;
    return away(pick([15 * MINUTE, 2 * HOUR]), (millis) =>
      world.sleep(millis, { stopsTimers: random() < 0.5 }),
    );
  });
  const stayOff = Effect.suspend(() =>
    Effect.andThen(world.stop, away(pick([20 * MINUTE, 25 * HOUR]), world.pass)),
  );
  const decide = () => {
    const request = platform.sent.findLast(({ buttons }) => buttons);
    if (!request) return Effect.void;
    const [{ value }, senderId] = [pick(request.buttons), anyone()];
    // The nonce of its first part, which may have been deleted, tells which question a request is about.
    const firstPart = ({ message: { channelId, id } }) => {
      const requestId = world.store.requestIdOf({ adapterId: "fake", channelId, messageId: id });
      return platform.attempts.find(
        ({ nonce }) => nonce === nonceOf({ requestId }, `${value.split(" ")[1]} 0`),
      );
    };
    const question = questions.find(firstPart);
    if (value.startsWith("allow") && senderId === question?.message.senderId)
      question[firstPart(question).text.includes(TOOL) ? "isAllowed" : "isConfirmed"] = true;
    return type(value, { ...PLACES.find(({ channelId }) => channelId === request.channelId), senderId });
  };
  const erase = () => {
    const question = pick(questions.filter(({ isStored }) => isStored));
    if (!question || world.isDead() || platform.hosts.size === 0) return Effect.void;
    const { message } = Object.assign(question, { isDeleted: true });
    const deleted = platform.host.onDeleted({ channelId: message.channelId, messageId: message.id });
    return Effect.forkChild(Effect.ignore(deleted), { startImmediately: true });
  };

  const edit = Effect.gen(function* () {
    const question = pick(
      questions.filter(({ isStored, isEdited, message }) => isStored && !isEdited && message.text).slice(-3),
    );
    if (!question || world.isDead() || platform.hosts.size === 0) return;
    const { message } = Object.assign(question, { isEdited: true });
    const edited = {
      ...message,
      text: `${message.text} edited`,
      editedAt: trueClock.currentTimeMillisUnsafe(),
    };
    platform.written[platform.written.indexOf(message)] = edited;
    const isAllowed = world.config().enabled && !whyNotAllowed(world.config(), message.senderId, message);
    const storing = Effect.map(
      platform.host.onEdited(edited),
      () => (question.storedEdit = isAllowed && "edited"),
    );
    yield* Effect.forkChild(Effect.ignore(storing), { startImmediately: true });
  });

  // It is declined when all that has failed is in chats that are closed.
  const retry = world.command(Outbox.retry()).pipe(
    Effect.map((ids) => ids.forEach(({ id }) => retried.add(id))),
    Effect.catchTag("OutboxError", () => Effect.void),
  );

  const actions = [
    ...triggers.actions,
    [3, () => edit],
    [4, decide],
    [1, erase],
    [2, () => command(pick(["/stop", "/new", "/status"]), { ...pick(PLACES), senderId: anyone() })],
    [14, () => write],
    [2, () => stopInGap],
    [1, () => startOffline],
    [2, () => set(() => (state.modelDown = !state.modelDown))],
    [1, () => (isCalm ? Effect.void : pick([sleep, sleep, stayOff]))],
    [1, () => set(() => seed % 2 && ((state.hasStepped = true), world.stepClock(pick([-HOUR, HOUR]))))],
    [2, replay],
    [8, () => world.pass(pick([1, SECOND, 10 * SECOND, 4 * MINUTE]))],
    [3, () => set(() => (state.stepsLeft = 1 + below(12)))],
    [4, () => (world.isDead() ? restart : Effect.void)],
    [1, () => pick([world.kill, world.stop, restart])],
    [2, () => (state.deaf ? newSession : set(() => (state.deaf = true)))],
    [2, () => set(() => (state.outage = !isCalm && !state.outage))],
    [1, () => set(() => (world.storageFault = isCalm || world.storageFault ? undefined : full))],
    [1, () => configure({ ownerId: pick(["owner", "owner", "heir"]) })],
    [1, () => configure({ allowedChannelIds: pick([["room", "hall"], ["room"], ["hall"]]) })],
    [1, () => configure({ enabled: random() < 0.7, allowDirectMessages: random() < 0.8 })],
    [1, () => (isCalm ? Effect.void : set(() => (state.token = `token ${below(1000)}`)))],
    [2, () => world.setToken(state.token)],
    [1, () => retry],
  ].flatMap(([weight, action]) => Array(weight).fill(action));

  for (let count = 0; count < ACTIONS; count++) yield* Effect.andThen(pick(actions)(), world.settle);

  Object.assign(state, { healed: true, outage: false, modelDown: false, stepsLeft: Infinity });
  world.storageFault = undefined;
  yield* configure({ enabled: true });
  yield* world.setToken(state.token);
  yield* world.isDead() ? restart : newSession;
  yield* Effect.andThen(triggers.stopRepeating, world.pass(HOUR));
  // An alert that could not be delivered waits for a sign that it can be.
  yield* Effect.andThen(world.gateway.reconnect("fake"), world.pass(12 * HOUR));
  const receipts = yield* world.receipts;
  violations.push(...audit({ world, questions, receipts, retried, unrecorded, isCalm }));
  return [...violations, ...(yield* triggers.audit(receipts))];
}, Effect.scoped);
