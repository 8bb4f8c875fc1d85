/** Accounts that are starting, starting again, or being taken over. */
import { transportError } from "@crumble/gateway/testing/fake-platform";
import * as Outbox from "@crumble/gateway/triggers/outbox";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber, Latch, Layer } from "effect";
import { TestClock } from "effect/testing";
import { live, makeHost, OPEN, statusWhen, until } from "./host.ts";

it.effect("starts are spread out, and an account that is called goes ahead", () =>
  Effect.gen(function* () {
    const host = yield* makeHost();
    const accounts = yield* host.start({ startsPerSecond: 1 });
    const ids = ["a", "b", "c", "d"];
    const started = () => ids.filter((id) => host.person(id).platform.connects.length > 0);
    for (const id of ids) yield* accounts.save({ id, adapters: { fake: OPEN } });
    yield* accounts.bots("d");
    yield* Effect.all([host.person("a").connected, host.person("d").connected]);
    expect(started()).toEqual(["a", "d"]);
    yield* TestClock.adjust(1000);
    yield* host.person("b").connected;
    expect(yield* accounts.status("c")).toMatchObject({ state: "starting" });
    expect(started()).toEqual(["a", "b", "d"]);
  }),
);

describe("while an account starts", () => {
  /** Its secret does not come until the latch opens. */
  const heldUp = (someone) => {
    const [asked, given] = [Latch.makeUnsafe(), Latch.makeUnsafe()];
    someone.secret = Effect.as(Effect.andThen(asked.open, given.await), someone.token);
    return { asked: asked.await, give: given.open };
  };

  live("again after a failure, a send is not overlooked", function* (accounts, host) {
    const ann = host.person("ann");
    const secret = heldUp(ann);
    ann.layer = Layer.effectDiscard(Effect.suspend(() => ((ann.layer = undefined), Effect.fail("not yet"))));
    yield* accounts.save({ id: "ann", adapters: { fake: OPEN } });
    yield* secret.asked;
    yield* accounts.send("ann", { adapter: "fake", text: "built" });
    yield* secret.give;
    yield* ann.hears("built");
  });

  live("a call waits for it, even if a reload begins the start afresh", function* (accounts, host) {
    const ann = host.person("ann");
    const secret = heldUp(ann);
    yield* accounts.save({ id: "ann", adapters: { fake: OPEN } });
    yield* secret.asked;
    const listing = yield* Effect.forkChild(accounts.bots("ann"), { startImmediately: true });
    ann.secret = undefined;
    yield* accounts.reload("ann");
    expect(yield* Fiber.join(listing)).toMatchObject([{ id: "ada" }]);
  });
});

it.effect("what a caller has stored and never announced is found within five seconds", () =>
  Effect.gen(function* () {
    const host = yield* makeHost();
    const accounts = yield* host.start();
    const ann = yield* accounts.add("ann");
    yield* accounts.use("ann", Outbox.send({ adapter: ann.platform.adapter, text: "built" }));
    yield* TestClock.adjust("5 seconds");
    yield* ann.hears("built");

    ann.token = "ann:new";
    yield* host.sql`UPDATE accounts SET request = 'reload'`;
    yield* TestClock.adjust("5 seconds");
    yield* until(() => ann.platform.connects.at(-1).token === "ann:new");
    expect(yield* host.sql`SELECT request FROM accounts`).toEqual([{ request: null }]);
  }),
);

describe("a process that has lost an account to another", () => {
  live("cannot commit for it, and lets go", function* (accounts, host) {
    const ann = yield* accounts.add("ann");
    const old = ann.platform.host;
    yield* host.start();
    yield* until(() => ann.platform.connects.length === 2);
    const message = yield* ann.platform.write("hello");
    expect(yield* Effect.isSuccess(old.onMessage(message))).toBe(false);
    yield* until(() => !ann.platform.hosts.has(old));
    expect(yield* statusWhen(accounts, "ann", ({ state }) => state === "failed")).toMatchObject({
      error: expect.stringContaining("taken it over"),
    });
    yield* ann.platform.deliver(message);
    yield* ann.hears("ada heard: hello");
  });

  live("sends nothing more, not even an answer that it has stored", function* (accounts, host) {
    const ann = yield* accounts.add("ann");
    const refused = Latch.makeUnsafe();
    // The retry comes with no commit before it.
    ann.platform.onSend = () =>
      Effect.andThen(
        refused.open,
        transportError({ status: 429, retryAfterMs: 1000, rateLimit: { scope: "channel" } }),
      );
    yield* ann.say("hello");
    yield* refused.await;
    yield* Effect.repeat(host.sql`SELECT 1 FROM cooldowns`, { until: (rows) => rows.length > 0 });
    yield* host.sql`UPDATE accounts SET holder = 'another'`;
    yield* until(() => ann.platform.hosts.size === 0);
    expect(ann.platform.attempts).toHaveLength(1);
  });
});
