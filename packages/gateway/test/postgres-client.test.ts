/** Transactions on a connection that responds slowly, as no real server can be made to on a test clock. */
import { expect, it } from "@effect/vitest";
import { Clock, Effect, Fiber } from "effect";
import { TestClock } from "effect/testing";
import { clientOn } from "../src/store/postgres-client.ts";

/** Gives the result of one transaction, whose statements each take as many seconds as they say. */
const transact = Effect.fnUntraced(function* (seconds) {
  const query = (text) =>
    Effect.delay(Effect.succeed({ rows: [], command: text }), 1000 * (Number(text) || 0));
  const pool = { get: Effect.succeed({ query }), invalidate: () => Effect.void };
  const sql = yield* clientOn(pool, 1, yield* Clock.Clock);
  const statements = Effect.forEach(seconds, (each) => sql.unsafe(String(each)));
  const running = yield* Effect.forkChild(Effect.result(sql.withTransaction(statements)));
  yield* TestClock.adjust("2 minutes");
  return yield* Fiber.join(running);
});

it.effect("a transaction may take any time, for as long as the server responds", () =>
  Effect.map(transact([14, 14, 14, 14]), (result) => expect(result._tag).toBe("Success")),
);

it.effect("a transaction fails once the server has been silent for 15 seconds", () =>
  Effect.map(transact([14, 16]), ({ failure }) =>
    expect(failure.message).toContain("no response within 15 seconds"),
  ),
);
