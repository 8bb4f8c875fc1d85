import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { TestClock } from "effect/testing";
import { agentBot } from "../src/testing/agent-bot.ts";
import { tempFolder } from "./agent-harness.ts";
import { input, makeOwner, setUp } from "./harness.ts";

describe("a deleted message leaves the model's context", () => {
  it.effect("now and after a restart, gives back its room, and stays in the transcript", () =>
    Effect.gen(function* () {
      const { bots, ask, model, seen, store, stop, start } = yield* setUp({ historyChars: 40 });
      model.reply = () => "ok";
      yield* ask("1", "before");
      yield* ask("2", "hunter2".repeat(20));
      yield* ask("3", "after");
      expect([yield* bots.retract("2"), yield* bots.retract("2")]).toEqual([true, true]);
      yield* ask("4", "again");
      expect(seen(-1)).toEqual(["before", "ok", "after", "ok", "again"]);
      yield* (yield* Effect.andThen(stop, start)).ask("5", "last");
      expect(seen(-1)).toEqual(["before", "ok", "after", "ok", "again", "ok", "last"]);
      expect((yield* store.transcript("ada"))[1]).toMatchObject({
        question: "hunter2".repeat(20),
        answer: "ok",
      });
    }),
  );

  it.effect.each(["runs", "has its answer, which is not yet written"])("while its turn %s", (moment) =>
    Effect.gen(function* () {
      const { bots, ask, model, called, seen, store } = yield* setUp();
      const slow = Promise.withResolvers();
      model.script(() => slow.promise);
      yield* bots.submit(input("1", "hunter2"), makeOwner());
      yield* called(0);
      expect(yield* store.find("1")).toBeUndefined();
      if (moment === "runs") expect(yield* bots.retract("1")).toBe(true);
      slow.resolve("ok");
      expect(yield* bots.answer("1")).toBe("ok");
      if (moment !== "runs") expect(yield* bots.retract("1")).toBe(true);
      yield* ask("2", "again");
      expect(seen(1)).toEqual(["again"]);
    }),
  );

  it.effect("when its turn was cut off, and runs again", () =>
    Effect.gen(function* () {
      const { bots, ask, seen, leaveOpen } = yield* setUp();
      yield* leaveOpen(input("1", "hunter2"));
      yield* bots.retract("1");
      yield* ask("1", "hunter2");
      yield* ask("2", "again");
      expect(seen(1)).toEqual(["again"]);
    }),
  );

  it.effect("of a later turn that is waiting for the server", () =>
    Effect.gen(function* () {
      const { bots, ask, model, seen, nextPause } = yield* setUp();
      yield* ask("1", "hunter2");
      model.script({ status: 503 });
      yield* bots.submit(input("2", "again"));
      const pause = yield* nextPause;
      yield* bots.retract("1");
      yield* TestClock.adjust(pause);
      yield* bots.answer("2");
      expect(seen(2)).toEqual(["again"]);
    }),
  );

  it.effect("of an agent, which leaves the session that was given it, and no other", () =>
    Effect.gen(function* () {
      const { bots, ask, store, reload } = yield* setUp();
      yield* Effect.andThen(store.saveConfigs([agentBot(yield* tempFolder)]), reload);
      const tell = (id, text) => ask(id, text, "dm", "coder");
      yield* tell("1", "say first");
      yield* tell("2", "say hunter2");
      yield* bots.retract("2");
      expect(yield* tell("3", "history")).toMatch(/^\[\]\n\n.*started without that context/);
      yield* bots.retract("1");
      expect(yield* tell("4", "history")).toBe("[history;]");
    }),
  );
});

it.effect("a stranger's deleted message costs no write", () =>
  Effect.gen(function* () {
    const { bots, sql } = yield* setUp();
    yield* sql`PRAGMA query_only = ON`;
    expect(yield* bots.retract("unknown")).toBe(false);
  }),
);

it.effect("a question can be read back, unless it is unknown, deleted or erased", () =>
  Effect.gen(function* () {
    const { bots, ask, model, store } = yield* setUp();
    model.script({ status: 400 }, { cut: "hang" });
    yield* Effect.flip(ask("failed", "@ada why?"));
    yield* bots.submit(input("running", "how?"), makeOwner());
    const questions = Effect.forEach(["failed", "running", "unknown"], bots.question);
    expect(yield* questions).toEqual(["@ada why?", "how?", undefined]);
    yield* bots.retract("running");
    expect(yield* questions).toEqual(["@ada why?", undefined, undefined]);
    yield* store.erase({});
    expect(yield* bots.question("failed")).toBeUndefined();
  }),
);
