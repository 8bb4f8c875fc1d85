/**
 * Keeps requests under Discord's limits by waiting, as long as the wait is short.
 *
 * The SDK counts the global limit in windows of its own, which drift against Discord's and earn 429s at the
 * edges. Here a request holds its place until a second after its answer, the latest that Discord can have
 * counted it, so no window can overflow wherever it starts.
 */
import { Clock, Effect, Semaphore } from "effect";
import { Failure } from "./client.ts";

const WINDOW_MS = 1000;
/** Clocks round, and timers can fire a little early. */
const MARGIN_MS = 2;
/** Just over a channel's window. A longer wait goes back to the gateway, which stores it. */
const MAX_WAIT_MS = 6000;

interface Place {
  freeAt: number;
}

export type Pace = <A>(
  request: Effect.Effect<A, Failure>,
  inBackground?: boolean,
) => Effect.Effect<A, Failure>;

export const makePacer = Effect.fnUntraced(function* (perSecond: number): Effect.fn.Return<Pace> {
  const clock = yield* Clock.Clock;
  const line = yield* Semaphore.make(1);
  const places: Array<Place> = [];
  let waiting = 0;

  const now = (): number => Number(clock.monotonicTimeNanosUnsafe()) / 1e6;

  /** How long until a place may be free. One still in flight can end now, and be free a window later. */
  const delay = (): number => {
    const time = now();
    while (places[0] && places[0].freeAt <= time) places.shift();
    return places[0] && places.length >= perSecond ? Math.min(places[0].freeAt - time, WINDOW_MS) : 0;
  };

  const occupy = (): Place => {
    // A request that hangs has been counted long since, and must not hold up other channels.
    const place = { freeAt: now() + 2 * WINDOW_MS };
    places.push(place);
    return place;
  };

  const nextPlace: Effect.Effect<Place> = Effect.suspend(() => {
    const wait = delay();
    return wait === 0 ? Effect.succeed(occupy()) : Effect.andThen(Effect.sleep(Math.ceil(wait)), nextPlace);
  });

  const enter: Effect.Effect<Place, Failure> = Effect.suspend(() => {
    if (waiting === 0 && delay() === 0) return Effect.succeed(occupy());
    const waitMs = Math.floor(waiting / perSecond) * WINDOW_MS;
    if (waitMs >= MAX_WAIT_MS) return Effect.fail(Failure.Limited({ waitMs, global: true, foreseen: true }));
    return Effect.acquireUseRelease(
      Effect.sync(() => waiting++),
      () => line.withPermit(nextPlace),
      () => Effect.sync(() => waiting--),
    );
  });

  /** Never joins the line, so nothing waits behind it. */
  const enterLast: Effect.Effect<Place> = Effect.suspend(() => {
    const wait = waiting > 0 ? WINDOW_MS : delay();
    return wait === 0 ? Effect.succeed(occupy()) : Effect.andThen(Effect.sleep(Math.ceil(wait)), enterLast);
  });

  const attempt = <A>(
    entry: typeof enter,
    request: Effect.Effect<A, Failure>,
    patienceMs: number,
  ): Effect.Effect<A, Failure> =>
    Effect.flatMap(entry, (place) => {
      const answered = (): void => {
        place.freeAt = Math.min(place.freeAt, now() + WINDOW_MS + MARGIN_MS);
      };
      return Effect.matchEffect(request, {
        onSuccess: (value) => {
          answered();
          return Effect.succeed(value);
        },
        onFailure: (failure) => {
          answered();
          if (failure._tag !== "Limited" || !failure.foreseen) return Effect.fail(failure);
          // Nothing went out, so the place goes back.
          if (places.includes(place)) places.splice(places.indexOf(place), 1);
          if (failure.waitMs > patienceMs) return Effect.fail(failure);
          return Effect.andThen(
            Effect.sleep(failure.waitMs),
            attempt(entry, request, patienceMs - failure.waitMs),
          );
        },
      });
    });

  return (request, inBackground) => attempt(inBackground ? enterLast : enter, request, MAX_WAIT_MS);
});
