import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { BotsError } from "../src/bots.ts";
import * as Outbox from "../src/triggers/outbox.ts";
import { transportError } from "../src/testing/fake-platform.ts";
import { DAY, forgetful, HOUR, makeWorld, MINUTE, onAttempt, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const wide = (options) => makeWorld({ history: true, platform: forgetful(2000), ...options });
const failure = (fields) =>
  new BotsError({ reason: "failed", message: "no", advice: "It is down.", ...fields });

it.effect("messages that were too old are reported once, with where they were", () =>
  Effect.gen(function* () {
    const world = yield* wide();
    yield* world.stop;
    for (const [hours, text, place] of [
      [2, "oldest", room],
      [18, "older", room],
      [20, "recent", {}],
    ]) {
      yield* Effect.andThen(world.pass(hours * HOUR), world.platform.write(text, place));
    }
    yield* world.pass(8 * HOUR);
    for (let starts = 0; starts < 3; starts++) yield* Effect.andThen(world.restart, world.pass(MINUTE));
    expect(world.platform.texts()).toEqual([
      "ada heard: recent",
      expect.stringMatching(
        /2 messages in channel room were too old.*“oldest”, 46 hours.*“older”, 28 hours/s,
      ),
    ]);
    expect(yield* world.dump).not.toContain("oldest");
  }),
);

it.effect("a message that was too old is not reported again after a quiet month", () =>
  Effect.gen(function* () {
    const world = yield* wide();
    yield* Effect.all([world.stop, world.platform.write("old"), world.pass(2 * DAY), world.start]);
    yield* Effect.all([world.pass(31 * DAY), world.restart, world.pass(MINUTE)]);
    expect(world.platform.texts()).toHaveLength(1);
  }),
);

it.effect("an alert about the response to a command names the command", () =>
  Effect.gen(function* () {
    const world = yield* wide();
    onAttempt(world, 1, () => Effect.fail(transportError({ permanent: true })));
    yield* world.say("/stop", room);
    expect(world.platform.texts()).toEqual([expect.stringContaining("“/stop”")]);
  }),
);

it.effect.each([
  [{}, "dm"],
  [{ allowDirectMessages: false }, "room"],
])("questions that expired are named once each, under %j in the %s", ([config, channelId]) =>
  Effect.gen(function* () {
    const world = yield* wide({ config });
    world.bots.reply = () => Effect.never;
    for (const text of ["one", "two", "three"]) yield* world.say(text, room);
    yield* Effect.andThen(world.stop, world.pass(25 * HOUR));
    for (let starts = 0; starts < 2; starts++) yield* Effect.andThen(world.restart, world.pass(MINUTE));
    const named = world.platform
      .texts(channelId)
      .join("\n")
      .match(/“\w+”, 25 hours ago/g);
    expect(named).toEqual(["one", "two", "three"].map((text) => `“${text}”, 25 hours ago`));
  }),
);

it.effect("an alert that fails with its answer in a long outage comes when the platform is back", () =>
  Effect.gen(function* () {
    const world = yield* wide();
    world.platform.onSend = () => Effect.fail(transportError({ status: 500 }));
    yield* Effect.andThen(world.say("lost question"), world.pass(5 * HOUR));
    world.platform.onSend = undefined;
    yield* Effect.andThen(world.say("hello?"), world.pass(MINUTE));
    expect(world.platform.texts().filter((text) => text.includes("“lost question”"))).toHaveLength(1);
  }),
);

describe("a turn that fails", () => {
  const failedWorld = Effect.fnUntraced(function* (error = failure(), fields = {}) {
    const world = yield* wide({ rich: true, traits: { ada: { accepts: ["text"] } } });
    world.platform.files.set("ref", Buffer.from("contents"));
    const { reply } = world.bots;
    world.bots.reply = () => error;
    const question = yield* world.say("question", fields);
    world.bots.reply = reply;
    return { world, question, failed: Effect.map(world.store.report({ limit: 9 }), ({ failed }) => failed) };
  });

  it.effect("counts as failed, is not run by a retry, and is asked again once by /again", () =>
    Effect.gen(function* () {
      const { world, question, failed } = yield* failedWorld(failure(), {
        files: [{ name: "a.txt", ref: "ref" }],
      });
      expect(world.platform.texts()).toEqual([expect.stringMatching(/It is down.*\/again/)]);
      expect(yield* failed).toMatchObject([{ canAskAgain: true, retryable: false }]);
      expect(yield* world.dump).not.toContain("question");
      expect(yield* world.command(Outbox.retry())).toEqual([]);
      yield* world.replay(yield* world.say("/again"));
      yield* world.say("/again");
      expect(world.bots.submissions).toMatchObject([{}, { text: "question", files: [{ text: "contents" }] }]);
      expect(world.platform.sent).toContainEqual(
        expect.objectContaining({ text: "ada heard: question", replyTo: question.id }),
      );
      expect(world.platform.texts().at(-1)).toMatch(/No turn has failed/);
      expect(yield* failed).toEqual([]);
    }),
  );

  it.effect("is reached after days only by a reply, or by its number", () =>
    Effect.gen(function* () {
      const { world, question } = yield* failedWorld();
      yield* Effect.andThen(world.pass(2 * DAY), world.say("/again"));
      expect(world.bots.turns).toBe(1);
      world.bots.reply = () => failure();
      yield* world.say("/again", { replyTo: question.id });
      const { id } = (yield* world.receipts).find(({ canAskAgain }) => canAskAgain);
      yield* world.command(Outbox.askAgain(id));
      expect(world.bots.submissions.map(({ text }) => text)).toEqual(Array(3).fill("question"));
      expect((yield* Effect.flip(world.command(Outbox.askAgain(id)))).message).toMatch(/already/);
    }),
  );

  it.effect("delivers what the bot had said, and then the error", () =>
    Effect.gen(function* () {
      const { world } = yield* failedWorld(failure({ partial: "pushed abc123" }));
      expect(world.platform.texts()).toEqual([
        expect.stringMatching(/^pushed abc123\n\nThe bot `ada` could not/),
      ]);
    }),
  );

  it.effect("keeps that text for a retry, if it could not be delivered", () =>
    Effect.gen(function* () {
      const world = yield* wide();
      world.bots.reply = () => failure({ partial: "pushed abc123" });
      onAttempt(world, 1, () => Effect.fail(transportError({ permanent: true })));
      yield* world.say("push", room);
      yield* world.command(Outbox.retry());
      expect(world.platform.texts("room")).toEqual([expect.stringMatching(/^pushed abc123\n\n.*It is down/)]);
      expect((yield* world.receipts)[0]).toMatchObject({
        state: "failed",
        retryable: false,
        canAskAgain: true,
      });
    }),
  );
});

it.effect("a delay is explained once, also across a restart", () =>
  Effect.gen(function* () {
    const world = yield* wide();
    world.bots.reply = (_, owner) =>
      Effect.forever(Effect.delay(owner.explainDelay("The model cannot be reached."), 10 * SECOND));
    yield* Effect.andThen(world.say("hi"), world.pass(MINUTE));
    yield* Effect.andThen(world.restart, world.pass(MINUTE));
    expect(world.platform.texts()).toEqual(["⏳ The model cannot be reached."]);
  }),
);
