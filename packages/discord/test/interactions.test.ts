import { ClientEvent, Failure } from "@crumble/discord/client";
import { makeFakeDiscord } from "@crumble/discord/testing/fake-client";
import { tooManyRequests } from "@crumble/discord/testing/simulator";
import { IDS } from "@crumble/discord/testing/simulator/world";
import { StoreError } from "@crumble/gateway/store-error";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Logger, Queue } from "effect";
import { TestClock } from "effect/testing";
import { makeHost, simulate } from "./host.ts";

const commands = [
  { name: "stop", description: "Stops." },
  { name: "help", description: "Helps." },
];
const registered = (command) => ({ type: 1, contexts: [0, 1], ...command });
const NO_PINGS = { parse: [], replied_user: false };

const faked = Effect.fnUntraced(function* (overrides, ...answers) {
  const fake = makeFakeDiscord();
  const logs = [];
  const { host } = yield* makeHost({ commands, ...overrides });
  fake.answers.push(...answers);
  const logger = Logger.layer([Logger.make(({ message }) => void logs.push(String(message)))]);
  yield* Effect.provide(fake.adapter.connect(host), logger);
  const before = fake.requests.length;
  yield* TestClock.adjust("1 minute");
  return { fake, logs, before };
});

describe("registering commands", () => {
  const written = ({ requests }) =>
    requests.filter(({ method }) => method !== "GET").map(({ method, body }) => [method, body.name]);

  it.effect("writes only what is missing or changed, and not while connecting", () =>
    Effect.gen(function* () {
      const known = [
        commands[0],
        { name: "help", description: "Old." },
        { name: "other", description: "Theirs." },
      ];
      const { fake, before } = yield* faked({}, Effect.succeed(known.map(registered)));
      expect([before, written(fake)]).toEqual([0, [["POST", "help"]]]);
      expect(written((yield* faked({}, Effect.succeed(commands.map(registered)))).fake)).toEqual([]);
    }),
  );

  it.effect("sits out a rate limit, and only logs a refusal", () =>
    Effect.gen(function* () {
      const { fake, logs } = yield* faked(
        {},
        Effect.succeed([]),
        Effect.fail(Failure.Limited({ waitMs: 20_000, global: false, foreseen: true })),
        Effect.void,
        Effect.fail(Failure.Refused({ status: 403, code: 50001, detail: "" })),
      );
      expect(written(fake).map(([, name]) => name)).toEqual(["stop", "stop", "help"]);
      expect(logs).toEqual([expect.stringContaining("50001")]);
    }),
  );
});

describe("responding", () => {
  const token = "secret-of-the-interaction";
  const interact = Effect.fnUntraced(function* (onInteraction, fields, ...answers) {
    const { fake, logs } = yield* faked(
      { onInteraction },
      Effect.succeed(commands.map(registered)),
      ...answers,
    );
    const data = {
      id: "9",
      application_id: "8",
      type: 2,
      token,
      channel_id: IDS.dm,
      user: { id: IDS.owner },
      data: { name: "stop" },
      ...fields,
    };
    fake.emit(ClientEvent.Dispatch({ type: "INTERACTION_CREATE", data }));
    yield* TestClock.adjust("2 seconds");
    return { logs, requests: () => fake.requests.slice(1) };
  });
  const button = { type: 3, data: { custom_id: "allow X" } };
  const deferred = { path: `/interactions/9/${token}/callback`, body: { type: 5, data: { flags: 64 } } };
  const original = `/webhooks/8/${token}/messages/@original`;

  it.effect("defers a slow response, and then edits it in", () =>
    Effect.gen(function* () {
      const { requests } = yield* interact(() => Effect.delay(Effect.succeed("@everyone"), "10 seconds"));
      expect(requests()).toMatchObject([deferred]);
      yield* TestClock.adjust("10 seconds");
      const body = { content: "@everyone", allowed_mentions: NO_PINGS };
      expect(requests()).toMatchObject([deferred, { method: "PATCH", path: original, body }]);
    }),
  );

  it.effect(
    "shows a response to the presser alone, without pings, and cuts one that Discord would refuse",
    () =>
      Effect.gen(function* () {
        const long = "@everyone ".repeat(300);
        const { requests } = yield* interact(() => Effect.succeed(long), button);
        const content = long.slice(0, makeFakeDiscord().adapter.privateResponseLength);
        expect(content).toHaveLength(2000);
        expect(requests()).toMatchObject([
          { body: { type: 4, data: { content, flags: 64, allowed_mentions: NO_PINGS } } },
        ]);
      }),
  );

  it.effect.each([
    ["a command", {}, [deferred, { method: "DELETE", path: original }]],
    ["a button", button, [{ body: { type: 6 } }]],
    ["another program's command", { data: { name: "other" } }, []],
  ])("shows nothing for %s that is ignored", ([, fields, expected]) =>
    Effect.gen(function* () {
      expect((yield* interact(() => Effect.undefined, fields)).requests()).toMatchObject(expected);
    }),
  );

  it.effect("says so when the store fails, and logs a refused response without its token", () =>
    Effect.gen(function* () {
      const { requests, logs } = yield* interact(
        () => Effect.fail(new StoreError({ reason: "full", message: "" })),
        button,
        Effect.fail(Failure.Refused({ status: 404, code: 10062, detail: token })),
      );
      const data = {
        content: expect.stringContaining("could not store"),
        flags: 64,
        allowed_mentions: NO_PINGS,
      };
      expect(requests()).toMatchObject([{ body: { type: 4, data } }]);
      expect(logs).toEqual([expect.stringContaining("10062")]);
      expect(logs[0]).not.toContain(token);
    }),
  );

  it.effect("does not take the owner's DM with someone else for its own", () =>
    Effect.gen(function* () {
      const echo = ({ isDirectMessage }) => Effect.succeed(String(isDirectMessage));
      const { requests } = yield* interact(echo, { context: 2, channel: { type: 1 } });
      expect(requests()[0].body.data.content).toBe("false");
    }),
  );
});

it.live("answers commands and buttons through discord.js, also under a global rate limit", () =>
  Effect.gen(function* () {
    const seen = yield* Queue.unbounded();
    const onInteraction = (message) =>
      Effect.as(
        Queue.offer(seen, message),
        message.senderId === IDS.owner ? `Did ${message.text}` : undefined,
      );
    const { discord, connect, until } = yield* simulate({}, {}, { commands, onInteraction });
    discord.commands.push(registered({ name: "other", description: "Theirs." }));
    const connection = yield* connect;
    yield* until(() => discord.commands.length === 3);
    expect(discord.commands.map(({ name }) => name)).toEqual(["other", "stop", "help"]);
    const question = { channelId: IDS.dm, text: "May I?", nonce: "n" };
    yield* connection.send({
      ...question,
      buttons: [{ label: "Allow", value: "allow X", style: "positive" }],
    });
    discord.fault = (call) => (call.sendsTo ? tooManyRequests(60, "global") : undefined);
    yield* Effect.flip(connection.send(question));
    discord.calls.length = 0;

    expect(yield* Effect.promise(() => discord.press(discord.sent[0], "Allow"))).toBe("Did allow X");
    expect(yield* Queue.take(seen)).toMatchObject({ channelId: IDS.dm, isDirectMessage: true });
    const [parentChannelId] = discord.ids.channels;
    const channelId = discord.addThread(parentChannelId, { archived: true });
    expect(yield* Effect.promise(() => discord.command("stop", { channelId }))).toBe("Did /stop");
    expect(yield* Queue.take(seen)).toMatchObject({ channelId, parentChannelId, isDirectMessage: false });
    expect(
      yield* Effect.promise(() => discord.command("stop", { channelId, authorId: IDS.stranger })),
    ).toBeUndefined();
    expect(discord.calls.map(({ authorization }) => authorization)).toEqual(Array.from({ length: 4 }));
  }),
);
