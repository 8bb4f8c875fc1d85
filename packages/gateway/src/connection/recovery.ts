/** Signs that the platform works again, which end the waits after failed requests early. */
import { Context, Duration, Effect, Layer, Schedule } from "effect";
import type { Place } from "../abilities.ts";
import { type Chat, type ChatKey, chatKey, type OwnerDm } from "../chat.ts";

/** A sign about the chat itself or about the whole connection is `direct`. One from another chat says less. */
export type Sign = "direct" | "elsewhere";

const make = Effect.sync(() => {
  const listeners = new Set<(key?: ChatKey) => void>();
  const announce = (key?: ChatKey): void => listeners.forEach((listener) => listener(key));

  const nextSign = (
    chat: Chat,
    { fromElsewhere }: { readonly fromElsewhere: boolean },
  ): Effect.Effect<Sign> =>
    Effect.callback((resume) => {
      const listener = (key = chatKey(chat)): void => {
        const sign = key === chatKey(chat) ? "direct" : "elsewhere";
        if (sign === "elsewhere" && !fromElsewhere) return;
        listeners.delete(listener);
        // The yield lets a `/stop` take effect that was committed together with the message that gave the sign.
        resume(Effect.as(Effect.yieldNow, sign));
      };
      listeners.add(listener);
      return Effect.sync(() => listeners.delete(listener));
    });

  return {
    /** The owner has written there, or a send has arrived. */
    chatWorks: (chat: Place | OwnerDm): void => announce(chatKey(chat)),
    /** There is a new connection. */
    allMayWork: (): void => announce(),
    nextSign,

    /**
     * Lets a sign end each wait of the schedule. Traffic in other chats does so only after five seconds, so that it
     * cannot turn a chat that is broken into a stream of requests. Give the schedule its limits first.
     */
    wokenBySigns: <Input>(
      chat: Chat,
      schedule: Schedule.Schedule<unknown, Input>,
      alsoEndedBy: Effect.Effect<void> = Effect.never,
    ): Schedule.Schedule<unknown, Input> =>
      Schedule.modifyDelay(schedule, ({ duration }) =>
        Effect.raceAllFirst([
          Effect.sleep(duration),
          alsoEndedBy,
          nextSign(chat, { fromElsewhere: false }),
          Effect.delay(nextSign(chat, { fromElsewhere: true }), "5 seconds"),
        ]).pipe(Effect.as(Duration.zero)),
      ),
  };
});

export class Recovery extends Context.Service<Recovery>()("crumble/Recovery", { make }) {
  static readonly layer = Layer.effect(this, make);
}
