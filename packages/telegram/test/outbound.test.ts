import { badRequest } from "@crumble/telegram/testing/simulator";
import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect, Fiber } from "effect";
import { TestClock } from "effect/testing";
import { makePacer } from "../src/pacer.ts";
import { simulate } from "./host.ts";

const opened = Effect.fnUntraced(function* (options, overrides) {
  const world = yield* simulate(options);
  const connection = yield* world.open(overrides);
  const channelId = String(world.telegram.ids.owner);
  const send = (text, more) => connection.send({ channelId, text, nonce: "unused", ...more });
  return { ...world, connection, channelId, send };
});

const refuseFormatting = ({ params }) => (params.parse_mode ? badRequest("can't parse entities") : undefined);

it.live("sends once, as plain text, what is refused as bad formatting", () =>
  Effect.gen(function* () {
    const { telegram, send } = yield* opened();
    telegram.fault = refuseFormatting;
    yield* send("**my_var** <3");
    expect(telegram.sent).toMatchObject([{ text: "**my_var** <3", parseMode: undefined }]);
    expect(telegram.calls.sendMessage).toBe(2);
  }),
);

it.live("pings nobody in plain text either, and a full part still fits", () =>
  Effect.gen(function* () {
    const { telegram, send, connection, channelId } = yield* opened();
    telegram.fault = refuseFormatting;
    const messageId = yield* send("@someone".padEnd(4096, " @abcdef"));
    expect(telegram.sent[0].canPing).toBe(false);
    yield* connection.edit({ channelId, messageId, text: "`@someone`" });
    expect(telegram.sent).toMatchObject([{ text: "`＠someone`", canPing: false }]);
  }),
);

it.live("makes no second attempt after any other failure", () =>
  Effect.gen(function* () {
    const { telegram, send } = yield* opened();
    telegram.fault = ({ method }) => (method === "sendMessage" ? "accept-then-reset" : undefined);
    expect(yield* Effect.flip(send("**once**"))).toMatchObject({ permanent: false, status: undefined });
    expect(telegram.sent).toHaveLength(1);
  }),
);

it.live("answers in a topic, and unlinked when the question is gone or was another bot's", () =>
  Effect.gen(function* () {
    const { telegram, send } = yield* opened();
    const { forum } = telegram.ids;
    const threadId = telegram.addTopic(forum);
    for (const replyTo of [`${telegram.bot.id}:99`, "12345:1"])
      yield* send("hi", { channelId: `${forum}:${threadId}`, replyTo });
    const unlinked = { chatId: forum, threadId, replyTo: undefined };
    expect(telegram.sent).toMatchObject([unlinked, unlinked]);
  }),
);

it.live("leaves alone the message that has the number of another bot's", () =>
  Effect.gen(function* () {
    const { telegram, send, connection, channelId } = yield* opened();
    yield* send("mine");
    yield* connection.remove({ channelId, messageId: "12345:1" });
    yield* Effect.flip(connection.edit({ channelId, messageId: "12345:1", text: "changed" }));
    expect(telegram.sent).toMatchObject([{ id: 1, text: "mine" }]);
  }),
);

it.live("gives the new ID of a group that has become a supergroup", () =>
  Effect.gen(function* () {
    const { telegram, send } = yield* opened();
    telegram.chats.set(-42, { type: "group", migratedTo: -10042 });
    expect(yield* Effect.flip(send("hi", { channelId: "-42" }))).toMatchObject({
      permanent: true,
      message: expect.stringMatching(/supergroup.*-10042/),
    });
  }),
);

it.live("adds to the menu, and keeps what the owner has put there", () =>
  Effect.gen(function* () {
    const { telegram, open, until } = yield* simulate();
    telegram.commands = [{ command: "compact", description: "Mine" }];
    yield* open({ commands: [{ name: "stop", description: "Stop it" }] });
    yield* until(() => telegram.commands.some(({ command }) => command === "stop"));
    expect(telegram.commands.map(({ command }) => command)).toEqual(["compact", "stop"]);
  }),
);

describe("pacing", () => {
  it.live("earns no 429 with a long answer", () =>
    Effect.gen(function* () {
      const { telegram, send } = yield* opened({ rateLimits: true });
      for (let part = 0; part < 6; part++) yield* send(`part ${part}`);
      expect(telegram.calls.sendMessage).toBe(6);
    }),
  );

  it.effect.each([
    ["a group", () => "-1", 20, 60_000],
    ["all chats", (index) => String(index), 30, 1000],
  ])("keeps to the limit of %s in every window", ([, chatOf, limit, span]) =>
    Effect.gen(function* () {
      const { turn } = yield* makePacer;
      const sending = yield* Effect.forkChild(
        Effect.forEach(Array(70).keys(), (index) =>
          Effect.andThen(turn(chatOf(index)), Clock.currentTimeMillis),
        ),
      );
      yield* TestClock.adjust("10 minutes");
      const times = yield* Fiber.join(sending);
      expect(times.slice(limit).filter((time, index) => time - times[index] < span)).toEqual([]);
    }),
  );

  it.effect("hands a long wait back, holds up no other chat, and lets no edit use up the burst", () =>
    Effect.gen(function* () {
      const { turn, spareTurn } = yield* makePacer;
      for (let count = 0; count < 6; count++) yield* Effect.forkChild(turn("-1"), { startImmediately: true });
      expect(yield* Effect.flip(turn("-1"))).toMatchObject({ foreseen: "channel", retryAfterMs: 8000 });
      yield* TestClock.adjust("1 second");
      yield* spareTurn("-2");
      yield* Effect.forkChild(Effect.forever(spareTurn("-2")), { startImmediately: true });
      for (let count = 0; count < 4; count++) yield* turn("-2");
    }),
  );
});
