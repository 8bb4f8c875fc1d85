import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { Store } from "../src/store/store.ts";
import { transportError } from "../src/testing/fake-platform.ts";
import * as Outbox from "../src/triggers/outbox.ts";
import { forgetful, HOUR, makeWorld } from "./support/world.ts";

const TEXTS = ["one", "two", "three", "four"];

/** Its platform drops no repeats, so only a look in history can prevent one. */
const withQueue = Effect.gen(function* () {
  const world = yield* makeWorld({ platform: forgetful(), history: true });
  const { adapter } = world.platform;
  const queue = (texts) =>
    world.command(Effect.forEach(texts, (text) => Outbox.send({ adapter, text, channelId: "room" })));
  return { world, platform: world.platform, queue };
});

/** Counts the reads of history between the first and the last of the sends that `work` leads to. */
const looksBetweenSends = Effect.fnUntraced(function* (platform, work) {
  const counts = [];
  platform.onSend = (_, accept) => (counts.push(platform.reads.length), accept);
  yield* work;
  return counts.at(-1) - counts[0];
});

it.effect("a new send is not looked for in history", () =>
  Effect.gen(function* () {
    const { platform, queue } = yield* withQueue;
    const before = platform.reads.length;
    yield* queue(TEXTS);
    expect([platform.texts("room"), platform.reads.length]).toEqual([TEXTS, before]);
  }),
);

it.effect("after a crash, sends are looked for only until one is missing", () =>
  Effect.gen(function* () {
    const { world, platform, queue } = yield* withQueue;
    platform.onSend = (_, accept) => Effect.andThen(accept, Effect.never);
    yield* queue(TEXTS);
    expect(platform.texts("room")).toEqual(["one"]);
    expect(yield* looksBetweenSends(platform, world.restart)).toBe(0);
    expect(platform.texts("room")).toEqual(TEXTS);
  }),
);

it.effect("a file that an earlier format stored whole can still be read", () =>
  Effect.gen(function* () {
    const { world, platform } = yield* withQueue;
    const adapter = { ...platform.adapter, maxAttachmentBytes: 10 };
    yield* world.stop;
    const id = yield* world.command(
      Outbox.send({ adapter, text: "", channelId: "room", file: { name: "a", bytes: Uint8Array.of(1) } }),
    );
    yield* world.sql`DELETE FROM attachment_chunks`;
    yield* world.sql`UPDATE attachments SET bytes = ${Uint8Array.of(7, 8)}`;
    expect([...(yield* world.store.attachmentBytes(id))]).toEqual([7, 8]);
  }),
);

it.effect("a send that is retried is looked for, since its last attempt may have arrived", () =>
  Effect.gen(function* () {
    const { world, platform, queue } = yield* withQueue;
    platform.onSend = (_, accept) => Effect.andThen(accept, transportError({ permanent: true }));
    yield* queue(["one"]);
    yield* world.pass(HOUR);
    platform.onSend = (_, accept) => accept;
    yield* world.command(Outbox.retry());
    expect(platform.texts("room")).toEqual(["one"]);
    expect(yield* world.receipts).toContainEqual(
      expect.objectContaining({ kind: "send", state: "delivered" }),
    );
  }),
);

it.effect("a send is taken up under the configuration that it was checked against, even with no reload", () =>
  Effect.gen(function* () {
    const { world, platform } = yield* withQueue;
    const allowing = yield* world.store.configs;
    yield* world.configure({ allowedChannelIds: [] });
    yield* world.store.saveConfigs(allowing);
    const sending = Outbox.send({ adapter: platform.adapter, text: "hello", channelId: "room" });
    yield* Effect.provideService(sending, Store, world.store);
    yield* world.gateway.takeUp;
    yield* world.pass(1000);
    expect(platform.texts("room")).toEqual(["hello"]);
  }),
);
