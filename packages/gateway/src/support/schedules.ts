/** When the gateway tries again. */
import { Duration, Effect, Schedule } from "effect";

const doubling = (first: Duration.Input): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(first), Schedule.spaced("15 minutes")]);

export const deliveryRetry: Schedule.Schedule<unknown> = doubling("5 seconds");
export const reconnect: Schedule.Schedule<unknown> = doubling("60 seconds");
export const cleanup: Schedule.Schedule<unknown> = Schedule.spaced("1 hour");
export const botsRetry: Schedule.Schedule<unknown> = Schedule.min([
  Schedule.exponential("1 second"),
  Schedule.spaced("30 seconds"),
]);

/** The delay in milliseconds after a number of failures. It is for retries that are stored, since a count
 * can be stored and a running schedule cannot. */
export const delayAfter = Effect.fnUntraced(function* (
  schedule: Schedule.Schedule<unknown>,
  failures: number,
): Effect.fn.Return<number> {
  const step = yield* Schedule.toStep(schedule);
  let delay = Duration.zero;
  for (let failure = 0; failure < failures; failure++) [, delay] = yield* Effect.orDie(step(0, undefined));
  return Duration.toMillis(delay);
});

/** Starts `schedule` afresh at each input for which `when` holds. */
export const restarting = <Input>(
  schedule: Schedule.Schedule<unknown>,
  when: (input: Input) => boolean,
): Schedule.Schedule<unknown, Input> =>
  Schedule.fromStep(
    Effect.map(
      Schedule.toStep(schedule),
      (step) => (now: number, input: Input) =>
        when(input)
          ? Effect.flatMap(Schedule.toStep(schedule), (fresh) => (step = fresh)(now, input))
          : step(now, input),
    ),
  );
