import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect } from "effect";
import * as Outbox from "../src/triggers/outbox.ts";
import { transportError } from "../src/testing/fake-platform.ts";
import {
  DAY,
  forgetful,
  HOUR,
  longAnswer,
  makeWorld,
  MINUTE,
  onAttempt,
  partsOf,
  SECOND,
} from "./support/world.ts";

const history = true;
const room = { channelId: "room" };
const lost = (accept) => Effect.andThen(accept, Effect.fail(transportError()));
const refusing = (message, accept) =>
  message.text.startsWith("part 2") ? Effect.fail(transportError({ status: 403, permanent: true })) : accept;

describe("a send in doubt", () => {
  it.effect("that was stored before the connection reset is found, and replies to it route", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, platform: forgetful(), bots: ["ada", "bob"] });
      world.bots.reply = () => longAnswer(2);
      onAttempt(world, 1, lost);
      yield* world.say("@bob hi");
      yield* world.pass(MINUTE);
      expect(world.platform.attempts).toHaveLength(2);
      expect(world.platform.sent).toHaveLength(2);
      yield* world.say("more", { replyTo: world.platform.sent[0].id });
      expect(world.bots.submissions[1].botId).toBe("bob");
    }),
  );

  it.effect("that was stored just before a kill is found half an hour and several pages later", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      world.bots.reply = () => longAnswer(2);
      const chatter = Effect.forEach(Array(12), () =>
        world.platform.write("noise", { senderId: "stranger" }),
      );
      onAttempt(world, 2, (accept) => Effect.andThen(chatter, Effect.tap(accept, Effect.sync(world.die))));
      yield* world.say("hi");
      yield* world.kill;
      yield* world.pass(30 * MINUTE);
      yield* world.start;
      expect(world.platform.texts()).toEqual(partsOf(2));
      expect(yield* world.receipts).toMatchObject([{ state: "delivered" }]);
    }),
  );

  it.effect.each([
    ["arrived", lost],
    ["did not arrive", () => Effect.fail(transportError({ status: 502 }))],
  ])("that %s is not confused with others of the same text", ([, fault]) =>
    Effect.gen(function* () {
      for (let nth = 1; nth <= 6; nth++) {
        const world = yield* makeWorld({ history, platform: forgetful() });
        world.bots.reply = () => Effect.delay(Effect.succeed(Array(3).fill(partsOf(1)).join("\n\n")), 1);
        onAttempt(world, nth, fault);
        yield* world.say("one");
        yield* world.say("two");
        yield* world.pass(MINUTE);
        expect(world.platform.sent).toHaveLength(6);
      }
    }),
  );

  it.effect.each([
    ["has no history", false, undefined],
    ["may not read it", true, { permanent: true }],
    ["keeps failing to read it", true, { status: 500 }],
  ])("is sent again where the adapter %s", ([, hasHistory, readError]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: hasHistory, platform: forgetful() });
      world.platform.onRead = () => Effect.fail(transportError(readError));
      onAttempt(world, 1, lost);
      yield* world.say("hi");
      yield* world.pass(5 * MINUTE);
      expect(world.platform.texts()).toEqual(["ada heard: hi", "ada heard: hi"]);
    }),
  );

  it.effect("goes out once, under its nonce, after three minutes without a network and a restart", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      const { platform } = world;
      platform.onSend = platform.onRead = () => Effect.fail(transportError());
      yield* world.say("hi");
      yield* world.pass(MINUTE);
      yield* world.restart;
      yield* world.pass(2 * MINUTE);
      platform.onSend = platform.onRead = undefined;
      yield* world.pass(HOUR);
      expect(platform.sent).toMatchObject([
        { nonce: platform.attempts[0].nonce, at: platform.attempts[0].at + 315_000 },
      ]);
    }),
  );

  it.effect("is avoided by an orderly stop, which lets it end", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ platform: forgetful() });
      onAttempt(world, 1, (accept) => Effect.tap(accept, Effect.sleep(500)));
      yield* world.say("hi");
      yield* world.stop;
      yield* world.start;
      expect(world.platform.sent).toHaveLength(1);
    }),
  );
});

describe("a turn cut off", () => {
  it.effect("runs again, and is answered once", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history });
      world.bots.reply = () => Effect.delay(Effect.succeed("done"), MINUTE);
      yield* world.say("hi");
      yield* world.restart;
      yield* world.pass(HOUR);
      expect(world.platform.texts()).toEqual(["done"]);
    }),
  );

  it.effect("that ends the process every time fails after ten more tries, and takes no other with it", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, platform: forgetful(2000) });
      let fatalRuns = 0;
      const fatal = Effect.andThen(
        Effect.sync(() => (fatalRuns++, world.die())),
        Effect.never,
      );
      world.bots.reply = ({ text }) =>
        text === "poison" ? Effect.delay(fatal, SECOND) : Effect.delay(Effect.succeed(text), 10 * SECOND);
      yield* world.say("earlier", { channelId: "hall" });
      yield* world.say("poison", room);
      yield* world.say("behind", room);
      yield* world.say("beside", { channelId: "thread", parentChannelId: "hall" });
      for (yield* world.pass(MINUTE); world.isDead(); yield* world.pass(MINUTE)) yield* world.restart;
      expect(fatalRuns).toBe(11);
      const states = (yield* world.receipts).map((receipt) => receipt.state);
      expect(states).toEqual(["delivered", "failed", "delivered", "delivered", "delivered"]);
      expect(world.platform.texts("dm")).toEqual([expect.stringMatching(/server stopped.*Send it again/s)]);
    }),
  );
});

describe("giving up", () => {
  it.effect("tells the owner once by DM", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, platform: forgetful(2000) });
      world.platform.onSend = (message, accept) =>
        message.channelId === "room" ? Effect.fail(transportError({ status: 500 })) : accept;
      yield* world.say("hi", room);
      yield* world.pass(HOUR);
      yield* world.restart;
      yield* world.pass(DAY);
      expect(world.platform.texts()).toEqual([expect.stringMatching(/channel room.*500.*retry 1/s)]);
      expect(world.platform.sent[0]).toMatchObject({ channelId: "dm", replyTo: undefined });
    }),
  );

  it.effect.each([
    [{ allowDirectMessages: false }, 1],
    [{}, 2],
  ])("under %j, with every send refused, makes %i attempts in all", ([config, attempts]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, config });
      world.platform.onSend = () => Effect.fail(transportError({ status: 403, permanent: true }));
      yield* world.say("hi", room);
      yield* world.pass(DAY);
      expect(world.platform.attempts).toHaveLength(attempts);
      expect((yield* world.store.report({ limit: 0 })).failedCount).toBe(1);
    }),
  );

  it.effect(
    "on many at once sends one alert that names them all, to the last known DM if none can be looked up",
    () =>
      Effect.gen(function* () {
        const world = yield* makeWorld({ platform: forgetful(2000) });
        yield* world.say("hi");
        world.bots.reply = () => Effect.never;
        for (let n = 0; n < 30; n++) yield* world.say("stuck", room);
        yield* world.pass(DAY);
        expect((yield* world.store.report({ limit: 0 })).failedCount).toBe(30);
        expect(
          world.platform
            .texts("dm")
            .join("\n")
            .match(/“stuck”/g),
        ).toHaveLength(30);
        expect(world.platform.texts("dm").filter((text) => text.includes("gave up")).length).toBeLessThan(3);
      }),
  );

  it.effect("can be retried days later: the rest comes from the transcript, split as before", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, bots: ["ada", "bob"] });
      world.bots.reply = () => longAnswer(3);
      world.platform.onSend = refusing;
      yield* world.say("hi", room);
      expect(yield* world.dump).not.toContain("part 3");
      yield* world.pass(3 * DAY);
      world.platform.onSend = undefined;
      world.bots.bots = world.bots.bots.slice(0, 1);
      expect(yield* world.command(Outbox.retry())).toEqual([{ id: 1, adapterId: "fake" }]);
      expect(world.platform.texts("room").join("\n")).toBe(["**ada**", ...partsOf(3)].join("\n"));
      expect(world.bots.turns).toBe(1);
      expect((yield* Effect.flip(world.command(Outbox.retry(1)))).message).toMatch(/cannot be retried/);
    }),
  );
});

describe("send", () => {
  const send = (world, text, channelId) =>
    world.command(Outbox.send({ adapter: world.platform.adapter, text, channelId, markdown: true }));

  it.effect("waits for the next start, keeps its order, and can be retried", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history, start: false });
      yield* send(world, "first");
      yield* send(world, "first");
      yield* send(world, "second");
      yield* send(world, partsOf(2).join("\n\n"), "room");
      world.platform.onSend = refusing;
      yield* world.start;
      expect(world.platform.texts("dm").slice(0, 3)).toEqual(["first", "first", "second"]);
      world.platform.onSend = undefined;
      yield* world.command(Outbox.retry(4));
      expect(world.platform.texts("room")).toEqual(partsOf(2));
      expect(world.bots.submissions).toEqual([]);
      expect(yield* world.dump).not.toContain("part 2");
    }),
  );

  it.effect.each([
    [{}, "hi", "lobby", /channel is not allowed/],
    [{}, "hi", "", /ID is empty/],
    [{ allowDirectMessages: false }, "hi", undefined, /direct messages/],
    [{ enabled: false }, "hi", undefined, /disabled/],
    [{}, " \n", undefined, /empty/],
    [{}, "x".repeat(1_000_001), undefined, /million/],
  ])("refuses what may not or cannot go out (%#)", ([config, text, channelId, expected]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ config });
      expect((yield* Effect.flip(send(world, text, channelId))).message).toMatch(expected);
      expect(yield* world.receipts).toEqual([]);
    }),
  );
});

it.effect("a look for a send goes on from the page where a limit stopped it", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    world.platform.onSend = () => {
      world.platform.onSend = undefined;
      return Effect.fail(transportError({ status: 503 }));
    };
    yield* world.say("hi", room);
    for (let i = 0; i < 30; i++) yield* world.platform.write("chat", { ...room, senderId: "x" });
    let start = 0,
      used = 0;
    world.platform.onRead = () =>
      Effect.flatMap(Clock.currentTimeMillis, (now) => {
        if (now - start >= 5000) [start, used] = [now, 0];
        return ++used <= 5
          ? Effect.void
          : Effect.fail(
              transportError({
                status: 429,
                retryAfterMs: start + 5000 - now,
                rateLimit: { scope: "channel", foreseen: true },
              }),
            );
      });
    yield* world.pass(MINUTE);
    expect(world.platform.texts("room")).toEqual(["ada heard: hi"]);
  }),
);

it.effect("looks that time out are no reason to send again when the network returns", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    const start = yield* Clock.currentTimeMillis;
    const down = Effect.flatMap(Clock.currentTimeMillis, (now) =>
      now - start < 200 * SECOND ? Effect.never : Effect.void,
    );
    let first = true;
    world.platform.onSend = (_, accept) =>
      first ? ((first = false), Effect.andThen(accept, Effect.never)) : Effect.andThen(down, accept);
    world.platform.onRead = () => down;
    yield* world.say("hi", room);
    yield* world.pass(HOUR);
    expect(world.platform.texts("room")).toEqual(["ada heard: hi"]);
  }),
);

it.effect("orderly restarts make no turn wait for another", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ bots: ["ada", "bob"] });
    world.bots.reply = ({ botId }) => Effect.as(Effect.sleep(botId === "bob" ? HOUR : MINUTE), "done");
    yield* world.say("@bob slow", room);
    yield* world.say("quick");
    for (let i = 0; i < 3; i++) {
      yield* world.stop;
      yield* world.start;
    }
    yield* world.pass(30 * MINUTE);
    expect(world.platform.texts("dm")).toHaveLength(1);
  }),
);
