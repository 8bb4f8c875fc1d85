/** A span for each stage of a message. Spans hold IDs, and never text. */
import { Clock, Context, Effect, Exit, References, Tracer } from "effect";

export type InSpan = <A, E>(
  name: "intake" | "turn" | "deliver",
  attributes: Record<string, unknown>,
  effect: Effect.Effect<A, E>,
  parent?: Tracer.AnySpan | undefined,
) => Effect.Effect<A, E>;

/** Unlike `Effect.withSpan`, this keeps the result from the tracer, since it can be an answer. */
const traced: InSpan = (name, attributes, effect, parent) =>
  Effect.acquireUseRelease(
    Effect.makeSpan(name, { attributes, parent, root: parent === undefined }),
    (span) => Effect.withParentSpan(effect, span, { captureStackTrace: false }),
    (span, exit) => Effect.map(Clock.currentTimeNanos, (now) => span.end(now, Exit.asVoid(exit))),
  );

/** Decided once, so that a message pays nothing while tracing is off, or the host has no tracer to see it. */
export const makeInSpan: Effect.Effect<InSpan> = Effect.map(
  Effect.all([References.TracerEnabled, Tracer.Tracer]),
  ([isOn, tracer]) =>
    isOn && tracer !== Context.get(Context.empty(), Tracer.Tracer)
      ? traced
      : (_name, _attributes, effect) => effect,
);
