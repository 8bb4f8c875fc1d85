/** Keeps questions back while older ones may still come out of their chat's history, then lets them go in the order written. */
import { Context, Effect, FiberSet, Latch, Layer } from "effect";
import { CatchUp } from "../catch-up/catch-up.ts";
import { type Chat, type ChatKey, chatKey } from "../chat.ts";
import { Connection } from "../connection/connection.ts";
import { HOLD_DEADLINE } from "../limits.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";
import { OwnerWill, type Question } from "../turn/owner-will.ts";
import { Turns } from "../turn/turns.ts";
import { Queues, routingQueue } from "./queues.ts";

interface Held {
  readonly question: Question;
  readonly release: (question: Question) => void;
}

interface Hold {
  held: Array<Held>;
  readonly hasChanged: Latch.Latch;
}

/** Messages of one millisecond have IDs that grow like numbers. */
const byWriting = (
  { question: { id: idA, origin: a } }: Held,
  { question: { id: idB, origin: b } }: Held,
): number => {
  if (a.sentAt === undefined || b.sentAt === undefined) return idA - idB;
  const [first, second] = [a.messageId ?? "", b.messageId ?? ""];
  return a.sentAt - b.sentAt || first.length - second.length || (first < second ? -1 : 1);
};

const make = Effect.gen(function* () {
  const [store, turns, catchUp, will] = yield* Effect.all([Store, Turns, CatchUp, OwnerWill]);
  const [queues, connection] = yield* Effect.all([Queues, Connection]);
  const fork = yield* FiberSet.makeRuntime<never, void, never>();
  const holds = new Map<ChatKey, Hold>();

  /** Questions that come meanwhile join the hold, so that none overtakes these. */
  const release = Effect.fnUntraced(function* (
    hold: Hold,
    isDue: (question: Question) => boolean,
  ): Effect.fn.Return<void> {
    const going = new Set(hold.held.filter(({ question }) => isDue(question)).toSorted(byWriting));
    const rerouting = Effect.forEach(going, (held) =>
      Effect.map(
        store.reroute(held.question.id),
        (changes) => () => held.release({ ...held.question, ...changes }),
      ),
    );
    const releases = going.size > 0 ? yield* retryStorage(store.atomically(rerouting)) : [];
    // This lets a `/stop` take effect that was in the same commit.
    yield* Effect.yieldNow;
    hold.held = hold.held.filter((held) => !going.has(held));
    for (const letGo of releases) letGo();
  });

  /** What history has brought may itself have to be joined or transcribed before it can take its place. */
  const awaitOlder = (chat: Chat): Effect.Effect<void> =>
    Effect.andThen(catchUp.awaitRead(chat), queues.run(routingQueue(chat), Effect.void));

  /** History cannot be read without a connection, and no answer could be sent either, so that time does not count. */
  const deadline = Effect.andThen(connection.session, Effect.sleep(HOLD_DEADLINE));

  /** A question for a model waits a few seconds at most. One for an agent waits until the chat has been read. */
  const releaseInOrder = Effect.fnUntraced(function* (chat: Chat, hold: Hold): Effect.fn.Return<void> {
    while (hold.held.length > 0) {
      hold.hasChanged.closeUnsafe();
      const mayBeAgent = yield* turns.mayBeAgent;
      const isInOrder = yield* Effect.raceFirst(
        Effect.as(awaitOlder(chat), true),
        Effect.as(deadline, false),
      );
      yield* release(hold, ({ botId }) => (isInOrder && catchUp.isRead(chat)) || !mayBeAgent(botId));
      if (hold.held.length > 0) yield* Effect.raceFirst(awaitOlder(chat), hold.hasChanged.await);
    }
    holds.delete(chatKey(chat));
  });

  const firstForAgent = (hold: Hold): Effect.Effect<Question | undefined> =>
    Effect.map(
      turns.mayBeAgent,
      (mayBeAgent) => hold.held.find(({ question }) => mayBeAgent(question.botId))?.question,
    );

  return {
    mustHold: (chat: Chat): boolean => holds.has(chatKey(chat)) || !catchUp.isRead(chat),

    /** `release` gets the question as history has left it, perhaps with another bot or conversation. */
    add: (question: Question, release: Held["release"]): void => {
      const existing = holds.get(chatKey(question.chat));
      const hold = existing ?? { held: [], hasChanged: Latch.makeUnsafe() };
      hold.held.push({ question, release });
      hold.hasChanged.openUnsafe();
      holds.set(chatKey(question.chat), hold);
      if (!existing)
        fork(will.whileUnread(question.chat, firstForAgent(hold), releaseInOrder(question.chat, hold)));
    },

    remove: ({ id, chat }: Question): void => {
      const hold = holds.get(chatKey(chat));
      if (!hold) return;
      hold.held = hold.held.filter(({ question }) => question.id !== id);
      hold.hasChanged.openUnsafe();
    },
  };
});

export class Holds extends Context.Service<Holds>()("crumble/Holds", { make }) {
  static readonly layer = Layer.effect(this, make);
}
