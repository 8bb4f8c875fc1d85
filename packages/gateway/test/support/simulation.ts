/** Runs one random history of messages, faults and crashes, and gives the promises that were broken. */
import { Effect } from "effect";
import { refusal } from "../../src/authorization.ts";
import * as Outbox from "../../src/outbox.ts";
import { StoreError } from "../../src/store-error.ts";
import { FakePlatform, transportError } from "../../src/testing/fake-platform.ts";
import { audit } from "./audit.ts";
import { HOUR, makeWorld, MINUTE, SECOND, seeded } from "./world.ts";

const PLACES = [{ channelId: "dm" }, { channelId: "room" }, { channelId: "thread", parentChannelId: "hall" }];
const ACTIONS = 60;

export const simulate = Effect.fnUntraced(function* (seed, options) {
  const random = seeded(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  // Questions keep their order only while history can be read in time, so some histories spare it.
  const isCalm = seed % 3 === 0;
  const platform = Object.assign(new FakePlatform(), { nonceMemory: pick([0, 3 * MINUTE]) });
  const world = yield* makeWorld({ history: true, platform, bots: ["ada", "bob"], ...options });
  const questions = [];
  const violations = [];
  const retried = new Set();
  const state = { outage: false, deaf: false, token: world.secrets.get("fake:token"), stepsLeft: Infinity };

  world.onStep = () => --state.stepsLeft === 0 && world.die();
  const step = Effect.suspend(() => (world.onStep(), world.isDead() ? Effect.never : Effect.void));
  const fail = (fields) => Effect.fail(transportError(fields));
  const tokenWorks = () => platform.connects.at(-1).token === state.token;

  world.bots.reply = ({ text }) => {
    const { parts } = questions.find((question) => question.message.text === text);
    return step.pipe(
      Effect.andThen(Effect.sleep(pick([0, 0, 300, 20 * SECOND]))),
      Effect.as(parts.join("\n\n")),
    );
  };
  platform.onConnect = () => (tokenWorks() ? Effect.void : fail({ status: 401 }));
  platform.onRead = () =>
    state.outage ? fail({ status: 500 }) : Effect.sleep(isCalm ? 0 : pick([0, 0, 6 * SECOND]));
  platform.onSend = (message, accept) =>
    Effect.andThen(step, () => {
      const owner =
        questions.find(({ tag }) => message.text.includes(tag))?.message.senderId ?? world.config().ownerId;
      const place = { ...PLACES.find((found) => found.channelId === message.channelId) };
      if (
        !world.config().enabled ||
        refusal(world.config(), owner, { ...place, isDirectMessage: place.channelId === "dm" })
      ) {
        violations.push(`sent without permission: ${message.text}`);
      }
      if (!tokenWorks()) return fail({ status: 401 });
      if (state.outage) return fail({ status: 500 });
      const accepted = Effect.tap(accept, step);
      if (state.healed || random() < 0.7) return accepted;
      const limit = {
        status: 429,
        retryAfterMs: pick([300, 2 * MINUTE]),
        rateLimit: { scope: pick(["channel", "adapter"]) },
      };
      return pick([
        Effect.andThen(accepted, fail({})),
        Effect.andThen(accepted, fail({ status: 502 })),
        Effect.andThen(accepted, Effect.never),
        Effect.never,
        fail({ status: 503 }),
        fail(isCalm ? {} : limit),
        fail({ status: 400, permanent: true }),
      ]);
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
    const botId = pick(["ada", "bob"]);
    const senderId = pick(["owner", "owner", "owner", world.config().ownerId, "stranger"]);
    const message = yield* platform.write(`@${botId} ${tag}`, { ...pick(PLACES), senderId });
    // Equal parts within an answer are what a look through history can confuse.
    const parts = Array.from({ length: 1 + below(3) }, (_, n) =>
      `${tag} ${random() < 0.3 ? "" : n}`.padEnd(70, "x"),
    );
    const isAuthorized = world.config().enabled && !refusal(world.config(), senderId, message);
    const question = { tag, botId, message, parts, isAuthorized, isOwed: isAuthorized, isStored: false };
    questions.push(question);
    yield* hear(message, () => (question.isStored = isAuthorized));
  });

  const configure = Effect.fnUntraced(function* (changes) {
    yield* world.pass(1);
    const config = { ...world.config(), ...changes };
    for (const question of questions) {
      const isClosed = !config.enabled || refusal(config, question.message.senderId, question.message);
      if (isClosed && !question.isStored) question.isOwed = false;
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

  const actions = [
    [12, () => write],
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
    [1, () => Effect.map(world.command(Outbox.retry()), (ids) => ids.forEach((id) => retried.add(id)))],
  ].flatMap(([weight, action]) => Array(weight).fill(action));

  for (let count = 0; count < ACTIONS; count++) yield* Effect.andThen(pick(actions)(), world.settle);

  Object.assign(state, { healed: true, outage: false, stepsLeft: Infinity });
  world.storageFault = undefined;
  yield* configure({ enabled: true });
  yield* world.setToken(state.token);
  yield* world.isDead() ? restart : newSession;
  yield* world.pass(3 * HOUR);
  return [...violations, ...audit({ world, questions, receipts: yield* world.receipts, retried, isCalm })];
}, Effect.scoped);
