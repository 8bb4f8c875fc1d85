import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber } from "effect";
import { TestClock } from "effect/testing";
import { tryBot } from "../src/probe.ts";
import { input, listen, makeOwner, progressOnce, setUp } from "./harness.ts";

const MINUTE = 60_000;
const silence = () => new Promise(() => {});
const isWaiting = (progress) => progress.activity !== undefined;
const hasText = (progress) => progress.text !== "";

describe("a model that is down", () => {
  it.effect("answers ten waiting questions once it listens, and the owner hears once why they waited", () =>
    Effect.gen(function* () {
      const { bots, model, skipPause, nextPause } = yield* setUp();
      yield* Effect.promise(model.close);
      const owner = makeOwner();
      const ids = Array.from({ length: 10 }, (_, n) => `q${n}`);
      for (const id of ids) yield* bots.submit(input(id, id), owner);
      const waiting = "Waiting for the model server";
      expect(yield* progressOnce(bots, "q0")).toEqual({
        text: "",
        activity: waiting,
        summary: waiting,
      });

      expect(yield* Effect.replicateEffect(skipPause, 5)).toEqual([500, 1000, 2000, 3000, 3000]);
      expect(owner.told).toEqual([]);
      expect(yield* Effect.replicateEffect(skipPause, 20)).toEqual(Array(20).fill(3000));
      expect(owner.told).toEqual([expect.stringMatching(/could not be reached.*15 minutes/)]);

      yield* nextPause;
      yield* listen({ port: Number(new URL(model.baseUrl).port) });
      yield* TestClock.adjust(3000);
      expect(yield* Effect.forEach(ids, bots.answer)).toEqual(ids.map((id) => `You said: ${id}`));
      expect(owner.told).toHaveLength(1);
    }),
  );

  it.effect("is left alone for a long Retry-After, which is explained in our own words", () =>
    Effect.gen(function* () {
      const { bots, model } = yield* setUp();
      model.script({ status: 429, headers: { "retry-after": "120" }, body: { error: "Its own words." } });
      const owner = makeOwner();
      yield* bots.submit(input("r", "q"), owner);
      yield* progressOnce(bots, "r", isWaiting);
      yield* TestClock.adjust(119_999);
      expect(owner.told).toEqual([expect.stringMatching(/^The model server is limiting requests\. Your/)]);
      expect(model.calls).toHaveLength(1);
      yield* TestClock.adjust(1);
      expect(yield* bots.answer("r")).toBe("You said: q");
    }),
  );

  it.effect("is not mentioned when it is back at once, however long its answer takes", () =>
    Effect.gen(function* () {
      const { bots, model, skipPause } = yield* setUp();
      model.script({ status: 503 }, { text: "so far", cut: "hang" });
      const owner = makeOwner();
      yield* bots.submit(input("r", "q"), owner);
      yield* skipPause;
      expect((yield* progressOnce(bots, "r", hasText)).activity).toBeUndefined();
      yield* TestClock.adjust(MINUTE);
      expect(owner.told).toEqual([]);
    }),
  );

  const inStream = (delta) => ({
    status: 200,
    headers: { "content-type": "text/event-stream" },
    body: `data: ${JSON.stringify({ choices: [{ delta }] })}\n\ndata: {"error":{"code":502}}\n\n`,
  });

  it.effect.each([
    ["text that breaks off", { text: "half", cut: "end" }, "breaking off"],
    ["an error after text", inStream({ content: "half" }), "keeps failing"],
    ["an error after reasoning", inStream({ reasoning: "hm" }), "keeps failing"],
  ])("is paid for %s only four times", ([, reply, advice]) =>
    Effect.gen(function* () {
      const { ask, model, skipPause } = yield* setUp();
      model.reply = () => reply;
      yield* Effect.forkChild(Effect.forever(skipPause));
      expect(yield* Effect.flip(ask("r", "q"))).toMatchObject({
        advice: expect.stringContaining(advice),
        partial: undefined,
      });
      expect(model.calls).toHaveLength(4);
    }),
  );

  it.effect("is waited for when its errors come inside a 200, before any text", () =>
    Effect.gen(function* () {
      const { ask, model, skipPause } = yield* setUp();
      model.script(...Array(8).fill(inStream({ role: "assistant", content: "" })));
      yield* Effect.forkChild(Effect.forever(skipPause));
      expect(yield* ask("r", "q")).toBe("You said: q");
    }),
  );

  it.live.each([
    [{ status: 503 }, "keeps failing", 4],
    [{ status: 429, headers: { "retry-after": "30" } }, "limiting", 1],
  ])("fails a trial soon on %j", ([reply, advice, calls]) =>
    Effect.gen(function* () {
      const model = yield* listen({ reply: () => reply });
      const ada = { id: "ada", kind: "openai", baseUrl: model.baseUrl, model: "m" };
      expect((yield* Effect.flip(tryBot(ada, undefined))).advice).toContain(advice);
      expect(model.calls).toHaveLength(calls);
    }),
  );
});

describe("a turn that runs out of time", () => {
  it.effect.each([
    ["errors", () => ({ status: 500 }), isWaiting, "keeps failing"],
    ["a rate limit", () => ({ status: 429 }), isWaiting, "limiting requests"],
    ["an empty stream", () => ({ cut: "hang" }), () => true, "had not begun to answer"],
    ["an endless answer", () => ({ text: "so far", cut: "hang" }), hasText, "still writing"],
  ])("says that it met %s", ([, reply, isReached, advice]) =>
    Effect.gen(function* () {
      const { ask, bots, model, store } = yield* setUp({ timeoutSeconds: 100 });
      yield* ask("first", "q");
      model.reply = reply;
      yield* bots.submit(input("r", "q"));
      yield* progressOnce(bots, "r", isReached);
      yield* TestClock.adjust(99_999);
      expect((yield* store.find("r")).state).toBe("open");
      yield* TestClock.adjust(1);
      expect(yield* Effect.flip(bots.answer("r"))).toMatchObject({
        advice: expect.stringContaining(advice),
        partial: isReached === hasText ? "so far" : undefined,
      });
    }),
  );

  it.effect("drops a silent call once it has stalled, and blames the silence", () =>
    Effect.gen(function* () {
      const { bots, model, called, skipPause } = yield* setUp({ stallSeconds: 100, timeoutSeconds: 150 });
      model.reply = silence;
      yield* bots.submit(input("r", "q"));
      const first = yield* called(0);
      yield* TestClock.adjust(99_999);
      expect(yield* bots.progress("r")).toBeUndefined();
      yield* TestClock.setTime(110_000);
      expect(yield* Effect.promise(() => first.aborted)).toBe(true);
      yield* skipPause;
      const second = yield* called(1);
      yield* TestClock.setTime(150_000);
      expect((yield* Effect.flip(bots.answer("r"))).advice).toContain("went silent");
      expect(yield* Effect.promise(() => second.aborted)).toBe(true);
    }),
  );
});

describe.each([
  ["the clock goes forward", ({ stepClock }) => stepClock(60 * MINUTE)],
  ["the clock goes back", ({ stepClock }) => stepClock(-60 * MINUTE)],
  ["the machine sleeps", ({ freeze }) => freeze(15 * MINUTE)],
])("when %s", (_, upset) => {
  it.effect("a slow call is still answered", () =>
    Effect.gen(function* () {
      const world = yield* setUp();
      const slow = Promise.withResolvers();
      world.model.script(() => slow.promise);
      const asking = yield* Effect.forkChild(world.ask("r", "q"));
      yield* world.called(0);
      yield* TestClock.adjust(MINUTE);
      yield* upset(world);
      yield* TestClock.adjust(3 * MINUTE);
      slow.resolve("the first call's");
      expect(yield* Fiber.join(asking)).toBe("the first call's");
      expect(world.model.calls).toHaveLength(1);
    }),
  );

  it.effect("a stall is still noticed, and the call made again", () =>
    Effect.gen(function* () {
      const world = yield* setUp();
      world.model.script(silence);
      const asking = yield* Effect.forkChild(world.ask("r", "q"));
      yield* world.called(0);
      yield* upset(world);
      yield* TestClock.adjust(331_000);
      expect(yield* Fiber.join(asking)).toBe("You said: q");
    }),
  );
});
