import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { StoreError } from "../src/store-error.ts";
import { transportError } from "../src/testing/fake-platform.ts";
import { DAY, HOUR, makeWorld, MINUTE, SECOND } from "./support/world.ts";

const history = true;
const room = { channelId: "room" };
const asked = (world) => world.bots.submissions.map((input) => input.text);
const full = new StoreError({ reason: "full", message: "The disk is full." });
const unreadable = (fields) => (channelId) =>
  channelId === "room" ? Effect.fail(transportError(fields)) : Effect.void;

describe("what is taken up", () => {
  it.effect("messages written while stopped come once, in order, ahead of a live one", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      yield* world.say("m1");
      yield* world.stop;
      yield* world.pass(HOUR);
      const missed = Array.from({ length: 12 }, (_, n) => `m${n + 2}`);
      const messages = yield* Effect.forEach(missed, (text) => world.platform.write(text));
      world.platform.onRead = () => Effect.sleep(500);
      yield* world.start;
      yield* world.replay(messages.at(-1));
      yield* world.say("live");
      expect((yield* world.receipts).length).toBe(3);
      yield* world.pass(3 * SECOND);
      expect(world.platform.texts()).toEqual(["m1", ...missed, "live"].map((text) => `ada heard: ${text}`));
      expect(yield* world.store.gaps("fake")).toEqual([]);
    }),
  );

  it.effect(
    "a new session reads channels and threads never seen, and only the owner's words in allowed ones",
    () =>
      Effect.gen(function* () {
        const world = yield* makeWorld({ history });
        const { platform } = world;
        yield* platform.write("channel", room);
        yield* platform.write("thread", { channelId: "thread", parentChannelId: "hall" });
        yield* platform.write("stranger", { ...room, senderId: "stranger" });
        yield* platform.write("elsewhere", { channelId: "other", parentChannelId: "lobby" });
        yield* platform.host.onGap;
        yield* world.settle;
        expect(asked(world).toSorted()).toEqual(["channel", "thread"]);
      }),
  );

  it.effect.each([
    [{ enabled: false }, { enabled: true }],
    [{ ownerId: "" }, { ownerId: "owner" }],
    [{ ownerId: "another" }, { ownerId: "owner" }],
    [{ allowedChannelIds: [] }, { allowedChannelIds: ["room"] }],
    [{ channels: { room: { requireMention: true } } }, { channels: {} }],
  ])("nothing written under %j is taken up after %j", ([config, changes]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, config, start: false });
      yield* world.platform.write("before", room);
      yield* world.pass(1);
      yield* world.configure(changes);
      yield* world.platform.write("after", room);
      yield* world.pass(1);
      yield* world.configure({ aliases: { a: "ada" } });
      yield* world.start;
      expect(asked(world)).toEqual(["after"]);
    }),
  );

  it.effect.each([
    [undefined, DAY, ["newer"]],
    [2, 2 * HOUR, ["newer"]],
    [0, 0, []],
  ])("catchUpHours %s reaches back %i ms", ([catchUpHours, reach, expected]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, config: { catchUpHours }, start: false });
      yield* world.platform.write("older");
      yield* world.pass(1);
      yield* world.platform.write("newer");
      yield* world.pass(reach);
      yield* world.start;
      expect(asked(world)).toEqual(expected);
    }),
  );

  it.effect("a backlog that the platform kept is taken up within the same bounds", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ config: { enabled: false, catchUpHours: 1 } });
      const write = (text) => Effect.tap(world.platform.write(text, { isBacklog: true }), world.pass(1));
      const early = yield* write("before it was enabled");
      yield* world.configure({ enabled: true });
      const [stale, fresh] = [yield* write("over an hour old"), yield* write("an hour old")];
      yield* world.replay(early);
      yield* world.pass(HOUR - 1);
      yield* Effect.forEach([stale, fresh], world.replay);
      expect(asked(world)).toEqual(["an hour old"]);
      expect(yield* world.gateway.ignored).toHaveLength(1);
      yield* world.pass(MINUTE);
      expect(world.platform.texts().join(" ")).toMatch(/too old to answer.*“over an hour old”/s);
    }),
  );

  it.effect("channels with nothing new are not read", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      yield* world.say("old", { channelId: "hall" });
      yield* world.pass(MINUTE);
      yield* world.say("recent");
      yield* world.kill;
      yield* world.platform.write("new", room);
      world.platform.reads.length = 0;
      yield* world.start;
      expect(new Set(world.platform.reads)).toEqual(new Set(["dm", "room"]));
    }),
  );
});

describe("faults", () => {
  it.effect("a message that met a full disk is answered before the next one", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      world.storageFault = full;
      yield* Effect.flip(world.say("m1"));
      yield* world.pass(2 * MINUTE);
      world.storageFault = undefined;
      yield* world.say("m2");
      expect(asked(world)).toEqual(["m1", "m2"]);
    }),
  );

  it.effect("nor is it lost when later traffic and a crash come first", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      world.platform.onRead = () => Effect.never;
      world.storageFault = full;
      yield* Effect.flip(world.say("m1", room));
      world.storageFault = undefined;
      yield* world.pass(10 * MINUTE);
      yield* world.say("m2");
      yield* world.kill;
      world.platform.onRead = undefined;
      yield* world.start;
      expect(asked(world).toSorted()).toEqual(["m1", "m2"]);
    }),
  );

  it.effect("a crash at any write during catch-up loses nothing and keeps the order", () =>
    Effect.gen(function* () {
      for (let fatal = 1, crashed = true; crashed; fatal++) {
        const world = yield* makeWorld({ history, start: false });
        for (const text of ["m1", "m2"]) yield* world.platform.write(text, room);
        yield* world.pass(MINUTE);
        yield* world.platform.write("m3", room);
        let steps = 0;
        world.onStep = () => ++steps === fatal && world.die();
        yield* world.start;
        crashed = world.isDead();
        yield* world.restart;
        yield* world.restart;
        expect(world.platform.texts()).toEqual(["ada heard: m1", "ada heard: m2", "ada heard: m3"]);
      }
    }),
  );

  it.effect("a live message waits four seconds at most for a hung history, and the gap stays on record", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, start: false });
      yield* world.platform.write("missed", room);
      world.platform.onRead = (channelId) => (channelId === "room" ? Effect.never : Effect.void);
      yield* world.start;
      yield* world.say("live", room);
      yield* world.say("elsewhere");
      yield* world.pass(4 * SECOND - 1);
      expect(asked(world)).toEqual(["elsewhere"]);
      yield* world.pass(1);
      expect(asked(world)).toEqual(["elsewhere", "live"]);
      expect(yield* world.store.gaps("fake")).toMatchObject([room]);
      world.platform.onRead = undefined;
      yield* world.pass(MINUTE);
      expect(asked(world).at(-1)).toBe("missed");
    }),
  );

  it.effect("after a restart, a waiting message overtakes no older one, however slow connecting is", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, start: false });
      yield* world.platform.write("missed", room);
      world.platform.onRead = () => Effect.never;
      yield* world.start;
      yield* world.say("live", room);
      yield* world.stop;
      world.platform.onRead = undefined;
      world.platform.onConnect = () => Effect.sleep(10 * SECOND);
      yield* world.start;
      yield* world.pass(11 * SECOND);
      expect(asked(world)).toEqual(["missed", "live"]);
    }),
  );

  it.effect("a forbidden history holds nothing up, and is read at a later start once it is allowed", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, start: false });
      yield* world.platform.write("missed", room);
      world.platform.onRead = unreadable({ status: 403, permanent: true });
      yield* world.start;
      yield* world.pass(HOUR);
      yield* world.say("live", room);
      expect(asked(world)).toEqual(["live"]);
      expect(yield* world.store.gaps("fake")).toMatchObject([
        { ...room, reason: expect.stringContaining("403") },
      ]);
      world.platform.onRead = undefined;
      yield* world.restart;
      expect(asked(world)).toEqual(["live", "missed"]);
    }),
  );

  it.effect("a live message does not hurry a read that the platform has asked to wait", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, start: false });
      yield* world.platform.write("missed", room);
      world.platform.onRead = unreadable({
        status: 429,
        retryAfterMs: MINUTE,
        rateLimit: { scope: "channel" },
      });
      yield* world.start;
      world.platform.onRead = undefined;
      yield* world.say("live", room);
      yield* world.pass(MINUTE - 1);
      expect(world.platform.reads.filter((id) => id === "room")).toHaveLength(1);
      yield* world.pass(1);
      expect(asked(world)).toContain("missed");
    }),
  );

  it.effect("reading gives way to an answer that is being sent elsewhere", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      world.platform.onSend = (_, accept) => Effect.delay(accept, 300);
      yield* world.say("live");
      yield* world.platform.write("missed", room);
      world.platform.reads.length = 0;
      yield* world.platform.host.onGap;
      yield* world.pass(299);
      expect(world.platform.reads).toEqual([]);
      yield* world.pass(1);
      expect(asked(world)).toEqual(["live", "missed"]);
    }),
  );
});

const twoBots = { bots: ["ada", "bob"], history: true };
const turnsOf = (world) => world.bots.submissions.map(({ botId, text }) => `${botId}:${text}`);

/** Starts a gateway that has missed one message, and that is slow to read it. */
const missed = function* (text, options = {}) {
  const world = yield* makeWorld({ ...twoBots, ...options });
  yield* world.say("first");
  yield* world.stop;
  yield* world.pass(MINUTE);
  const message = yield* world.platform.write(text);
  yield* world.pass(MINUTE);
  world.platform.onRead = () => Effect.sleep(SECOND);
  yield* world.start;
  return [world, message];
};

it.effect("a live /stop also stops a question that is still in history", () =>
  Effect.gen(function* () {
    const [world] = yield* missed("deploy", { traits: { ada: { hasSideEffects: true } } });
    yield* world.say("/stop");
    yield* world.pass(10 * SECOND);
    expect(world.platform.texts().slice(1).join("|")).not.toContain("heard: deploy");
  }),
);

it.effect("a /new in history counts for a live question", () =>
  Effect.gen(function* () {
    const [world, message] = yield* missed("/new");
    yield* world.say("fresh");
    yield* world.pass(10 * SECOND);
    expect(world.bots.submissions.at(-1).conversation).toBe(message.id);
  }),
);

it.effect("a live reply finds the bot of a question in history", () =>
  Effect.gen(function* () {
    const [world, message] = yield* missed("@bob plan");
    yield* world.say("and test it", { replyTo: message.id });
    yield* world.pass(10 * SECOND);
    expect(turnsOf(world).slice(1)).toEqual(["bob:@bob plan", "bob:and test it"]);
  }),
);

it.effect("a question that is deleted while its gap is being read does not run", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ ...twoBots, start: false });
    const message = yield* world.platform.write("deploy");
    for (let i = 0; i < 5; i++) yield* world.platform.write(`x${i}`);
    world.platform.onRead = () => Effect.sleep(SECOND);
    yield* world.start;
    yield* world.pass(1500);
    world.platform.written.shift();
    yield* world.platform.host.onDeleted({ channelId: "dm", messageId: message.id });
    yield* world.pass(10 * SECOND);
    expect(turnsOf(world)).not.toContain("ada:deploy");
  }),
);

it.effect("catching up waits out a cooldown of the adapter", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    world.platform.onSend = () =>
      Effect.fail(transportError({ status: 429, retryAfterMs: HOUR, rateLimit: { scope: "adapter" } }));
    yield* world.say("hi");
    let calls = 0;
    world.platform.onRead = () => Effect.sync(() => void calls++);
    yield* world.restart;
    yield* world.pass(MINUTE);
    expect(calls).toBe(0);
  }),
);

it.effect("a limit on the adapter that catching up meets holds for answers too", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    world.platform.onRead = (c) =>
      c
        ? Effect.void
        : Effect.fail(transportError({ status: 429, retryAfterMs: HOUR, rateLimit: { scope: "adapter" } }));
    yield* world.platform.host.onGap;
    yield* world.settle;
    yield* world.say("hi");
    yield* world.pass(MINUTE);
    expect(world.platform.attempts).toEqual([]);
  }),
);

it.effect("a live question does not overtake those that have just been released", () =>
  Effect.gen(function* () {
    const slowly = (store) => ({ ...store, reconsider: (id) => Effect.delay(store.reconsider(id), 100) });
    const world = yield* makeWorld({ history, start: false, tamper: slowly });
    yield* world.platform.write("missed");
    yield* world.start;
    yield* world.say("live");
    yield* world.pass(SECOND);
    expect(asked(world)).toEqual(["missed", "live"]);
  }),
);
