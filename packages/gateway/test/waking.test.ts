import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import * as Outbox from "../src/triggers/outbox.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { HOUR, makeWorld, MINUTE, onAttempt, SECOND, START } from "./support/world.ts";

const room = { channelId: "room" };
const fail = (fields) => Effect.fail(transportError(fields));

describe("after 640 s of HTTP 500, the old answer goes out at once when", () => {
  it.effect.each([
    ["the owner asks again", (world) => world.say("new", room)],
    ["the owner writes elsewhere", (world) => world.say("new")],
    [
      "a send arrives elsewhere",
      (world) => world.command(Outbox.send({ adapter: world.platform.adapter, text: "x" })),
    ],
    ["there is a new connection", (world) => world.gateway.reconnect("fake")],
  ])("%s", ([, sign]) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true });
      world.platform.onSend = () => fail({ status: 500 });
      yield* Effect.andThen(world.say("old", room), world.pass(640 * SECOND));
      world.platform.onSend = undefined;
      yield* Effect.andThen(sign(world), world.settle);
      expect(world.platform.texts("room")[0]).toBe("ada heard: old");
      expect((yield* world.store.report({ limit: 0 })).pendingCount).toBe(0);
    }),
  );
});

it.effect("traffic elsewhere neither uses up the attempts of a broken chat nor hammers it", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    world.platform.onSend = (message, accept) =>
      message.channelId === "room" ? fail({ status: 500 }) : accept;
    yield* world.say("old", room);
    for (let second = 0; second < 100; second++) yield* Effect.andThen(world.say("busy"), world.pass(SECOND));
    expect((yield* world.receipts)[0]).toMatchObject({ state: "delivering", failures: 5 });
    expect(world.platform.attempts.filter(({ channelId }) => channelId === "room")).toHaveLength(10);
  }),
);

it.effect("a wait below zero is no wait, so that 429 is a failure with the usual backoff", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    onAttempt(world, 1, () => fail({ status: 429, retryAfterMs: -5 }));
    yield* Effect.andThen(world.say("hi"), world.pass(MINUTE));
    expect(world.platform.sent).toMatchObject([{ at: START + 5000 }]);
  }),
);

it.effect("no sign ends a wait that the platform has asked for", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    onAttempt(world, 1, () => fail({ status: 503, retryAfterMs: HOUR }));
    yield* Effect.andThen(world.say("old"), world.say("new"));
    yield* Effect.andThen(world.gateway.reconnect("fake"), world.pass(HOUR - 1));
    expect(world.platform.attempts).toHaveLength(1);
  }),
);

it.effect.each([{ rateLimit: { scope: "channel" } }, {}])(
  "twelve 429s (%j) cost 0.3 s each, and no failure",
  (fields) =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.platform.onSend = (_, accept) =>
        world.platform.attempts.length <= 12 ? fail({ status: 429, retryAfterMs: 300, ...fields }) : accept;
      yield* Effect.andThen(world.say("hi"), world.pass(MINUTE));
      expect(world.platform.sent).toMatchObject([{ at: START + 3600 }]);
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", failures: 0 }]);
    }),
);

it.effect.each([
  [{ status: 500 }, false],
  [{ status: 500 }, true],
  [{ status: 429, retryAfterMs: 5000, rateLimit: { scope: "adapter" } }, false],
  [{ status: 429, retryAfterMs: 5000, rateLimit: { scope: "adapter" } }, true],
])("a clock that goes back an hour after %j blocks nothing (restart: %s)", ([error, restart]) =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    onAttempt(world, 1, () => fail(error));
    yield* world.say("hi");
    world.stepClock(-HOUR);
    if (restart) yield* world.restart;
    yield* world.pass(5 * SECOND);
    expect(world.platform.texts()).toEqual(["ada heard: hi"]);
  }),
);

it.effect("a request for approval outlasts a machine's sleep", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ platform: new FakePlatform("fake", 2000) });
    world.bots.reply = (_, owner) => Effect.map(owner.approve({ title: "Run it" }), String);
    yield* Effect.andThen(world.say("hi"), world.sleep(HOUR, { stopsTimers: false }));
    yield* world.press(world.platform.sent[0].buttons[0].value);
    expect(world.platform.texts().at(-1)).toBe("true");
  }),
);

it.effect("reconnecting skips the backoff, and answers what was written in the outage", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ history: true });
    world.platform.onConnect = () => fail();
    yield* Effect.andThen(world.restart, world.pass(SECOND));
    yield* Effect.andThen(world.platform.write("in the outage"), world.pass(SECOND));
    world.platform.onConnect = undefined;
    yield* Effect.andThen(world.gateway.reconnect("fake"), world.settle);
    expect(world.platform.texts()).toEqual(["ada heard: in the outage"]);
  }),
);

it.effect.each([undefined, "room"])(
  "one quick 500 on reading %s leaves a live message behind the gap",
  (failing) =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ history: true });
      yield* Effect.andThen(world.stop, world.platform.write("older", room));
      let failures = 0;
      world.platform.onRead = (channelId) =>
        channelId === failing && failures++ === 0 ? Effect.delay(fail({ status: 500 }), 100) : Effect.void;
      yield* Effect.andThen(world.start, world.say("newer", room));
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(["ada heard: older", "ada heard: newer"]);
    }),
);

it.effect("a stop waits for a slow send that no history could find afterwards", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ platform: Object.assign(new FakePlatform(), { nonceMemory: 0 }) });
    onAttempt(world, 1, (accept) => Effect.tap(Effect.delay(accept, 900), Effect.sleep(200)));
    yield* world.say("hi");
    yield* Effect.andThen(world.stop, world.start);
    expect(world.platform.texts()).toEqual(["ada heard: hi"]);
  }),
);

describe("a download", () => {
  const downloading = Effect.fnUntraced(function* (onDownload) {
    const platform = new FakePlatform();
    const { connect } = platform.adapter;
    platform.adapter.connect = (host) =>
      Effect.map(connect(host), (connection) => ({
        ...connection,
        download: (request) => Effect.as(onDownload(request), Buffer.from("contents")),
      }));
    const world = yield* makeWorld({ platform, traits: { ada: { accepts: ["text"] } } });
    yield* Effect.andThen(
      world.say("read", { files: [{ name: "a.txt", ref: "ref" }] }),
      world.pass(5 * MINUTE),
    );
    return platform.texts();
  });

  it.effect("outlasts a file host that is down for 16 s", () =>
    Effect.gen(function* () {
      const isDown = (clock) => clock.currentTimeMillisUnsafe() < START + 16 * SECOND;
      const texts = yield* downloading(() =>
        Effect.clockWith((clock) => (isDown(clock) ? fail() : Effect.void)),
      );
      expect(texts).toEqual(["ada heard: read"]);
    }),
  );

  it.effect("may take minutes while bytes arrive, and starts again after a stall", () =>
    Effect.gen(function* () {
      let starts = 0;
      const trickle = ({ onProgress }) =>
        Effect.repeat(Effect.delay(Effect.sync(onProgress), 29 * SECOND), { times: 5 });
      expect(yield* downloading((request) => (++starts === 1 ? Effect.never : trickle(request)))).toEqual([
        "ada heard: read",
      ]);
      expect(starts).toBe(2);
    }),
  );
});

it.effect.each([
  [undefined, true],
  [true, undefined],
])("a send with markdown %s is marked literal: %s, also after a restart", ([markdown, isLiteral]) =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ start: false });
    yield* world.command(
      Outbox.send({ adapter: world.platform.adapter, text: "__init__.py", markdown, ...room }),
    );
    yield* world.start;
    expect(world.platform.sent.map((sent) => [sent.text, sent.isLiteral])).toEqual([
      ["__init__.py", isLiteral],
    ]);
  }),
);
