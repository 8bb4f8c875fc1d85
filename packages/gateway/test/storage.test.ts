import { describe, expect, it } from "@effect/vitest";
import { Context, Effect } from "effect";
import { copyDatabase } from "../src/store/backup.ts";
import { Database } from "../src/store/database.ts";
import { StoreError } from "../src/store-error.ts";
import { transportError } from "../src/testing/fake-platform.ts";
import { tempFile } from "./support/temp-file.ts";
import { forgetful, HOUR, longAnswer, makeWorld, MINUTE, onAttempt, partsOf } from "./support/world.ts";

const history = true;
const room = { channelId: "room" };
/** Only SQLite is backed up by the gateway. */
const onSqlite = { filename: ":memory:" };

describe("storage and limits", () => {
  it.effect("an answer waits for a full disk to clear, and a part that was sent is not sent again", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ platform: forgetful() });
      const fill = Effect.sync(
        () => (world.storageFault = new StoreError({ reason: "full", message: "full" })),
      );
      world.bots.reply = () => Effect.andThen(fill, longAnswer(2));
      onAttempt(world, 1, (accept) => Effect.andThen(fill, accept));
      yield* world.say("hi");
      for (const sent of [0, 1, 2]) {
        yield* world.pass(MINUTE);
        expect(world.platform.texts()).toEqual(partsOf(sent));
        world.storageFault = undefined;
      }
    }),
  );

  it.effect("an answer of over a million characters gives a notice", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld({ platform: forgetful(2000) });
      world.bots.reply = () => Effect.succeed("x".repeat(1_000_001));
      yield* world.say("hi");
      expect(world.platform.texts()).toEqual([expect.stringMatching(/too long/)]);
    }),
  );

  it.effect("the message after 10,000 waiting ones gets a notice at once", () =>
    Effect.gen(function* () {
      const world = yield* makeWorld();
      world.bots.reply = () => Effect.never;
      const messages = yield* Effect.forEach(Array(10_000), () => world.platform.write("hi"));
      yield* Effect.forEach(messages, (message) => world.platform.deliver(message), {
        concurrency: "unbounded",
      });
      expect(world.platform.sent).toEqual([]);
      yield* world.say("one more");
      expect(world.platform.texts()).toEqual([expect.stringMatching(/Too many/)]);
    }),
  );
});

describe("a gateway that starts from a backup", () => {
  /** At the copy, one receipt is half sent and two wait for their bot. The original finishes all but the last. */
  const restore = Effect.fnUntraced(function* (hasHistory) {
    const platform = forgetful();
    const filename = yield* tempFile;
    const original = yield* makeWorld({ history: hasHistory, platform, ...onSqlite });
    original.bots.reply = ({ text }) =>
      text === "half sent"
        ? longAnswer(3)
        : text === "slow"
          ? Effect.delay(Effect.succeed("slow answer"), MINUTE)
          : Effect.never;
    platform.onSend = (_, accept) =>
      platform.sent.length === 0 ? accept : Effect.fail(transportError({ status: 503 }));
    yield* original.say("half sent", room);
    yield* original.say("slow", { channelId: "hall" });
    yield* original.say("never answered", { channelId: "hall" });
    yield* original.command(copyDatabase(filename));
    platform.onSend = undefined;
    original.bots.reply = ({ text }) => (text === "later" ? Effect.succeed("later answer") : Effect.never);
    yield* original.say("later", room);
    yield* original.pass(HOUR);
    yield* original.kill;
    yield* platform.write("missed", room);
    const before = platform.sent.length;
    const restored = yield* makeWorld({ history: hasHistory, platform, filename });
    yield* restored.pass(MINUTE);
    return { restored, added: platform.texts().slice(before) };
  });

  it.effect("does only what the original left undone", () =>
    Effect.gen(function* () {
      const { added } = yield* restore(true);
      expect(added.toSorted()).toEqual(["ada heard: missed", "ada heard: never answered"]);
    }),
  );

  it.effect("fails visibly what it cannot check", () =>
    Effect.gen(function* () {
      const { restored, added } = yield* restore(false);
      expect(added.join(" ")).toMatch(/^I gave up on answering.*“slow”.*“never answered”/s);
      expect(added.join(" ")).not.toMatch(/part|answer$|heard/);
      const { failed } = yield* restored.store.report({ limit: 9 });
      expect(failed.filter((receipt) => /backup/.test(receipt.reason))).toHaveLength(3);
    }),
  );
});

it.effect.each(["before", "after"])(
  "a backup from %s a question does not run it again if the owner stopped it",
  (when) =>
    Effect.gen(function* () {
      const options = { history, traits: { ada: { hasSideEffects: true } } };
      const filename = yield* tempFile;
      const original = yield* makeWorld({ ...options, ...onSqlite });
      original.bots.reply = () => Effect.never;
      if (when === "before") yield* original.command(copyDatabase(filename));
      yield* original.say("drop the database");
      if (when === "after") yield* original.command(copyDatabase(filename));
      yield* original.say("/stop");
      yield* original.stop;
      const restored = yield* makeWorld({ ...options, filename, platform: original.platform });
      yield* restored.pass(HOUR);
      expect(restored.bots.submissions).toEqual([]);
      expect(restored.platform.texts()).toEqual(["Stopped 1 turn."]);
    }),
);

it.effect("a write that changes nothing does not declare a full disk cured", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld({ filename: yield* tempFile });
    const [{ page_count }] = yield* world.sql`PRAGMA page_count`;
    yield* world.sql.unsafe(`PRAGMA max_page_count = ${page_count}`);
    yield* Effect.flip(world.say("x".repeat(30_000)));
    yield* world.settle;
    const { fault } = Context.get(world.storage, Database);
    expect((yield* fault)?.reason).toBe("full");
    yield* world.platform.host.onDeleted({ channelId: "not allowed", messageId: "9" });
    expect([(yield* fault)?.reason, world.logs.filter((l) => l.includes("written again")).length]).toEqual([
      "full",
      0,
    ]);
  }),
);

it.effect("an answer that has failed keeps its place until that is stored", () =>
  Effect.gen(function* () {
    const world = yield* makeWorld();
    world.bots.reply = ({ text }) => longAnswer(2, text);
    onAttempt(world, 1, () => Effect.delay(Effect.fail(transportError({ permanent: true })), 1));
    for (const text of ["first", "second"]) yield* world.say(text, room);
    world.storageFault = new StoreError({ reason: "full", message: "full" });
    yield* world.pass(MINUTE);
    yield* world.kill;
    world.storageFault = undefined;
    yield* world.start;
    expect(world.platform.texts()).toEqual([...partsOf(2, "first"), ...partsOf(2, "second")]);
  }),
);
