/** For how long the gateway has been unable to hear the owner, because it was disconnected, asleep or could not read a chat. */
import { Clock, Context, Effect, Function, Layer } from "effect";
import { type Chat, type ChatKey, chatKey } from "../chat.ts";
import { stopwatch } from "../support/time.ts";
import { Connection } from "./connection.ts";
import { Inbox } from "./inbox.ts";

const WATCH_INTERVAL = 30_000;

const make = Effect.gen(function* () {
  const [connection, inbox, clock] = yield* Effect.all([Connection, Inbox, Clock.Clock]);
  const unread = new Map<ChatKey, { waiters: number; total: () => number }>();
  let slept = 0;
  let sinceWatchBegan: (() => number) | undefined;

  /** Nothing announces that a machine has slept. It shows only as a timer that is long overdue. */
  const checkForSleep = Effect.suspend(() => {
    const overdue = (sinceWatchBegan?.() ?? 0) - WATCH_INTERVAL;
    if (overdue < WATCH_INTERVAL) return Effect.void;
    slept += overdue;
    sinceWatchBegan = stopwatch(clock);
    return inbox.reportGap;
  });

  const fromAllChats = (): number => connection.downtime() + slept;

  return {
    /** Milliseconds in all. */
    from: (chat: Chat): number => fromAllChats() + (unread.get(chatKey(chat))?.total() ?? 0),
    /** Counts the time that `reading` takes as absence from the chat, once however many wait for it. */
    countUnread: <A>(chat: Chat, reading: Effect.Effect<A>): Effect.Effect<A> =>
      Effect.suspend(() => {
        const time = unread.get(chatKey(chat)) ?? { waiters: 0, total: () => 0 };
        unread.set(chatKey(chat), time);
        if (time.waiters++ === 0) {
          const [past, waited, awayBefore] = [time.total(), stopwatch(clock), fromAllChats()];
          time.total = () => past + Math.max(0, waited() - (fromAllChats() - awayBefore));
        }
        const stopCounting = Effect.sync(() => {
          if (--time.waiters === 0) time.total = Function.constant(time.total());
        });
        return Effect.ensuring(reading, stopCounting);
      }),
    checkForSleep,
    /** Watches for one interval. Repeat it while there is work, and not otherwise, so that an idle process stays idle. */
    watch: Effect.gen(function* () {
      sinceWatchBegan = stopwatch(clock);
      yield* Effect.delay(checkForSleep, WATCH_INTERVAL);
      sinceWatchBegan = undefined;
    }),
  };
});

export class Absence extends Context.Service<Absence>()("crumble/Absence", { make }) {
  static readonly layer = Layer.effect(this, make);
}
