import { expect, it } from "@effect/vitest";
import { Deferred, Effect, Exit, Scope } from "effect";
import { BotStore } from "../src/bot-store.ts";
import { makeTurns } from "../src/turns.ts";
import { input, setUp } from "./harness.ts";

const PARTLY_DONE = { reason: "failed", advice: expect.stringMatching(/cut off.*may be partly done/) };

/** Turns in which `ada` has the given back end. */
const turnsWith = Effect.fnUntraced(function* (store, run) {
  const scope = yield* Scope.fork(yield* Effect.scope);
  const turns = yield* makeTurns(() => ({ run })).pipe(
    Effect.provideService(BotStore, store),
    Scope.provide(scope),
  );
  return { ...turns, stop: Scope.close(scope, Exit.void) };
});

it.effect("work that has begun is never run again, whatever the bot is now, and a waiting turn runs", () =>
  Effect.gen(function* () {
    const { store, start, model } = yield* setUp();
    const begun = { 1: yield* Deferred.make(), 2: yield* Deferred.make(), 3: yield* Deferred.make() };
    const agent = yield* turnsWith(store, ({ input: { requestId }, begin }) =>
      begin.pipe(Effect.andThen(Deferred.succeed(begun[requestId], null)), Effect.andThen(Effect.never)),
    );
    yield* agent.submit(input("1", "deploy"));
    yield* agent.submit(input("2", "deploy", "channel"));
    yield* agent.submit({ ...input("3", "deploy"), destination: { adapterId: "web", channelId: "web" } });
    yield* agent.submit(input("4", "next"));
    yield* Effect.forEach(Object.values(begun), Deferred.await);
    yield* agent.stop;

    const { ask, bots } = yield* start;
    expect((yield* store.find("3")).state).toBe("failed");
    expect(yield* Effect.flip(ask("1", "deploy"))).toMatchObject(PARTLY_DONE);
    expect(yield* Effect.flip(bots.answer("2"))).toMatchObject(PARTLY_DONE);
    expect(yield* Effect.flip(bots.answer("3"))).toMatchObject(PARTLY_DONE);
    expect(yield* ask("4", "next")).toBe("You said: next");
    expect(model.calls.map(({ prompt }) => prompt)).toEqual(["next"]);
    expect((yield* store.find("1")).state).toBe("failed");
  }),
);

it.effect("a turn asks the owner of its latest submit, and nobody when there is none", () =>
  Effect.gen(function* () {
    const { store } = yield* setUp();
    const ready = yield* Deferred.make();
    const agent = yield* turnsWith(store, ({ approve }) =>
      approve
        ? Effect.andThen(Deferred.await(ready), Effect.map(approve({ title: "Run" }), String))
        : Effect.succeed("nobody"),
    );
    yield* agent.submit(input("1", "a"), { approve: () => Effect.succeed(false) });
    yield* agent.submit(input("1", "a"), { approve: () => Effect.succeed(true) });
    yield* Deferred.succeed(ready, null);
    expect(yield* agent.answer("1")).toBe("true");
    expect(yield* Effect.flatMap(agent.submit(input("2", "b")), agent.answer)).toBe("nobody");
  }),
);
