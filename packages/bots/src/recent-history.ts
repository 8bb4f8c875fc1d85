/** The history of conversations that are going on. Reading it back for each turn would cost more than all else. */
import type { BotInput } from "@crumble/gateway/bots";
import { retryStorage } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import { type BotStore, type Exchange, MAX_HISTORY_TURNS } from "./bot-store.ts";
import { fitHistory } from "./history.ts";
import { promptOf } from "./prompt.ts";

export interface RecentHistory {
  /** Oldest first, in at most `chars` characters. */
  readonly read: (input: BotInput, chars: number) => Effect.Effect<ReadonlyArray<Exchange>>;
  /** To be told of every answer, since this process is the only one that writes them. */
  readonly add: (input: BotInput, answer: string) => void;
  /** Has one conversation read from the store next time. */
  readonly forget: (input: BotInput) => void;
  /** The same for all of them. */
  readonly clear: () => void;
}

interface Entry {
  readonly chars: number;
  readonly newestFirst: ReadonlyArray<Exchange>;
}

/** The budgets of all entries together. The conversations that have been quiet longest go first. */
const MAX_CHARS = 4_000_000;
const ENTRY_OVERHEAD = 4000;

const keyOf = ({ botId, destination, conversation }: BotInput): string =>
  JSON.stringify([botId, destination.adapterId, destination.channelId, conversation ?? ""]);

export const makeRecentHistory = (store: BotStore["Service"]): RecentHistory => {
  const entries = new Map<string, Entry>();
  let total = 0;

  const forget = (key: string): void => {
    const entry = entries.get(key);
    if (entry) total -= entry.chars + ENTRY_OVERHEAD;
    entries.delete(key);
  };

  /** Keeps whole turns only. A conversation whose newest turn has to be clipped is read from the store. */
  const keep = (key: string, chars: number, turns: ReadonlyArray<Exchange>): void => {
    forget(key);
    let room = chars;
    const newestFirst = turns
      .filter(({ question, answer }) => (room -= question.length + answer.length) >= 0)
      .slice(0, MAX_HISTORY_TURNS);
    if (newestFirst.length === 0 && turns.length > 0) return;
    entries.set(key, { chars, newestFirst });
    total += chars + ENTRY_OVERHEAD;
    for (const oldest of entries.keys()) {
      if (total <= MAX_CHARS) break;
      forget(oldest);
    }
  };

  return {
    forget: (input) => forget(keyOf(input)),
    clear: () => {
      entries.clear();
      total = 0;
    },
    read: (input, chars) =>
      Effect.suspend(() => {
        const key = keyOf(input);
        const entry = entries.get(key);
        if (entry?.chars === chars) return Effect.succeed(entry.newestFirst.toReversed());
        return Effect.map(retryStorage(store.history(input, chars)), (turns) => {
          keep(key, chars, turns);
          return fitHistory(turns, chars);
        });
      }),
    add: (input, answer) => {
      const key = keyOf(input);
      const entry = entries.get(key);
      if (entry)
        keep(key, entry.chars, [{ question: promptOf(input).toWellFormed(), answer }, ...entry.newestFirst]);
    },
  };
};
