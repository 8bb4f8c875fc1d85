/** When the gateway tries again. */
import { Duration, Effect, Schedule } from "effect";

/** Each delay is twice the one before, up to `longest`. */
export const doubling = (first: Duration.Input, longest: Duration.Input): Schedule.Schedule<unknown> =>
  Schedule.min([Schedule.exponential(first), Schedule.spaced(longest)]);

export const deliveryRetry: Schedule.Schedule<unknown> = doubling("5 seconds", "15 minutes");
export const reconnect: Schedule.Schedule<unknown> = doubling("60 seconds", "15 minutes");
export const botsRetry: Schedule.Schedule<unknown> = doubling("1 second", "30 seconds");
export const cleanup: Schedule.Schedule<unknown> = Schedule.spaced("1 hour");

/** Lengthens each delay to the wait that the error asks for. */
export const keepingStatedWaits = <E extends { readonly retryAfterMs?: number | undefined }>(
  schedule: Schedule.Schedule<unknown>,
): Schedule.Schedule<unknown, E> =>
  Schedule.modifyDelay(Schedule.setInputType<E>()(schedule), ({ input, duration }) =>
    Effect.succeed(Math.max(Duration.toMillis(duration), input.retryAfterMs ?? 0)),
  );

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
