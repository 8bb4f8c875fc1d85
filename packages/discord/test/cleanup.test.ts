/** However a connection on the real discord.js ends, nothing of it remains. */
import { createHook } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { setImmediate } from "node:timers/promises";
import { discordPlugin } from "@crumble/discord/plugin";
import { expect, it } from "@effect/vitest";
import { Effect, Fiber, Queue, Redacted } from "effect";
import { simulate, TOKEN } from "./host.ts";
import { watchClock } from "./timers.ts";

/** The SDK's timers that are still set, including those that would not keep the process alive. */
const watchTimers = Effect.gen(function* () {
  const timers = [];
  const hook = createHook({
    init: (_id, type, _trigger, timer) => {
      if (type === "Timeout" && /discord\.?js/.test(new Error().stack)) timers.push(timer);
    },
  });
  yield* Effect.acquireRelease(
    Effect.sync(() => hook.enable()),
    () => Effect.sync(() => hook.disable()),
  );
  return () => timers.filter((timer) => !Reflect.get(timer, "_destroyed")).length;
});

const processListeners = () => process.eventNames().map((name) => [name, process.listenerCount(name)]);

it.live(
  "leaves no socket, timer or listener after 200 connections, each with a new token",
  () =>
    Effect.gen(function* () {
      const { discord, host, connect, until } = yield* simulate();
      yield* Effect.scoped(connect);
      const timers = yield* watchTimers;
      const listeners = processListeners();
      for (let n = 0; n < 200; n++) {
        discord.token = `${TOKEN}${n}`;
        const connection = yield* discordPlugin.chatAdapters[0].connect({
          ...host,
          token: Redacted.make(discord.token),
        });
        yield* connection.send({ channelId: discord.ids.dm, text: "hi", nonce: `n${n}` });
        expect(discord.live()).toBe(1);
        expect(timers()).toBeGreaterThan(0);
        yield* connection.close;
      }
      yield* until(() => discord.sockets() === 0);
      expect(timers()).toBe(0);
      expect(processListeners()).toEqual(listeners);
    }),
  60_000,
);

/** With no socket and no timer left, the SDK's or the adapter's, nothing can connect again. */
const expectNothingLeft = Effect.fnUntraced(function* ({ discord, until }, sdkTimers, clock) {
  const counts = { ...discord.counts };
  yield* until(() => discord.sockets() === 0);
  const ownTimers = clock.timers.filter(({ isSet }) => isSet);
  expect([sdkTimers(), ownTimers, discord.counts]).toEqual([0, [], counts]);
});

/** An event that the client passes on shows that it has read the answer to its upgrade. */
const upgraded = Effect.fnUntraced(function* ({ discord, until, deletions }) {
  yield* until(() => discord.counts.upgrades);
  discord.sendFrame('{"op":0,"t":"MESSAGE_DELETE","d":{"channel_id":"1","id":"1"}}');
  yield* Queue.take(deletions);
});

it.effect.each([
  ["the first request", { fault: () => "hang" }, ({ discord, until }) => until(() => discord.calls.length)],
  [
    "the upgrade",
    { socketFault: "no-upgrade" },
    ({ discord, until }) => until(() => discord.counts.upgrades),
  ],
  ["the pause after a reset", { socketFault: "reset" }, (_, clock) => clock.timerSet(500)],
  ["the wait for hello", { socketFault: "no-hello" }, upgraded],
  [
    "the wait for READY",
    { socketFault: "no-ready" },
    ({ discord, until }) => until(() => discord.counts.identifies),
  ],
])("stays closed when interrupted during %s", ([, options, reached]) =>
  Effect.gen(function* () {
    const world = yield* simulate(options);
    const [timers, clock] = [yield* watchTimers, yield* watchClock];
    const connecting = yield* Effect.forkChild(clock.watched(world.connect));
    yield* reached(world, clock);
    yield* Fiber.interrupt(connecting);
    Object.assign(world.discord, { fault: undefined, socketFault: undefined });
    yield* expectNothingLeft(world, timers, clock);
  }),
);

it.effect.each([
  ["Message Content Intent is off", { contentIntent: false }, /Message Content Intent.*Bot page/],
  ["the token is wrong", { token: "another" }, /rejected the bot token/],
  ["the upgrade is refused", { socketFault: "refuse" }, /503/],
])("fails to connect, and does not try again, when %s", ([, options, cure]) =>
  Effect.gen(function* () {
    const world = yield* simulate(options);
    const [timers, clock] = [yield* watchTimers, yield* watchClock];
    expect((yield* Effect.flip(clock.watched(world.connect))).message).toMatch(cure);
    yield* expectNothingLeft(world, timers, clock);
    expect(yield* Queue.clear(world.statuses)).toEqual(["connecting"]);
    expect(yield* Queue.clear(world.invalidations)).toEqual([]);
  }),
);

it.live.each(["", "two\nlines", "pasted…"])("calls the malformed token %j rejected", (token) =>
  Effect.gen(function* () {
    const { host } = yield* simulate();
    const connect = discordPlugin.chatAdapters[0].connect({ ...host, token: Redacted.make(token) });
    expect((yield* Effect.flip(connect)).status).toBe(401);
  }),
);

it.live("survives a failed login and a close while a response is half read", () =>
  Effect.gen(function* () {
    const uncaught = [];
    const note = (error) => uncaught.push(error);
    yield* Effect.acquireRelease(
      Effect.sync(() => process.on("uncaughtException", note)),
      () => Effect.sync(() => process.off("uncaughtException", note)),
    );
    const { discord, connect, until } = yield* simulate();
    const connection = yield* connect;
    const heads = yield* Queue.unbounded();
    const onHead = () => Queue.offerUnsafe(heads, "read");
    yield* Effect.acquireRelease(
      Effect.sync(() => subscribe("undici:request:headers", onHead)),
      () => Effect.sync(() => unsubscribe("undici:request:headers", onHead)),
    );
    discord.fault = () => "odd-header";
    yield* Effect.forkChild(
      Effect.ignore(connection.send({ channelId: discord.ids.dm, text: "a", nonce: "n" })),
    );
    const connecting = yield* Effect.forkChild(Effect.ignore(connect));
    yield* Queue.takeN(heads, 2);
    // Leaves undici's callback, which has told of the second.
    yield* Effect.yieldNow;
    yield* Fiber.interrupt(connecting);
    yield* connection.close;
    yield* until(() => discord.sockets() === 0);
    // An error that a closed socket causes is thrown before the next turn of the event loop.
    yield* Effect.promise(() => setImmediate());
    expect(uncaught).toEqual([]);
  }),
);

it.live("fails to connect when the socket's address is not one", () =>
  Effect.gen(function* () {
    const session_start_limit = { total: 1000, remaining: 1000, reset_after: 0 };
    const { connect } = yield* simulate({
      fault: () => ({ status: 200, body: { url: "?", session_start_limit } }),
    });
    expect((yield* Effect.flip(connect)).message).toContain("socket address");
  }),
);
