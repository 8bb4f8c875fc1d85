import { makeRates } from "@crumble/gateway/support/rates";
import { badRequest, tooManyRequests } from "@crumble/telegram/testing/simulator";
import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect, Fiber, Latch } from "effect";
import { TestClock } from "effect/testing";
import { makeCounted, makePacer } from "../src/pacer.ts";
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

describe("literal text", () => {
  it.live.each([
    ["__init__.py */5 * * * * \\\\nas\\share\n- old\n+ new <b>&amp;", []],
    ["ask @someone, **me@e.com**", ["@someone"]],
    ["https://e.com/a_b https://e.com/@someone/x", ["https://e.com/@someone/x"]],
    ["  indented\n  next", ["  indented"]],
  ])("shows %j as it is", ([text, code]) =>
    Effect.gen(function* () {
      const { telegram, send } = yield* opened();
      yield* send(text, { isLiteral: true });
      expect(telegram.sent).toMatchObject([{ text, canPing: false }]);
      expect(
        telegram.sent[0].entities.map(({ offset, length }) => text.slice(offset, offset + length)),
      ).toEqual(code);
    }),
  );

  it.live("is the same to the reader and pings nobody, whatever it holds and however many names", () =>
    Effect.gen(function* () {
      const { telegram, send } = yield* opened();
      const tokens = [
        ..."*_`<>&\\@ \n👋",
        " @name",
        " @name",
        "&#64;",
        "https://e.com/",
        "[a](tg://user?id=1)",
      ];
      let seed = 1;
      const random = (bound) => (seed = (seed * 48_271) % 2_147_483_647) % bound;
      for (let round = 0; round < 200; round++) {
        const text = `${Array.from({ length: random(800) }, () => tokens[random(tokens.length)]).join("")}.`;
        yield* send(text, { isLiteral: true });
        expect(telegram.sent.at(-1)).toMatchObject({ text, canPing: false });
      }
    }),
  );
});

it.live("answers a press outside the chat, in a box that stays when there is much to read", () =>
  Effect.gen(function* () {
    const response = "@someone ".repeat(30);
    const { telegram, send } = yield* opened({}, { onInteraction: () => Effect.succeed(response) });
    yield* send("May I?", { buttons: [{ label: "Show", value: "show X", style: "positive" }] });
    const asked = [];
    telegram.fault = ({ method, params }) => void (method === "answerCallbackQuery" && asked.push(params));
    expect(yield* Effect.promise(() => telegram.press(telegram.sent[0], "Show"))).toBe(
      response.slice(0, 200),
    );
    expect([asked[0].show_alert, telegram.sent.length]).toEqual([true, 1]);
  }),
);

it.live.each([
  ["Telegram's", tooManyRequests(0.3), 300],
  ["a proxy's", "slow down", 7000],
])("passes on the wait of %s 429", ([, fault, retryAfterMs]) =>
  Effect.gen(function* () {
    const { telegram, send } = yield* opened();
    telegram.fault = () => fault;
    expect(yield* Effect.flip(send("hi"))).toMatchObject({
      status: 429,
      retryAfterMs,
      rateLimit: { scope: "channel" },
    });
  }),
);

describe("a download", () => {
  const offered = Effect.map(opened(), ({ telegram, connection }) => {
    const file = { name: "a.txt", ref: telegram.file("a long paste").file_id };
    return { telegram, download: (onProgress) => connection.download({ file, maxBytes: 100, onProgress }) };
  });

  it.effect("reports bytes as they arrive, and sets no deadline of its own", () =>
    Effect.gen(function* () {
      const { telegram, download } = yield* offered;
      const progress = Latch.makeUnsafe();
      telegram.fileBytesPerSecond = 20;
      const downloading = yield* Effect.forkChild(download(() => progress.openUnsafe()));
      yield* progress.await;
      telegram.fileBytesPerSecond = 0;
      expect(downloading.pollUnsafe()).toBeUndefined();
      yield* TestClock.adjust("20 minutes");
      telegram.fileBytesPerSecond = Infinity;
      expect(String(yield* Fiber.join(downloading))).toBe("a long paste");
    }),
  );

  it.live.each([
    ["file", "bad gateway", {}],
    ["file", "reset", {}],
    ["file", "slow down", { retryAfterMs: 7000 }],
    ["getFile", badRequest("wrong file_id or the file is temporarily unavailable"), {}],
    ["getFile", badRequest("file is too big"), { permanent: true }],
  ])("classifies a failed %s (%#)", ([failing, fault, expected]) =>
    Effect.gen(function* () {
      const { telegram, download } = yield* offered;
      telegram.fault = ({ method }) => (method === failing ? fault : undefined);
      expect(yield* Effect.flip(download())).toMatchObject({ permanent: false, ...expected });
    }),
  );
});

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
      const { turn } = makePacer(yield* makeRates);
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

  it.effect("keeps to the limit of all chats on arrival, when the first messages are slow to get there", () =>
    Effect.gen(function* () {
      const [{ turn }, counted] = [makePacer(yield* makeRates), yield* makeCounted];
      const times = [];
      const arrive = Effect.map(Clock.currentTimeMillis, (time) => times.push(time));
      const request = (index) =>
        Effect.andThen(Effect.delay(arrive, index < 15 ? 500 : 100), Effect.sleep(100));
      const send = (index) => Effect.andThen(turn(String(index)), counted(request(index)));
      yield* Effect.forkChild(Effect.forEach(Array(300).keys(), send, { concurrency: 50 }));
      yield* TestClock.adjust("13 seconds");
      expect(times).toHaveLength(300);
      expect(times.slice(30).filter((time, index) => time - times[index] < 1000)).toEqual([]);
    }),
  );

  it.effect("hands a long wait back, holds up no other chat, and lets no edit use up the burst", () =>
    Effect.gen(function* () {
      const { turn, editTurn } = makePacer(yield* makeRates);
      for (let count = 0; count < 6; count++) yield* Effect.forkChild(turn("-1"), { startImmediately: true });
      expect(yield* Effect.flip(turn("-1"))).toMatchObject({ foreseen: "channel", retryAfterMs: 8000 });
      yield* TestClock.adjust("1 second");
      yield* editTurn("-2");
      yield* Effect.forkChild(Effect.forever(editTurn("-2")), { startImmediately: true });
      for (let count = 0; count < 4; count++) yield* turn("-2");
    }),
  );
});
