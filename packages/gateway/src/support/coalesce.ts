/** Lets many callers share one run of an effect, such as a read that must be no older than their call. */
import { Deferred, Effect, FiberSet, type Scope, Semaphore } from "effect";

/** Each caller gets the result of a run that began after its call. One run is under way at a time. */
export const coalesce = <A, E>(
  effect: Effect.Effect<A, E>,
): Effect.Effect<Effect.Effect<A, E>, never, Scope.Scope> =>
  Effect.map(FiberSet.makeRuntime(), (fork) => {
    const oneAtATime = Semaphore.makeUnsafe(1);
    let next: Deferred.Deferred<A, E> | undefined;

    const run = Effect.suspend(() => {
      next = undefined;
      return effect;
    });

    return Effect.suspend(() => {
      if (next) return Deferred.await(next);
      const result = (next = Deferred.makeUnsafe<A, E>());
      fork(oneAtATime.withPermit(run)).addObserver((exit) => Deferred.doneUnsafe(result, exit));
      return Deferred.await(result);
    });
  });
