/** Keeps to the rates that Telegram publishes: a message a second in a chat, 20 a minute in a group, 30 a second in all. */
import { elapsed } from "@crumble/gateway/support/time";
import { Clock, Effect } from "effect";
import { Failure } from "./errors.ts";

/** `burst` messages at once, then one each `intervalMs`. */
interface Rate {
  readonly burst: number;
  readonly intervalMs: number;
}

const PRIVATE: Rate = { burst: 3, intervalMs: 1000 };
const GROUP: Rate = { burst: 5, intervalMs: 4000 };
const OVERALL: Rate = { burst: 5, intervalMs: 40 };
/** A longer wait goes back to the gateway, which checks permission again after it. */
const MAX_WAIT_MS = 4000;
/** The key of the overall rate, which no chat has as its ID. */
const ALL = "all";

export interface Pacer {
  /** Waits until a message may go to the chat, and counts it. */
  readonly turn: (chatId: string) => Effect.Effect<void, Failure>;
  /** The same for an edit, which waits until the chat is idle, so that answers keep the whole burst. */
  readonly editTurn: (chatId: string) => Effect.Effect<void, Failure>;
}

export const unpaced: Pacer = { turn: () => Effect.void, editTurn: () => Effect.void };

export const makePacer: Effect.Effect<Pacer> = Effect.gen(function* () {
  const clock = yield* Clock.Clock;
  /** When each chat has its whole burst again. Each message moves that on by one interval. */
  const idleAt = new Map<string, number>();
  const now = (): number => elapsed(clock);
  const busyFor = (key: string): number => Math.max(0, Math.floor((idleAt.get(key) ?? -Infinity) - now()));

  const take = (key: string, { burst, intervalMs }: Rate): Effect.Effect<void, Failure> =>
    Effect.suspend(() => {
      const wait = busyFor(key) - (burst - 1) * intervalMs;
      if (wait > MAX_WAIT_MS) {
        const foreseen = key === ALL ? "adapter" : "channel";
        return Effect.fail(new Failure({ status: 429, description: "paced", retryAfterMs: wait, foreseen }));
      }
      idleAt.set(key, Math.max(now(), idleAt.get(key) ?? -Infinity) + intervalMs);
      return wait > 0 ? Effect.sleep(wait) : Effect.void;
    });

  const turn: Pacer["turn"] = (chatId) =>
    Effect.andThen(take(chatId, chatId.startsWith("-") ? GROUP : PRIVATE), take(ALL, OVERALL));

  const editTurn: Pacer["editTurn"] = (chatId) =>
    Effect.suspend(() => {
      const wait = busyFor(chatId);
      return wait > 0 ? Effect.delay(editTurn(chatId), wait) : turn(chatId);
    });

  return { turn, editTurn };
});
