import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { StoreError } from "../src/store-error.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { makeWorld, MINUTE, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const busyWorld = Effect.fnUntraced(function* (options) {
  const world = yield* makeWorld({ platform: new FakePlatform("fake", 2000), ...options });
  world.bots.reply = ({ text }) => Effect.delay(Effect.succeed(`re: ${text}`), MINUTE);
  return world;
});
const asked = (world) => world.bots.submissions.map((input) => input.text);

describe("/stop", () => {
  it.effect("counts only from the owner, jumps the queue, and ends the turns of that chat alone", () =>
    Effect.gen(function* () {
      const world = yield* busyWorld();
      for (const text of ["running", "waiting"]) yield* world.say(text, room);
      yield* world.say("elsewhere");
      yield* world.say("/stop", { ...room, senderId: "stranger" });
      expect(world.bots.cancelled).toEqual([]);
      const stop = yield* world.say(" /Stop ", room);
      expect(world.platform.sent).toMatchObject([{ replyTo: stop.id, text: "Stopped 2 turns." }]);
      expect(world.bots.cancelled).toContain(world.bots.submissions[0].requestId);
      yield* world.say("afterwards", room);
      yield* world.restart;
      yield* world.replay(stop);
      yield* world.pass(5 * MINUTE);
      expect(world.platform.texts("room")).toEqual(["Stopped 2 turns.", "re: afterwards"]);
      expect(asked(world)).toEqual(["running", "elsewhere", "afterwards"]);
    }),
  );

  it.effect("that comes late spares what was asked after it", () =>
    Effect.gen(function* () {
      const world = yield* busyWorld();
      const stop = yield* world.platform.write("/stop");
      yield* world.pass(SECOND);
      yield* world.say("later");
      yield* world.replay(stop);
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(["Nothing is running here.", "re: later"]);
    }),
  );

  it.effect("works on a full disk", () =>
    Effect.gen(function* () {
      const world = yield* busyWorld();
      yield* world.say("running");
      world.storageFault = new StoreError({ reason: "full", message: "full" });
      yield* Effect.flip(world.say("/stop"));
      yield* world.settle;
      expect(world.bots.cancelled).toHaveLength(1);
    }),
  );

  it.effect("picked from a menu is answered there, once, and only for the owner", () =>
    Effect.gen(function* () {
      const world = yield* busyWorld();
      yield* world.say("running");
      expect(world.platform.host.commands.map(({ name }) => name)).toEqual([
        "stop",
        "now",
        "new",
        "bots",
        "use",
        "schedules",
        "status",
        "retry",
        "again",
        "help",
      ]);
      expect(yield* world.press("/stop", { senderId: "stranger" })).toBeUndefined();
      expect(yield* world.press("/stop", { id: "x" })).toBe("Stopped 1 turn.");
      yield* world.say("next");
      expect(yield* world.press("/stop", { id: "x" })).toBeUndefined();
      expect(yield* world.press("/gone")).toMatch(/no longer/);
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(["re: next"]);
    }),
  );
});

it.effect("deleting a question cancels its turn, and no other", () =>
  Effect.gen(function* () {
    const world = yield* busyWorld();
    const { id } = yield* world.say("mistake");
    yield* world.say("meant");
    yield* world.platform.host.onDeleted({ channelId: "room", messageId: id });
    expect(world.bots.cancelled).toEqual([]);
    yield* world.platform.host.onDeleted({ channelId: "dm", messageId: id });
    yield* world.pass(5 * MINUTE);
    expect(world.bots.cancelled).toEqual([world.bots.submissions[0].requestId]);
    expect(world.platform.texts()).toEqual(["re: meant"]);
  }),
);

it.effect("/new changes the conversation of later questions in that chat, for good and once", () =>
  Effect.gen(function* () {
    const world = yield* busyWorld();
    for (const text of ["one", "two"]) yield* world.say(text);
    const first = yield* world.say("/new");
    yield* world.say("three");
    const second = yield* world.say("/new");
    yield* world.restart;
    yield* world.replay(first);
    yield* world.say("four");
    yield* world.pass(5 * MINUTE);
    yield* world.say("other", room);
    expect(world.bots.submissions.map((input) => input.conversation)).toEqual([
      undefined,
      undefined,
      first.id,
      second.id,
      undefined,
    ]);
  }),
);

it.effect("/status, /bots and /help answer past a stuck answer, and /retry delivers a failed one", () =>
  Effect.gen(function* () {
    const world = yield* busyWorld({ bots: ["ada", "bob"], config: { aliases: { b: "bob" } } });
    world.platform.onSend = (message, accept) =>
      message.text.includes("re:")
        ? Effect.fail(transportError({ status: 403, permanent: message.channelId === "room" }))
        : accept;
    // It fails a moment earlier, so that its alert is not queued behind the answer that is stuck.
    yield* Effect.andThen(world.say("refused", room), world.pass(1));
    for (const text of ["stuck", "running", "waiting"]) yield* world.say(text);
    yield* world.pass(MINUTE);
    for (const text of ["/status", "/bots", "/help"]) yield* world.say(text);
    yield* world.say("/status", { channelId: "hall" });
    expect(world.platform.texts()).toEqual([
      expect.stringMatching(/^I gave up/),
      expect.stringMatching(
        /^`@ada` is working here, with 1 more waiting.\nIn all: 3 pending, 1 failed.\n- .*403.*retry/,
      ),
      "You can write to `@ada`, `@bob`.\nThe default here is `@ada`.\n`@b` is `@bob`.",
      expect.stringContaining("`/stop`"),
      "Nothing is running here.\nIn all: 3 pending, 1 failed.",
    ]);
    world.platform.onSend = undefined;
    yield* world.say("/retry");
    expect(world.platform.texts("room")).toEqual(["**ada**\nre: refused"]);
    expect(asked(world)).toEqual(["refused", "stuck", "running"]);
  }),
);

it.effect.each([
  ["/compact"],
  ["/new feature idea"],
  ["/etc/hosts"],
  ["/constructor"],
  ["allow this"],
  ["> /stop", ""],
])("%j goes to the bot", ([text, routingText]) =>
  Effect.gen(function* () {
    const world = yield* busyWorld();
    yield* world.say(text, { routingText });
    expect(asked(world)).toEqual([text]);
  }),
);
