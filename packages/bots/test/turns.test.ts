import { expect, it } from "@effect/vitest";
import { Effect, Fiber, Redacted } from "effect";
import { input, setUp } from "./harness.ts";

const hang = { text: "so far", cut: "hang" };

const failWrites = (sql, kind) =>
  sql.unsafe(`CREATE TRIGGER broken BEFORE ${kind} ON turns BEGIN SELECT RAISE(FAIL, 'no room'); END`);

it.effect("echo repeats its input, and the transcript keeps both", () =>
  Effect.gen(function* () {
    const { ask, store } = yield* setUp();
    expect(yield* ask("r", " @echo <think>hi ", "dm", "echo")).toBe(" @echo <think>hi ");
    expect(yield* store.transcript("echo")).toMatchObject([
      { question: " @echo <think>hi ", answer: " @echo <think>hi ", state: "answered", author: "owner" },
    ]);
  }),
);

it.effect("a request is one turn: submitted at once, again later, and after a restart", () =>
  Effect.gen(function* () {
    const { ask, model, stop, start } = yield* setUp();
    const answers = yield* Effect.all([ask("r", "a"), ask("r", "a")], { concurrency: 2 });
    answers.push(yield* ask("r", "changed"));
    yield* stop;
    answers.push(yield* (yield* start).ask("r", "a"));
    expect(answers).toEqual(Array(4).fill("You said: a"));
    expect(model.calls).toHaveLength(1);
  }),
);

it.effect("a failure is read back after a restart without another call", () =>
  Effect.gen(function* () {
    const { ask, model, stop, start } = yield* setUp();
    model.script({ status: 401 });
    const { advice } = yield* Effect.flip(ask("r", "a"));
    expect(advice).toContain("secret set bots.ada:apiKey");
    yield* stop;
    expect(yield* Effect.flip((yield* start).ask("r", "a"))).toMatchObject({ reason: "failed", advice });
    expect(model.calls).toHaveLength(1);
  }),
);

it.effect("a stop leaves turns open, and submit or answer runs them again", () =>
  Effect.gen(function* () {
    const { bots, model, called, stop, start, store } = yield* setUp();
    model.script(hang);
    yield* bots.submit(input("1", "a"));
    yield* bots.submit(input("2", "b"));
    const call = yield* called(0);
    yield* stop;
    expect(yield* Effect.promise(() => call.aborted)).toBe(true);
    expect((yield* store.transcript("ada")).map((turn) => turn.state)).toEqual(["open", "open"]);
    expect((yield* Effect.flip(bots.submit(input("3", "c")))).reason).toBe("unavailable");
    const next = yield* start;
    expect(yield* next.ask("1", "a")).toBe("You said: a");
    expect(yield* next.bots.answer("2")).toBe("You said: b");
  }),
);

it.effect("a destination's turns run in order, and hold up no other destination", () =>
  Effect.gen(function* () {
    const { bots, ask, model, called, seen } = yield* setUp();
    const slow = Promise.withResolvers();
    model.script(() => slow.promise);
    yield* bots.submit(input("1", "secret"));
    yield* bots.submit(input("2", "second"));
    const waiter = yield* Effect.forkChild(bots.answer("1"));
    yield* called(0);
    expect(yield* ask("3", "public", "channel")).toBe("You said: public");
    expect(model.calls).toHaveLength(2);
    yield* Fiber.interrupt(waiter);
    slow.resolve("first");
    expect(yield* bots.answer("2")).toBe("You said: second");
    expect(seen(2)).toEqual(["secret", "first", "second"]);
    yield* ask("4", "more", "channel");
    expect(seen(3)).toEqual(["public", "You said: public", "more"]);
  }),
);

it.effect("cancel ends a running, a waiting and a cut-off turn, and no other", () =>
  Effect.gen(function* () {
    const { bots, ask, model, called, store, seen } = yield* setUp();
    model.script(hang);
    yield* store.open(input("cut-off", "z"));
    yield* bots.submit(input("running", "a"));
    yield* bots.submit(input("waiting", "b"));
    const call = yield* called(0);
    for (const id of ["waiting", "running", "cut-off"]) {
      yield* bots.cancel(id);
      expect((yield* store.find(id)).state).toBe("cancelled");
      expect((yield* Effect.flip(ask(id, "again"))).reason).toBe("cancelled");
    }
    expect(yield* Effect.promise(() => call.aborted)).toBe(true);
    yield* bots.cancel("later");
    yield* ask("later", "c");
    yield* bots.cancel("later");
    expect(yield* bots.answer("later")).toBe("You said: c");
    expect(seen(1)).toEqual(["c"]);
  }),
);

it.effect("submit is unavailable while the question cannot be stored", () =>
  Effect.gen(function* () {
    const { ask, sql, model } = yield* setUp();
    yield* failWrites(sql, "INSERT");
    expect((yield* Effect.flip(ask("r", "a"))).reason).toBe("unavailable");
    yield* sql`DROP TRIGGER broken`;
    expect(yield* ask("r", "a")).toBe("You said: a");
    expect(model.calls).toHaveLength(1);
  }),
);

it.effect("an answer is kept until it can be stored", () =>
  Effect.gen(function* () {
    const { ask, sql, model, skipPause, store } = yield* setUp();
    yield* failWrites(sql, "UPDATE");
    const asking = yield* Effect.forkChild(ask("r", "a"));
    yield* skipPause;
    expect(asking.pollUnsafe()).toBeUndefined();
    yield* sql`DROP TRIGGER broken`;
    yield* Effect.forkChild(Effect.forever(skipPause));
    expect(yield* Fiber.join(asking)).toBe("You said: a");
    expect((yield* store.find("r")).answer).toBe("You said: a");
    expect(model.calls).toHaveLength(1);
  }),
);

it.effect("reload takes up new keys and bots; a disabled bot keeps its answers and takes no more", () =>
  Effect.gen(function* () {
    const { bots, ask, model, store, ada, secrets, reload } = yield* setUp();
    secrets.set("bots.ada:apiKey", Redacted.make("new"));
    yield* reload;
    yield* ask("1", "a");
    expect(model.calls[0].authorization).toBe("Bearer new");
    yield* store.open(input("cut-off", "b"));
    yield* store.saveConfigs([{ ...ada, name: "Ada L", enabled: false }]);
    yield* reload;
    expect(yield* bots.list).toMatchObject([{ id: "ada", name: "Ada L", enabled: false }]);
    expect(yield* ask("1", "a")).toBe("You said: a");
    expect((yield* Effect.flip(ask("cut-off", "b"))).advice).toContain("disabled");
    expect((yield* Effect.flip(ask("2", "c"))).reason).toBe("unknown-bot");
    expect(yield* store.find("2")).toBeUndefined();
  }),
);

it.effect("the history in memory is the one that a restart reads, whatever the lengths", () =>
  Effect.gen(function* () {
    const seen = [];
    for (const restarts of [false, true]) {
      const { model, start, ...first } = yield* setUp({ historyChars: 100 });
      let { ask, stop } = first;
      for (const [turn, length] of [1, 9, 30, 2, 200, 3, 44, 45, 1, 1, 60].entries()) {
        yield* ask(`r${turn}`, "x".repeat(length));
        if (restarts) ({ ask, stop } = yield* Effect.andThen(stop, start));
      }
      seen.push(model.calls.map((call) => call.messages));
    }
    expect(seen[0].some((messages) => messages.length > 3)).toBe(true);
    expect(seen[0]).toEqual(seen[1]);
  }),
);

it.effect("the gateway's turn is in the transcript by its next commit, and no commit passes it", () =>
  Effect.gen(function* () {
    const { bots, sql, store } = yield* setUp();
    yield* failWrites(sql, "UPDATE");
    const owner = { approve: () => Effect.succeed(false) };
    expect(yield* Effect.flatMap(bots.submit(input("r", "a", "dm", "echo"), owner), bots.answer)).toBe("a");
    yield* Effect.flip(store.flush);
    yield* sql`DROP TRIGGER broken`;
    yield* store.flush;
    expect(yield* store.transcript("echo")).toMatchObject([{ question: "a", answer: "a" }]);
  }),
);
