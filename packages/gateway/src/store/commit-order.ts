/** The order in which the writes of one commit run. */
import { Effect } from "effect";
import type { Query } from "./driver.ts";

export interface Step {
  readonly query: Query<unknown>;
  /** The only channel whose rows it reads or writes, if there is one. */
  readonly channelId?: string | undefined;
}

/** Gives the result of each step. */
export const inOrder = (steps: ReadonlyArray<Step>): Query<Array<unknown>> =>
  Effect.forEach(steps, ({ query }) => query);

/** Has the same effect, but runs different channels at once. A step without a channel runs alone, in its place. */
export const sideBySide = Effect.fnUntraced(function* (steps: ReadonlyArray<Step>) {
  const results = new Map<Step, unknown>();
  const run = (step: Step): Query<unknown> => Effect.map(step.query, (result) => results.set(step, result));
  const runChannels = (some: ReadonlyArray<Step>): Query<unknown> =>
    Effect.forEach(Map.groupBy(some, ({ channelId }) => channelId).values(), Effect.forEach(run), {
      concurrency: "unbounded",
    });
  const waiting: Array<Step> = [];
  for (const step of steps) {
    if (step.channelId !== undefined) waiting.push(step);
    else yield* Effect.andThen(runChannels(waiting.splice(0)), run(step));
  }
  yield* runChannels(waiting);
  return steps.map((step) => results.get(step));
});
