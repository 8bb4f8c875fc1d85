import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import * as Outbox from "../src/triggers/outbox.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { DAY, HOUR, longAnswer, makeWorld, MINUTE, partsOf, SECOND, START } from "./support/world.ts";

const room = { channelId: "room" };
const failing = (fields) => (message, accept) =>
  message.channelId === "room" ? Effect.fail(transportError(fields)) : accept;
const attemptsIn = (world, channelId = "room") =>
  world.platform.attempts.filter((attempt) => attempt.channelId === channelId);
const secondsOf = (attempts) => attempts.map((attempt) => (attempt.at - START) / SECOND);
const onPart = (number, fields) => (message, accept) =>
  message.text.startsWith(`part ${number}`) ? Effect.fail(transportError(fields)) : accept;

describe("backoff", () => {
  it.effect("doubles from 5 s to 15 min through restarts, keeps the nonce, and stops at ten failures", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true });
      world.platform.onSend = failing({ status: 500 });
      yield* world.say("hi", room);
      for (const [index, seconds] of [5, 10, 20, 40, 80, 160, 320, 640, 900].entries()) {
        yield* world.pass(seconds * SECOND - 1);
        if (index % 2) yield* world.restart;
        expect(attemptsIn(world)).toHaveLength(index + 1);
        yield* world.pass(1);
        expect(attemptsIn(world)).toHaveLength(index + 2);
      }
      yield* world.restart;
      yield* world.pass(DAY);
      expect(attemptsIn(world)).toHaveLength(10);
      expect(new Set(attemptsIn(world).map((attempt) => attempt.nonce)).size).toBe(1);
      const { failed } = yield* world.store.report({ limit: 5 });
      expect(failed.at(-1)).toMatchObject({
        failures: 10,
        reason: expect.stringMatching(/10 attempts.*500/),
      });
      expect(yield* world.dump).not.toContain("heard");
    }),
  );

  it.effect.each([
    [300, 5],
    [HOUR, 3600],
  ])("a platform wait of %i ms gives a retry after %i s", ([retryAfterMs, seconds]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.platform.onSend = failing({ status: 503, retryAfterMs });
      yield* world.say("hi", room);
      world.platform.onSend = undefined;
      yield* world.pass(2 * HOUR);
      expect(secondsOf(attemptsIn(world))).toEqual([0, seconds]);
    }),
  );

  it.effect("a send that hangs is given up after 30 s and tried again", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.platform.onSend = () => Effect.never;
      yield* world.say("hi", room);
      world.platform.onSend = undefined;
      yield* world.pass(MINUTE);
      expect(secondsOf(attemptsIn(world))).toEqual([0, 35]);
      expect(world.platform.sent).toHaveLength(1);
    }),
  );

  it.effect.each([
    [DAY - 1, "delivered"],
    [DAY, "failed"],
  ])("a receipt that waits %i ms for a connection ends %s", ([wait, state]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true });
      yield* world.pass(HOUR);
      yield* world.platform.host.onStatus("disconnected");
      yield* world.say("hi", room);
      yield* world.pass(wait);
      yield* world.platform.host.onStatus("connected");
      yield* world.settle;
      expect((yield* world.receipts)[0]).toMatchObject({ state, failures: 0 });
      expect(attemptsIn(world)).toHaveLength(state === "delivered" ? 1 : 0);
    }),
  );

  it.effect("a turn that is still running after 24 hours is cancelled", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => Effect.never;
      yield* world.say("hi", room);
      yield* world.pass(DAY - 1);
      expect(world.bots.cancelled).toEqual([]);
      yield* world.pass(1);
      expect(world.bots.cancelled).toHaveLength(1);
      expect((yield* world.receipts)[0]).toMatchObject({
        state: "failed",
        reason: expect.stringMatching(/24 hours/),
      });
    }),
  );
});

describe("progress", () => {
  it.effect("after a 503 on part 2 and a restart, each part arrives once under its own nonce", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => longAnswer(3);
      world.platform.onSend = onPart(2, { status: 503 });
      yield* world.say("hi");
      expect(yield* world.receipts).toMatchObject([{ state: "delivering", sentParts: 1, partCount: 3 }]);
      world.platform.onSend = undefined;
      yield* world.restart;
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(partsOf(3));
      const [first, second, again, third] = world.platform.attempts.map((attempt) => attempt.nonce);
      expect(again).toBe(second);
      expect(new Set([first, second, third]).size).toBe(3);
      expect(first.length).toBeLessThanOrEqual(25);
      expect(world.bots.turns).toBe(1);
    }),
  );

  it.effect("a permanent error on part 2 ends the receipt at once, and the next answer goes out", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true });
      world.bots.reply = ({ text }) => (text === "long" ? longAnswer(3) : Effect.succeed("short"));
      world.platform.onSend = onPart(2, { status: 400, permanent: true });
      yield* world.say("long", room);
      expect((yield* world.receipts)[0]).toMatchObject({ state: "failed", sentParts: 1 });
      yield* world.say("next", room);
      yield* world.pass(HOUR);
      expect(world.platform.texts("room")).toEqual([...partsOf(1), "short"]);
      expect(attemptsIn(world)).toHaveLength(3);
    }),
  );
});

describe("cooldowns", () => {
  it.effect.each([
    ["channel", 300, 0.3, 0],
    ["channel", 1_200_000, 1200, 0],
    ["adapter", 300, 0.3, 0.3],
    ["adapter", 1_200_000, 1200, 1200],
  ])("a limit on the %s of %i ms holds through a restart", ([scope, retryAfterMs, here, elsewhere]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = ({ text }) => (text === "long" ? longAnswer(5) : Effect.succeed("short"));
      world.platform.onSend = onPart(3, { status: 429, retryAfterMs, rateLimit: { scope } });
      yield* world.say("long", room);
      world.platform.onSend = undefined;
      yield* world.restart;
      yield* world.say("other", { channelId: "hall" });
      yield* world.pass(HOUR);
      expect(secondsOf(attemptsIn(world))).toEqual([0, 0, 0, here, here, here]);
      expect(secondsOf(attemptsIn(world, "hall"))).toEqual([elsewhere]);
      expect(world.platform.texts("room")).toEqual(partsOf(5));
    }),
  );

  it.effect("a limit that the adapter foresaw is waited out and is no failure", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.platform.onSend = failing({
        retryAfterMs: SECOND,
        rateLimit: { scope: "channel", foreseen: true },
      });
      yield* world.say("hi", room);
      yield* world.pass(20 * SECOND);
      world.platform.onSend = undefined;
      yield* world.pass(SECOND);
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", failures: 0 }]);
      expect(attemptsIn(world)).toHaveLength(22);
    }),
  );
});

it.effect("a limit on opening the DM holds up no other channel", () =>
  Effect.gen(function* () {
    const platform = new FakePlatform();
    const connect = platform.adapter.connect;
    let limited = false;
    platform.adapter.connect = (host) =>
      Effect.map(connect(host), (c) => ({
        ...c,
        directChannel: () =>
          limited
            ? Effect.fail(
                transportError({ status: 429, retryAfterMs: 1_200_000, rateLimit: { scope: "channel" } }),
              )
            : Effect.succeed("dm"),
      }));
    const world = yield* makeWorld({ platform, history: true });
    limited = true;
    yield* world.command(Outbox.send({ adapter: platform.adapter, text: "cron" }));
    yield* world.say("hi", room);
    yield* world.pass(10 * MINUTE);
    expect(platform.texts("room")).toEqual(["ada heard: hi"]);
  }),
);
