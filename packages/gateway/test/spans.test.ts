import { expect, it } from "@effect/vitest";
import { Effect, Option, Tracer } from "effect";
import { makeWorld } from "./support/world.ts";

const spansOfOneMessage = Effect.fnUntraced(function* (isEnabled) {
  const spans = [];
  const tracer = Tracer.make({
    span: (options) => spans[spans.push(new Tracer.NativeSpan(options)) - 1],
  });
  const world = yield* makeWorld({ start: false });
  yield* world.start.pipe(Effect.withTracer(tracer), Effect.withTracerEnabled(isEnabled));
  spans.length = 0;
  yield* world.say("hunter2");
  expect(world.platform.texts("dm")).toEqual(["ada heard: hunter2"]);
  return spans;
});

it.effect("the host's tracer sees one trace for a message, with a span for each stage and no text", () =>
  Effect.gen(function* () {
    const spans = yield* spansOfOneMessage(true);
    const stages = spans.filter(({ name }) => !name.startsWith("sql."));
    expect(
      stages.map(({ name, parent, status }) => [name, Option.getOrUndefined(parent)?.name, status._tag]),
    ).toEqual([
      ["intake", undefined, "Ended"],
      ["turn", "intake", "Ended"],
      ["deliver", "intake", "Ended"],
    ]);
    expect(Object.fromEntries(stages[0].attributes)).toMatchObject({
      "adapter.id": "fake",
      "channel.id": "dm",
    });
    expect(Object.fromEntries(stages[2].attributes)).toEqual({ "adapter.id": "fake", "receipt.id": 1 });
    expect(
      JSON.stringify(spans.map(({ attributes, events, status }) => [[...attributes], events, status.exit])),
    ).not.toContain("hunter2");
  }),
);

it.effect("no span is made while tracing is off", () =>
  Effect.map(spansOfOneMessage(false), (spans) => expect(spans).toEqual([])),
);
