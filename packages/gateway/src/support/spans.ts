/** A span for each stage of a message. Spans hold IDs, and never text. */
import { Effect, References, type Tracer } from "effect";

export type InSpan = <A, E>(
  stage: "intake" | "turn" | "deliver",
  attributes: Record<string, unknown>,
  effect: Effect.Effect<A, E>,
  parent?: Tracer.AnySpan | undefined,
) => Effect.Effect<A, E>;

const traced: InSpan = (stage, attributes, effect, parent) =>
  Effect.withSpan(effect, stage, {
    attributes,
    parent,
    root: parent === undefined,
    captureStackTrace: false,
  });

/** Decided once, so that a message pays nothing while tracing is off. */
export const makeInSpan: Effect.Effect<InSpan> = Effect.map(References.TracerEnabled, (isOn) =>
  isOn ? traced : (_stage, _attributes, effect) => effect,
);
