import { describe, expect } from "@effect/vitest";
import { Effect } from "effect";
import { inRoom, NOW, placeOf, question, room } from "../support/store-samples.ts";
import { contract } from "./contract.ts";

describe("a channel", () => {
  contract("is in the conversation that began last", "startConversation conversationIn", function* (store) {
    yield* store.saveStop(room, NOW);
    expect(yield* store.conversationIn(room)).toBeUndefined();
    yield* store.startConversation(inRoom("first"), NOW + 0.5);
    yield* store.startConversation(inRoom("at the same time"), NOW);
    yield* store.startConversation(inRoom("earlier"), NOW - 1);
    expect(yield* store.conversationIn(room)).toBe("at the same time");
    expect(yield* store.conversationIn(placeOf("hall"))).toBeUndefined();
    expect((yield* store.insert(question("m1"))).conversation).toBe("at the same time");
  });

  contract("keeps the fresh start of one bot", "startBotConversation botConversations", function* (store) {
    const start = { channelId: "room", botId: "ada", conversation: "second", startedAt: NOW };
    yield* store.saveStop(room, NOW, "bob");
    yield* store.startBotConversation("fake", { ...start, conversation: "first", startedAt: NOW - 1 });
    yield* store.startBotConversation("fake", start);
    expect(yield* store.botConversations("fake")).toEqual([start]);
    expect(yield* store.botConversations("other")).toEqual([]);
  });

  contract("keeps its latest stop, for all bots and for each", "saveStop wasStoppedAfter", function* (store) {
    for (const sentAt of [NOW - 9, NOW + 0.5, NOW - 5]) {
      yield* store.saveStop(room, sentAt);
      yield* store.saveStop(room, sentAt + 10, "ada");
    }
    const stopped = (sentAt) =>
      Effect.forEach([undefined, "ada", "bob"], (botId) => store.wasStoppedAfter(room, sentAt, botId));
    expect(yield* stopped(NOW - 0.5)).toEqual([true, true, true]);
    expect(yield* stopped(NOW)).toEqual([false, true, false]);
    expect(yield* stopped(NOW + 9)).toEqual([false, true, false]);
    expect(yield* stopped(NOW + 10)).toEqual([false, false, false]);
    expect(yield* stopped(undefined)).toEqual([false, false, false]);
    expect(yield* store.wasStoppedAfter(placeOf("hall"), 0, "ada")).toBe(false);
  });

  contract(
    "has the default bot that was chosen by a time",
    "saveDefaultBot defaultBotAt channelsWithDefaultBot",
    function* (store) {
      yield* store.saveDefaultBot(room, NOW, "replaced");
      yield* store.saveDefaultBot(room, NOW + 0.5, "ada");
      yield* store.saveDefaultBot(room, NOW + 20, "bob");
      yield* store.saveDefaultBot(room, NOW + 10);
      const times = [NOW - 1, NOW, NOW + 9.5, NOW + 10, NOW + 20, undefined];
      const bots = yield* Effect.forEach(times, (time) => store.defaultBotAt(room, time));
      expect(bots).toEqual([undefined, "ada", "ada", undefined, "bob", "bob"]);
      expect(yield* store.channelsWithDefaultBot("fake")).toEqual(["room"]);
      expect(yield* store.channelsWithDefaultBot("other")).toEqual([]);
    },
  );
});
