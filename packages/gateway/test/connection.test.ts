import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, makeWorld, MINUTE, SECOND, START, TOKEN } from "./support/world.ts";

const gaps = ({ connects }) =>
  connects.slice(1).map((connect, index) => (connect.at - connects[index].at) / SECOND);

describe("lifecycle", () => {
  it.effect("nothing connects while disabled or without a token, and the status says which", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ config: { enabled: false } });
      expect(yield* world.connection).toMatchObject({ status: "disabled" });
      world.secrets.clear();
      yield* world.configure({ enabled: true });
      expect(yield* world.connection).toMatchObject({
        error: expect.stringContaining("secret set fake:token"),
      });
      expect(world.platform.connects).toEqual([]);
    }),
  );

  it.effect("disabling, a new token and stopping each close the connection; other changes do not", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const { platform } = world;
      const open = [];
      platform.onConnect = () => Effect.sync(() => open.push(platform.hosts.size));
      yield* world.configure({ aliases: { a: "ada" } });
      expect(platform.closes).toBe(0);
      yield* Effect.all([world.setToken("second"), world.setToken("third")], { concurrency: 2 });
      expect(platform.connects.at(-1).token).toBe("third");
      for (let cycle = 0; cycle < 200; cycle++) {
        yield* world.configure({ enabled: false });
        expect(platform.hosts.size).toBe(0);
        yield* world.configure({ enabled: true });
      }
      yield* world.stop;
      expect(new Set(open)).toEqual(new Set([1]));
      expect(platform.hosts.size).toBe(0);
      expect(platform.closes).toBe(platform.connects.length);
      const connects = platform.connects.length;
      yield* world.pass(HOUR);
      expect(platform.connects).toHaveLength(connects);
    }),
  );

  it.effect("an error status is shown, and the live client goes on", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      yield* world.platform.host.onStatus("error", transportError({ message: "A hiccup." }));
      yield* world.pass(HOUR);
      yield* world.say("hi");
      expect(yield* world.connection).toMatchObject({ status: "error", error: "A hiccup." });
      expect(world.platform.connects).toHaveLength(1);
      expect(world.platform.sent).toHaveLength(1);
    }),
  );

  it.effect("a closed connection can no longer change the status", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const old = world.platform.host;
      yield* world.setToken("second");
      yield* old.onStatus("disconnected");
      yield* old.onInvalidated(transportError());
      yield* world.say("hi");
      expect(yield* world.connection).toMatchObject({ status: "connected" });
      expect(world.platform.sent).toHaveLength(1);
    }),
  );
});

describe("backoff", () => {
  it.effect("failed attempts wait from 60 s to 15 min, or longer if asked to", () =>
    Effect.gen(function* () {
      const platform = new FakePlatform();
      platform.onConnect = () =>
        Effect.fail(transportError({ retryAfterMs: platform.connects.length === 7 ? HOUR : SECOND }));
      const world = yield* makeWorld({ platform });
      expect(yield* world.connection).toMatchObject({ status: "error", retryAt: START + MINUTE });
      yield* world.pass(1.8 * HOUR);
      expect(gaps(platform)).toEqual([60, 120, 240, 480, 900, 900, 3600]);
      expect(platform.hosts.size).toBe(0);
    }),
  );

  it.effect("an attempt that hangs is abandoned after a minute", () =>
    Effect.gen(function* () {
      const platform = new FakePlatform();
      platform.onConnect = () => Effect.never;
      const world = yield* makeWorld({ platform });
      yield* world.pass(MINUTE - 1);
      expect(platform.hosts.size).toBe(1);
      yield* world.pass(1);
      expect(platform.hosts.size).toBe(0);
    }),
  );

  it.effect.each([
    ["five minutes connected resets it", [5 * MINUTE], 60],
    ["a moment less does not", [5 * MINUTE - 1], 120],
    ["nor do five minutes with a break", [3 * MINUTE, 3 * MINUTE], 120],
  ])("%s", ([, stretches, seconds]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const { platform } = world;
      yield* platform.host.onInvalidated(transportError());
      yield* world.pass(MINUTE);
      for (const stretch of stretches) {
        yield* platform.host.onStatus("disconnected");
        yield* platform.host.onStatus("connected");
        yield* world.pass(stretch);
      }
      yield* platform.host.onInvalidated(transportError());
      yield* world.pass(seconds * SECOND - 1);
      expect([platform.connects.length, platform.closes]).toEqual([2, 2]);
      yield* world.pass(1);
      expect(platform.connects).toHaveLength(3);
    }),
  );

  it.effect("a dead token is not hammered, and its answers go out under a new one", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      const { platform } = world;
      const revoked = () => Effect.fail(transportError({ status: 401, permanent: true }));
      platform.onSend = platform.onConnect = revoked;
      yield* world.say("hi");
      yield* world.pass(6 * HOUR);
      expect(platform.attempts).toHaveLength(1);
      expect(platform.connects).toHaveLength(28);
      platform.onSend = platform.onConnect = undefined;
      yield* world.setToken("fresh");
      expect(platform.texts()).toEqual(["ada heard: hi"]);
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", failures: 0 }]);
    }),
  );
});

it.effect.each([
  [
    "an error",
    (error) => Effect.fail(Object.assign(transportError({ message: error.message }), { cause: error })),
  ],
  ["a defect", Effect.die],
])("a token in %s from the adapter reaches no log, status, row or chat", ([, raise]) =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    const { platform } = world;
    const leak = new Error(`refused ${TOKEN} at /${encodeURIComponent(TOKEN)}`, { cause: new Error(TOKEN) });
    const seen = [];
    const look = Effect.map(Effect.all([world.dump, world.connection]), (state) => seen.push(state));
    platform.onSend = (message, accept) => (message.channelId === "room" ? raise(leak) : accept);
    yield* world.say("hi", { channelId: "room" });
    yield* platform.host.onStatus("error", leak);
    yield* look;
    yield* world.pass(HOUR);
    platform.onConnect = () => raise(leak);
    yield* platform.host.onInvalidated(leak);
    yield* world.pass(MINUTE);
    yield* look;
    const everything = JSON.stringify([seen, world.logs, platform.sent]);
    expect(everything).toContain("refused [token]");
    expect(everything).not.toContain("s3cret");
  }),
);
