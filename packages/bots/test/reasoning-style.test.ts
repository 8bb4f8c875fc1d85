import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { TestClock } from "effect/testing";
import { input, progressOnce, setUp } from "./harness.ts";

const UNMARKED = "hm\n</think>\n\nhi";
const cutOff = { text: "private musing", finishReason: "length" };

/** The progress of one more turn, whose reply opens with bare words. */
const nextProgress = Effect.fnUntraced(function* ({ bots, model }, id = "next") {
  model.script({ text: "words", cut: "hang" });
  yield* bots.submit(input(id, "q"));
  const progress = yield* progressOnce(bots, id);
  yield* bots.cancel(id);
  return progress;
});

describe("text may be reasoning", () => {
  it.effect.each([
    ["no reply", [], { text: "words", mayBeReasoning: true }],
    ["a plain reply", ["hi"], { text: "words", mayBeReasoning: false }],
    [
      "reasoning in its own field",
      [{ reasoning: "hm", text: "hi" }],
      { text: "words", mayBeReasoning: false },
    ],
    ["marked reasoning", ["<think>hm</think>hi"], { text: "words", mayBeReasoning: true }],
    ["an empty reply", [" "], { text: "words", mayBeReasoning: true }],
    ["unmarked reasoning", ["hi", UNMARKED], { text: "", mayBeReasoning: true }],
    ["unmarked reasoning that came only once", [UNMARKED, "hi", "hi"], { text: "", mayBeReasoning: true }],
  ])("or not, after %s", ([, replies, expected]) =>
    Effect.gen(function* () {
      const world = yield* setUp();
      world.model.script(...replies);
      for (const index of replies.keys()) yield* Effect.ignore(world.ask(`${index}`, "q"));
      yield* world.reload;
      expect(yield* nextProgress(world)).toEqual(expected);
    }),
  );

  it.effect("again after a restart, and with another model", () =>
    Effect.gen(function* () {
      const { ask, stop, start, model, store, ada } = yield* setUp();
      yield* ask("1", "q");
      const next = { model, ...(yield* Effect.andThen(stop, start)) };
      expect((yield* nextProgress(next, "2")).mayBeReasoning).toBe(true);
      yield* next.ask("3", "q");
      yield* Effect.andThen(store.saveConfigs([{ ...ada, model: "other" }]), next.reload);
      expect((yield* nextProgress(next, "4")).mayBeReasoning).toBe(true);
    }),
  );

  it.effect("for good, once the model has reasoned unmarked", () =>
    Effect.gen(function* () {
      const { ask, stop, start, model, store, ada } = yield* setUp();
      model.script(UNMARKED);
      yield* ask("1", "q");
      yield* Effect.andThen(stop, store.saveConfigs([{ ...ada, name: "Renamed" }]));
      const next = { model, ...(yield* start) };
      expect(yield* next.ask("2", "q")).toBe("You said: q");
      expect(yield* nextProgress(next)).toEqual({ text: "", mayBeReasoning: true });
    }),
  );
});

describe("unmarked reasoning is never the answer", () => {
  it.effect.each([
    ["cut off, from a model that is known for it", [UNMARKED, cutOff], 2],
    ["filtered", [UNMARKED, { ...cutOff, finishReason: "content_filter" }], 2],
    ["cut off in a first reply", [cutOff, UNMARKED], 1],
    ["cut off in every reply", [cutOff, cutOff], 1],
  ])("when it is %s", ([, replies, turns]) =>
    Effect.gen(function* () {
      const { ask, model, store } = yield* setUp();
      model.script(...replies);
      for (let n = 0; n < turns; n++) yield* Effect.ignore(ask(`${n}`, "q"));
      const transcript = yield* store.transcript("ada");
      expect(transcript.at(-1).state).toBe("failed");
      expect(JSON.stringify(transcript)).not.toContain("musing");
      expect(model.calls).toHaveLength(2);
    }),
  );

  it.effect("when the time runs out", () =>
    Effect.gen(function* () {
      const { bots, model } = yield* setUp({ timeoutSeconds: 100 });
      model.script({ text: "private musing", cut: "hang" });
      yield* bots.submit(input("r", "q"));
      yield* progressOnce(bots, "r", ({ text }) => text !== "");
      yield* TestClock.adjust(100_000);
      expect(yield* Effect.flip(bots.answer("r"))).toMatchObject({ reason: "failed", partial: undefined });
    }),
  );

  it.effect.each([
    "```\nnever closed\n</think>\nhi",
    "So, greet. </think>\nhi",
    "Skip <think>.\n</think>\nhi",
  ])("when its end is untidy, as in %j", (reply) =>
    Effect.gen(function* () {
      const { ask, model } = yield* setUp();
      model.script(UNMARKED, reply);
      yield* ask("1", "q");
      expect(yield* ask("2", "q")).toBe("hi");
    }),
  );
});

it.effect(
  "a first answer that is cut off is kept, once a greeting shows that the model does not reason",
  () =>
    Effect.gen(function* () {
      const { ask, model, seen } = yield* setUp();
      model.script({ text: "Once", finishReason: "length" }, "Hello.", {
        text: "Twice",
        finishReason: "length",
      });
      expect(yield* ask("1", "q")).toMatch(/^Once\n\n.*length limit/);
      expect(seen(1)).toEqual([expect.stringContaining("hello")]);
      expect(yield* ask("2", "q")).toMatch(/^Twice\n\n.*length limit/);
      expect(model.calls).toHaveLength(3);
    }),
);
