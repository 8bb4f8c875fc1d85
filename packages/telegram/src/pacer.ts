/** Keeps to the rates that Telegram publishes: a message a second in a chat, 20 a minute in a group, 30 a second in all. */
import type { Rate, Rates } from "@crumble/gateway/support/rates";
import { makeSlots } from "@crumble/gateway/support/slots";
import { Effect } from "effect";
import { Failure } from "./errors.ts";

const PRIVATE: Rate = { burst: 3, intervalMs: 1000 };
const GROUP: Rate = { burst: 5, intervalMs: 4000 };
const OVERALL: Rate = { burst: 5, intervalMs: 40 };
const OVERALL_LIMIT = 30;
/** The key of the overall rate, which no chat has as its ID. */
const ALL = "all";

export interface Pacer {
  /** Waits until a message may go to the chat, and counts it. */
  readonly turn: (chatId: string) => Effect.Effect<void, Failure>;
  /** The same for an edit, which waits until the chat is idle, so that answers keep the whole burst. */
  readonly editTurn: (chatId: string) => Effect.Effect<void, Failure>;
}

/** Wraps the request that a turn was taken for. */
export type Counted = <A>(request: Effect.Effect<A, Failure>) => Effect.Effect<A, Failure>;

/** Messages that leave evenly can arrive in a bunch, as when the first have to open connections. This holds back the excess. */
export const makeCounted: Effect.Effect<Counted> = Effect.map(
  makeSlots(OVERALL_LIMIT),
  (slots) => (request) =>
    Effect.flatMap(slots.take(), (slot) =>
      Effect.tap(request, () => Effect.sync(() => slots.end(slot, true))),
    ),
);

export const makePacer = (rates: Rates): Pacer => {
  const take = (key: string, rate: Rate): Effect.Effect<void, Failure> =>
    Effect.mapError(rates.take(key, rate), (retryAfterMs) => {
      const foreseen = key === ALL ? "adapter" : "channel";
      return new Failure({ status: 429, description: "paced", retryAfterMs, foreseen });
    });

  const turn: Pacer["turn"] = (chatId) =>
    Effect.andThen(take(chatId, chatId.startsWith("-") ? GROUP : PRIVATE), take(ALL, OVERALL));

  return { turn, editTurn: (chatId) => Effect.andThen(rates.awaitIdle(chatId), turn(chatId)) };
};
