/** However a connection on the real discord.js ends, nothing of it remains. */
import { createHook } from "node:async_hooks";
import { discordPlugin } from "@crumble/discord/plugin";
import { expect, it } from "@effect/vitest";
import { Effect, Fiber, Queue, Redacted } from "effect";
import { simulate, TOKEN } from "./host.ts";

/** Longer than the SDK's pause before it reconnects. No signal says that something has not happened. */
const outlastReconnect = Effect.sleep(700);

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

it.live.each([
  ["the first request", { fault: () => "hang" }, ({ calls }) => calls.length],
  ["the upgrade", { socketFault: "no-upgrade" }, ({ counts }) => counts.upgrades],
  ["the pause after a reset", { socketFault: "reset" }, ({ counts }) => counts.upgrades],
  ["the wait for hello", { socketFault: "no-hello" }, ({ counts }) => counts.upgrades],
  ["the wait for READY", { socketFault: "no-ready" }, ({ counts }) => counts.identifies],
])("stays closed when interrupted during %s", ([, options, reached]) =>
  Effect.gen(function* () {
    const { discord, connect, until } = yield* simulate(options);
    const timers = yield* watchTimers;
    const connecting = yield* Effect.forkChild(connect);
    yield* until(() => reached(discord));
    // Lets the client read what the simulator has just written.
    yield* Effect.sleep(20);
    yield* Fiber.interrupt(connecting);
    Object.assign(discord, { fault: undefined, socketFault: undefined });
    const counts = { ...discord.counts };
    yield* outlastReconnect;
    expect([discord.sockets(), timers(), discord.counts]).toEqual([0, 0, counts]);
  }),
);

it.live.each([
  ["Message Content Intent is off", { contentIntent: false }, /Message Content Intent.*Bot page/],
  ["the token is wrong", { token: "another" }, /rejected the bot token/],
  ["the upgrade is refused", { socketFault: "refuse" }, /503/],
])("fails to connect, and does not try again, when %s", ([, options, cure]) =>
  Effect.gen(function* () {
    const { discord, connect, invalidations, statuses } = yield* simulate(options);
    const timers = yield* watchTimers;
    expect((yield* Effect.flip(connect)).message).toMatch(cure);
    const counts = { ...discord.counts };
    yield* outlastReconnect;
    expect([discord.sockets(), timers(), discord.counts]).toEqual([0, 0, counts]);
    expect(yield* Queue.clear(statuses)).toEqual(["connecting"]);
    expect(yield* Queue.clear(invalidations)).toEqual([]);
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
    discord.fault = () => "odd-header";
    yield* Effect.forkChild(
      Effect.ignore(connection.send({ channelId: discord.ids.dm, text: "a", nonce: "n" })),
    );
    const connecting = yield* Effect.forkChild(Effect.ignore(connect));
    yield* until(() => discord.calls.length === 3);
    yield* Effect.sleep(20);
    yield* Fiber.interrupt(connecting);
    yield* connection.close;
    yield* until(() => discord.sockets() === 0);
    yield* Effect.sleep(20);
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
