import { describe, expect, it } from "@effect/vitest";
import { Effect, Latch } from "effect";
import { BotsError } from "../src/bots.ts";
import * as Outbox from "../src/triggers/outbox.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, longAnswer, makeWorld, MINUTE, partsOf, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const forbidden = () => Effect.fail(transportError({ status: 403, permanent: true }));
const unreachable = () => Effect.fail(transportError());

/** The agent is busy with "first" until `finish`, and "drop it" waits behind that. */
const withQueue = Effect.fnUntraced(function* ({ place = {}, ...options } = {}) {
  const world = yield* makeWorld({
    history: true,
    platform: new FakePlatform("fake", 2000),
    traits: { ada: { hasSideEffects: true } },
    ...options,
  });
  const [ran, busy] = [[], Latch.makeUnsafe()];
  world.bots.reply = ({ text }) =>
    Effect.suspend(() => (ran.push(text), Effect.as(text === "first" ? busy.await : Effect.void, "done")));
  yield* world.say("first", place);
  const queued = yield* world.say("drop it", place);
  yield* world.pass(5 * SECOND);
  const requests = () => world.platform.sent.filter(({ buttons }) => buttons);
  return {
    world,
    ran,
    queued,
    requests,
    finish: Effect.andThen(busy.open, world.pass(SECOND)),
    answer: (index) => world.press(requests()[0].buttons[index].value),
  };
});

describe("a /stop that was written in a gap", () => {
  it.effect.each(["onConnect", "onRead"])("is seen first, however long %s fails", (hook) =>
    Effect.gen(function* () {
      const { world, ran } = yield* withQueue();
      yield* world.stop;
      yield* world.platform.write("/stop");
      world.platform[hook] = unreachable;
      yield* world.start;
      yield* world.pass(8 * SECOND);
      world.platform[hook] = undefined;
      yield* world.pass(HOUR);
      expect(ran).toEqual(["first"]);
      expect(world.platform.texts()).toEqual(["Stopped 2 turns."]);
    }),
  );

  it.effect("is seen when the link has died without a sign", () =>
    Effect.gen(function* () {
      const { world, ran, finish } = yield* withQueue();
      yield* world.platform.write("/stop");
      yield* finish;
      expect(ran).toEqual(["first"]);
    }),
  );

  it.effect("is seen in a thread that the platform no longer lists", () =>
    Effect.gen(function* () {
      const thread = { channelId: "thread", parentChannelId: "hall" };
      const { world, ran } = yield* withQueue({ place: thread });
      yield* world.stop;
      yield* world.platform.write("/stop", { ...thread, parentChannelId: "hall" });
      yield* world.platform.write("archived", { ...thread, parentChannelId: "archive", senderId: "other" });
      yield* world.start;
      yield* world.pass(MINUTE);
      expect(ran).toEqual(["first"]);
    }),
  );
});

it.effect("an agent gets no prompt while its platform is disconnected", () =>
  Effect.gen(function* () {
    const { world, ran, finish } = yield* withQueue();
    yield* world.platform.host.onStatus("disconnected");
    yield* Effect.andThen(finish, world.pass(MINUTE));
    expect(ran).toEqual(["first"]);
    yield* Effect.andThen(world.platform.host.onStatus("connected"), world.settle);
    expect(ran).toEqual(["first", "drop it"]);
  }),
);

it.effect("history that is forbidden holds no message back", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({
      history: true,
      traits: { ada: { hasSideEffects: true } },
      start: false,
    });
    world.platform.onRead = forbidden;
    yield* world.start;
    yield* world.say("hi");
    expect(world.platform.texts()).toEqual(["ada heard: hi"]);
  }),
);

describe("the owner confirms", () => {
  it.effect.each([
    ["has no history", { history: false }, undefined],
    ["forbids history", {}, forbidden],
    ["is not to be read", { config: { catchUpHours: 0 } }, undefined],
  ])("what was accepted before a gap, where the platform %s, and newer messages run", ([, options, onRead]) =>
    Effect.gen(function* () {
      const { world, ran, requests, answer } = yield* withQueue(options);
      world.platform.onRead = onRead;
      yield* world.restart;
      yield* world.say("newer");
      yield* world.pass(MINUTE);
      expect(ran).toEqual(["first"]);
      expect(requests()).toMatchObject([{ text: expect.stringMatching(/whether you stopped it.*drop it/s) }]);
      yield* answer(0);
      expect(ran).toEqual(["first", "drop it", "newer"]);
    }),
  );

  it.effect("what was accepted before a drop, where nothing can be read back", () =>
    Effect.gen(function* () {
      const { world, ran, finish, answer } = yield* withQueue({ history: false });
      for (const status of ["disconnected", "connected"]) yield* world.platform.host.onStatus(status);
      yield* finish;
      yield* answer(1);
      expect(ran).toEqual(["first"]);
      expect(world.platform.texts().at(-1)).toMatch(/did not run/);
    }),
  );

  it.effect("a message that was deleted in a gap", () =>
    Effect.gen(function* () {
      const { world, ran, queued, requests } = yield* withQueue();
      world.platform.written.splice(world.platform.written.indexOf(queued), 1);
      yield* world.restart;
      expect([ran, requests().map(({ text }) => text)]).toEqual([
        ["first"],
        [expect.stringMatching(/deleted/)],
      ]);
    }),
  );

  it.effect.each([true, false])("what waited through a long sleep (timers stop: %s)", (stopsTimers) =>
    Effect.gen(function* () {
      const { world, ran, finish, requests } = yield* withQueue();
      yield* world.sleep(8 * HOUR, { stopsTimers });
      yield* finish;
      expect([ran, requests().length]).toEqual([["first"], 1]);
    }),
  );

  it.effect("a turn that its bot kept waiting for the folder through a stop of 20 hours", () =>
    Effect.gen(function* () {
      const { world, ran, finish, answer } = yield* withQueue();
      world.bots.beforeBeginning = () => Effect.never;
      yield* finish;
      expect(world.bots.submissions).toHaveLength(2);
      yield* Effect.andThen(world.stop, world.pass(20 * HOUR));
      world.bots.beforeBeginning = () => Effect.void;
      yield* world.start;
      expect(ran).toEqual(["first"]);
      yield* answer(0);
      expect(ran).toEqual(["first", "drop it"]);
    }),
  );

  it.effect("nothing after a short stop whose gap has been read", () =>
    Effect.gen(function* () {
      const { world, ran, requests } = yield* withQueue();
      yield* world.restart;
      expect([ran, requests()]).toEqual([["first", "drop it"], []]);
    }),
  );
});

it.effect("a tool does not run when /stop comes right behind its Allow", () =>
  Effect.gen(function* () {
    const { world, ran, requests, finish } = yield* withQueue();
    world.bots.reply = (_, owner) =>
      Effect.map(owner.approve({ title: "rm" }), () => String(ran.push("tool")));
    yield* finish;
    for (const text of [requests()[0].buttons[0].value, "/stop"]) yield* world.platform.write(text);
    yield* Effect.andThen(world.platform.host.onGap, world.pass(MINUTE));
    expect(ran).toEqual(["first"]);
  }),
);

describe("delivery ends", () => {
  const slowWorld = Effect.tap(makeWorld(), (world) =>
    Effect.sync(() => {
      world.bots.reply = () => longAnswer(500);
      world.platform.onSend = (_, accept) => Effect.delay(accept, SECOND);
    }),
  );

  it.effect("at /stop, also after a restart", () =>
    Effect.gen(function* () {
      const world = yield* slowWorld;
      yield* Effect.andThen(world.say("go"), world.pass(3 * SECOND));
      yield* Effect.andThen(world.say("/stop"), world.pass(MINUTE));
      yield* Effect.andThen(world.restart, world.pass(HOUR));
      expect(world.platform.texts()).toEqual([...partsOf(3), "Stopped 1 turn."]);
      expect(yield* world.dump).not.toContain("part 4");
    }),
  );

  it.effect("of a send that has begun, and not of one that waits behind it", () =>
    Effect.gen(function* () {
      const world = yield* slowWorld;
      for (const text of [partsOf(50).join("\n"), "disk full"])
        yield* world.command(Outbox.send({ adapter: world.platform.adapter, text, ...room }));
      yield* world.pass(2 * SECOND);
      yield* Effect.andThen(world.say("/stop", room), world.pass(HOUR));
      expect(world.platform.texts().toSorted()).toEqual(["Stopped 1 turn.", "disk full", ...partsOf(2)]);
    }),
  );
});

it.effect("a /stop from long ago does not cut a send that was queued after it", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    yield* Effect.all([world.stop, world.platform.write("/stop"), world.pass(2 * HOUR)]);
    yield* world.command(Outbox.send({ adapter: world.platform.adapter, text: partsOf(20).join("\n") }));
    world.platform.onSend = (_, accept) => Effect.delay(accept, 300);
    world.platform.onRead = () => Effect.sleep(1500);
    yield* Effect.andThen(world.start, world.pass(HOUR));
    expect(world.platform.texts().filter((text) => text.startsWith("part"))).toEqual(partsOf(20));
  }),
);

it.effect("a message that was deleted while the link was dead is confirmed, once", () =>
  Effect.gen(function* () {
    const { world, ran, queued, finish, answer } = yield* withQueue();
    world.platform.written.splice(world.platform.written.indexOf(queued), 1);
    world.bots.beforeBeginning = () => Effect.sleep(MINUTE);
    yield* finish;
    expect(ran).toEqual(["first"]);
    yield* Effect.andThen(answer(0), world.pass(2 * MINUTE));
    expect(ran).toEqual(["first", "drop it"]);
  }),
);

it.effect("a chat that cannot be read for hours is explained once, and its message has become late", () =>
  Effect.gen(function* () {
    const { world, ran, finish, requests } = yield* withQueue();
    world.platform.onRead = unreachable;
    yield* Effect.andThen(finish, world.pass(2 * HOUR));
    expect(world.platform.texts()).toEqual(["done", expect.stringMatching(/cannot yet read/)]);
    world.platform.onRead = undefined;
    yield* world.pass(20 * MINUTE);
    expect([ran, requests().length]).toEqual([["first"], 1]);
  }),
);

it.effect("an Allow that was typed before a long sleep has to be given again", () =>
  Effect.gen(function* () {
    const { world, ran, requests, answer } = yield* withQueue();
    yield* Effect.all([world.stop, world.pass(HOUR), world.start]);
    yield* world.platform.write(requests()[0].buttons[0].value);
    yield* Effect.andThen(world.sleep(8 * HOUR, { stopsTimers: true }), world.pass(MINUTE));
    expect(ran).toEqual(["first"]);
    yield* answer(0);
    expect(ran).toEqual(["first", "drop it"]);
  }),
);

it.effect("a queue of turns reads each part of its chat about once", () =>
  Effect.gen(function* () {
    const { world, finish } = yield* withQueue();
    world.bots.reply = () => Effect.delay(Effect.succeed("done"), 3 * SECOND);
    for (let count = 0; count < 80; count++) yield* Effect.andThen(world.say("next"), world.pass(1));
    yield* Effect.andThen(finish, world.pass(HOUR));
    expect(world.platform.texts()).toHaveLength(82);
    expect(world.platform.reads.length).toBeLessThan(82 * 4);
  }),
);

describe("/again for an agent does not run", () => {
  const writeInGap = (world) => Effect.all([world.stop, world.platform.write("/again")]);
  it.effect.each([
    [
      "unconfirmed, 20 hours after it was written",
      (world) => [writeInGap(world), world.pass(20 * HOUR), world.start],
    ],
    [
      "when a /stop overtakes it",
      (world) => {
        world.platform.onRead = () => Effect.sleep(2 * SECOND);
        return [writeInGap(world), world.pass(MINUTE), world.start, world.say("/stop")];
      },
    ],
    [
      "when it is deleted",
      (world) => {
        world.bots.beforeBeginning = () => Effect.sleep(MINUTE);
        const remove = ({ id }) => world.platform.host.onDeleted({ channelId: "dm", messageId: id });
        return [Effect.flatMap(world.say("/again"), remove)];
      },
    ],
  ])("%s", ([, steps]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true, traits: { ada: { hasSideEffects: true } } });
      world.bots.reply = () => new BotsError({ reason: "failed", message: "limit" });
      yield* Effect.andThen(world.say("deploy"), world.pass(MINUTE));
      yield* Effect.andThen(Effect.all(steps(world)), world.pass(5 * MINUTE));
      expect(world.bots.turns).toBe(1);
    }),
  );
});
