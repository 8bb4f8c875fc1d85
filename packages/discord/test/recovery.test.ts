/** The real discord.js against the simulator, with the adapter's deadlines on the test clock. */
import { refusal } from "@crumble/discord/testing/simulator";
import { expect, it } from "@effect/vitest";
import { Effect, Fiber, Queue } from "effect";
import { TestClock } from "effect/testing";
import { simulate } from "./host.ts";

/** Real time, for the sockets. No signal says that something has not happened. */
const pause = (ms) => TestClock.withLive(Effect.sleep(ms));

/** Runs the test clock at up to 20 times the real one until `effect` is done. */
const hurry = (effect) =>
  Effect.raceFirst(effect, Effect.forever(Effect.andThen(pause(25), TestClock.adjust(500))));

const connected = Effect.fnUntraced(function* (options) {
  const world = yield* simulate(options);
  yield* world.connect;
  yield* Queue.clear(world.statuses);
  const recovered = Effect.map(hurry(Queue.takeN(world.statuses, 2)), (statuses) =>
    expect(statuses).toEqual(["disconnected", "connected"]),
  );
  return { ...world, recovered };
});

const nextError = (errors) => Effect.map(hurry(Queue.take(errors)), ({ message }) => message);

it.effect("resumes when a heartbeat goes unanswered, without waiting for the next", () =>
  Effect.gen(function* () {
    const { discord, recovered, errors, gaps, nextMessage } = yield* connected({ heartbeatMs: 3_600_000 });
    discord.sendFrame('{"op":1}');
    discord.goSilent();
    discord.say("meanwhile");
    expect(yield* nextError(errors)).toContain("heartbeat");
    yield* recovered;
    expect((yield* nextMessage).text).toBe("meanwhile");
    expect([discord.counts.identifies, yield* Queue.size(gaps)]).toEqual([1, 0]);
  }),
);

it.effect("stays on a socket that answers its heartbeats", () =>
  Effect.gen(function* () {
    const { discord, statuses } = yield* connected({ heartbeatMs: 200 });
    yield* hurry(Effect.sleep("20 seconds"));
    expect([discord.counts.upgrades, yield* Queue.size(statuses)]).toEqual([1, 0]);
  }),
);

it.effect.each(["no-upgrade", "no-hello"])("keeps its session through a socket with %s", (fault) =>
  Effect.gen(function* () {
    const { discord, recovered, errors } = yield* connected();
    discord.socketFault = fault;
    discord.disconnect();
    expect(yield* nextError(errors)).toContain("hello");
    discord.socketFault = undefined;
    yield* recovered;
    expect(discord.counts).toMatchObject({ upgrades: 3, identifies: 1, resumes: 1 });
  }),
);

it.effect("starts a new session, and reports the gap, when a resume is never answered", () =>
  Effect.gen(function* () {
    const { discord, recovered, gaps } = yield* connected({ socketFault: "no-resume" });
    discord.disconnect();
    yield* recovered;
    expect(discord.counts).toMatchObject({ identifies: 2, resumes: 1 });
    expect(yield* Queue.size(gaps)).toBe(1);
  }),
);

it.effect("tries again when the first login is never answered", () =>
  Effect.gen(function* () {
    const { discord, connect, errors, gaps } = yield* simulate({ socketFault: "no-ready" });
    const connecting = yield* Effect.forkChild(connect);
    expect(yield* nextError(errors)).toContain("login");
    discord.socketFault = undefined;
    yield* hurry(Fiber.join(connecting));
    expect([discord.counts.identifies, yield* Queue.size(gaps)]).toEqual([2, 0]);
  }),
);

it.effect("resumes after a frame that the SDK throws on", () =>
  Effect.gen(function* () {
    const { discord, recovered } = yield* connected();
    discord.sendFrame('{"op":9}');
    yield* recovered;
    expect(discord.counts).toMatchObject({ identifies: 1, resumes: 1 });
  }),
);

it.effect("gives up in time on a session whose resume address is not one", () =>
  Effect.gen(function* () {
    const { discord, statuses, errors } = yield* connected();
    discord.dispatch("READY", { session_id: "1", resume_gateway_url: "?", user: { id: discord.ids.bot } });
    yield* Queue.take(statuses);
    discord.disconnect();
    expect(yield* nextError(errors)).toContain("Invalid URL");
    yield* TestClock.adjust("3 minutes");
    expect(yield* hurry(Queue.takeN(statuses, 2))).toEqual(["disconnected", "connected"]);
  }),
);

it.effect("backs off while sockets keep failing", () =>
  Effect.gen(function* () {
    const { discord, recovered, until } = yield* connected();
    discord.socketFault = "reset";
    discord.disconnect();
    yield* until(() => discord.counts.upgrades === 2);
    yield* pause(700);
    expect(discord.counts.upgrades).toBe(2);
    discord.socketFault = undefined;
    yield* recovered;
  }),
);

it.effect("logs in anew once the session is forgotten, but not at once, and through a failed request", () =>
  Effect.gen(function* () {
    const { discord, recovered, until } = yield* connected();
    const faults = ["hang", refusal(503, 0, "Down")];
    discord.fault = () => faults.shift();
    discord.invalidateSessions();
    yield* until(() => discord.sockets() <= 1);
    yield* pause(700);
    expect(discord.calls).toHaveLength(1);
    yield* recovered;
    expect([discord.counts.identifies, discord.calls.length]).toEqual([2, 4]);
  }),
);

it.effect("asks for the budget before the SDK's own login, and stops when it is low", () =>
  Effect.gen(function* () {
    const { discord, invalidations } = yield* connected();
    discord.counts.identifies = 600;
    discord.invalidateSessions();
    const error = yield* hurry(Queue.take(invalidations));
    expect(error.message).toContain("Only 400");
    expect(error.retryAfterMs).toBeGreaterThan(3_600_000);
    expect(discord.counts).toMatchObject({ identifies: 600, upgrades: 1 });
  }),
);

it.effect.each([600, 1000])("opens no socket in a new process after %i logins", (identifies) =>
  Effect.gen(function* () {
    const { discord, connect } = yield* simulate();
    discord.counts.identifies = identifies;
    expect((yield* Effect.flip(connect)).retryAfterMs).toBeGreaterThan(3_600_000);
    expect(discord.counts.upgrades).toBe(0);
  }),
);

it.effect("sits out a short wait for the budget, and looks again", () =>
  Effect.gen(function* () {
    const { discord, connect, until } = yield* simulate({ budgetResetsAt: Date.now() + 8000 });
    discord.counts.identifies = 950;
    const connecting = yield* Effect.forkChild(connect);
    yield* until(() => discord.calls.length === 1);
    discord.counts.identifies = 0;
    yield* hurry(Fiber.join(connecting));
    expect(discord.calls).toHaveLength(2);
  }),
);

it.effect.each([
  ["a resume", (discord) => discord.disconnect(), { upgrades: 2, resumes: 1, calls: 1 }],
  ["a new session", (discord) => discord.invalidateSessions(), { upgrades: 1, resumes: 0, calls: 2 }],
])("tries a revoked token once for %s", ([, drop, expected]) =>
  Effect.gen(function* () {
    const { discord, invalidations } = yield* connected();
    discord.token = "another";
    drop(discord);
    expect((yield* hurry(Queue.take(invalidations))).status).toBe(401);
    yield* hurry(pause(700));
    expect({ ...discord.counts, calls: discord.calls.length }).toMatchObject(expected);
  }),
);
