/** Keyed first-come, first-served turns. Unlike a semaphore's, a place is taken at once and never overtaken. */
import { Deferred, Effect } from "effect";

export interface Ticket {
  /** Ends when everyone who joined earlier has left. */
  readonly wait: Effect.Effect<void>;
  /** Gives up the place, reached or not. Safe to repeat. */
  readonly leave: () => void;
}

interface Place {
  readonly reached: Deferred.Deferred<void>;
  left: boolean;
  next?: Place;
}

export class Lanes {
  readonly #lanes = new Map<string, { first: Place; last: Place }>();

  isBusy(key: string): boolean {
    return this.#lanes.has(key);
  }

  join(key: string): Ticket {
    const place: Place = { reached: Deferred.makeUnsafe(), left: false };
    const lane = this.#lanes.get(key);
    if (lane) lane.last = lane.last.next = place;
    else this.#lanes.set(key, { first: place, last: place });
    // Each waiter yields, or a long lane would be woken in one ever deeper call stack.
    const wait = lane ? Effect.andThen(Deferred.await(place.reached), Effect.yieldNow) : Effect.void;
    return { wait, leave: () => this.#leave(key, place) };
  }

  /** Runs `effect` in its turn. */
  run<A, E, R>(key: string, effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> {
    return Effect.acquireUseRelease(
      Effect.sync(() => this.join(key)),
      (ticket) => Effect.andThen(ticket.wait, effect),
      (ticket) => Effect.sync(ticket.leave),
    );
  }

  #leave(key: string, place: Place): void {
    place.left = true;
    const lane = this.#lanes.get(key);
    if (lane?.first !== place) return;
    let next = place.next;
    while (next?.left) next = next.next;
    if (!next) return void this.#lanes.delete(key);
    lane.first = next;
    Deferred.doneUnsafe(next.reached, Effect.void);
  }
}
