/** What the gateway has been given by the time that a resumed connection counts as connected. */
import { ClientEvent, Failure } from "@crumble/discord/client";
import { makeFakeDiscord } from "@crumble/discord/testing/fake-client";
import { IDS } from "@crumble/discord/testing/simulator/world";
import { StoreError } from "@crumble/gateway/store-error";
import { expect, it } from "@effect/vitest";
import { Effect, Queue } from "effect";
import { TestClock } from "effect/testing";
import { makeHost, simulate } from "./host.ts";

const telling = (told) => ({
  onMessage: ({ text }) => Queue.offer(told, text),
  onStatus: (status) => (status === "error" ? Effect.void : Queue.offer(told, status)),
  onGap: Queue.offer(told, "gap"),
});

it.live("hands over a whole replay first, also a message in a thread that has to be looked up", () =>
  Effect.gen(function* () {
    const told = yield* Queue.unbounded();
    const { discord, connect } = yield* simulate({}, {}, telling(told));
    yield* connect;
    yield* Queue.clear(told);
    discord.disconnect();
    const texts = Array.from({ length: 300 }, (_, n) => discord.say(`m${n}`).content);
    discord.say("/stop", { channelId: discord.addThread(discord.ids.channels[0], { archived: true }) });
    expect(yield* Queue.takeN(told, 303)).toEqual(["disconnected", ...texts, "/stop", "connected"]);
  }),
);

const resuming = Effect.fnUntraced(function* (...lookUps) {
  const fake = makeFakeDiscord();
  const told = yield* Queue.unbounded();
  yield* fake.adapter.connect((yield* makeHost(telling(told))).host);
  yield* Queue.clear(told);
  const thread = fake.world.addThread(fake.world.channelIds[0], true);
  fake.answers.push(...lookUps.map(Effect.as(thread)));
  const message = fake.world.post({ channelId: thread.id, authorId: IDS.owner, text: "/stop" });
  const data = JSON.parse(JSON.stringify(fake.world.asEvent(message)));
  fake.emit(ClientEvent.Dropped());
  fake.emit(ClientEvent.Dispatch({ type: "MESSAGE_CREATE", data }));
  fake.emit(ClientEvent.Dispatch({ type: "RESUMED", data: {} }));
  return { fake, after: (time) => Effect.andThen(TestClock.adjust(time), Queue.clear(told)) };
});

it.effect("reports a gap first when the look-up fails, and waits as long as a 429 says", () =>
  Effect.gen(function* () {
    const limited = Effect.fail(Failure.Limited({ waitMs: 40_000, global: false, foreseen: false }));
    const { after } = yield* resuming(limited, Effect.void);
    expect(yield* after("39 seconds")).toEqual(["disconnected", "gap", "connected"]);
    expect(yield* after("3 seconds")).toEqual(["/stop"]);
  }),
);

it.effect("stays disconnected when the socket drops again during the look-up", () =>
  Effect.gen(function* () {
    const { fake, after } = yield* resuming(Effect.sleep("5 seconds"));
    fake.emit(ClientEvent.Dropped());
    expect(yield* after("6 seconds")).toEqual(["disconnected", "/stop"]);
  }),
);

it.effect("reports each deletion again until it is stored", () =>
  Effect.gen(function* () {
    const fake = makeFakeDiscord();
    const stored = [];
    let isFull = true;
    const onDeleted = ({ messageId }) =>
      isFull
        ? Effect.fail(new StoreError({ reason: "full", message: "" }))
        : Effect.sync(() => stored.push(messageId));
    yield* fake.adapter.connect((yield* makeHost({ onDeleted })).host);
    fake.emit(ClientEvent.Dispatch({ type: "MESSAGE_DELETE", data: { channel_id: IDS.dm, id: "4" } }));
    fake.emit(
      ClientEvent.Dispatch({ type: "MESSAGE_DELETE_BULK", data: { channel_id: IDS.dm, ids: ["5", "6"] } }),
    );
    yield* TestClock.adjust("5 seconds");
    isFull = false;
    yield* TestClock.adjust("1 minute");
    expect(stored.toSorted()).toEqual(["4", "5", "6"]);
  }),
);
