import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { TestClock } from "effect/testing";
import { onTestFinished, vi } from "vitest";
import * as Permission from "../src/connection/permission.ts";
import { Lanes } from "../src/support/lanes.ts";
import { simulate } from "./support/simulation.ts";
import { isPostgres } from "./support/storage.ts";

// On PostgreSQL, responses take real time, so a seed does not quite fix the order of events.
const SEEDS = Number(process.env.SEEDS ?? (isPostgres ? 150 : 300));
const FIRST = Number(process.env.FIRST_SEED ?? 1);

/** What went wrong in the first history that broke a promise, or that promise if one is `wanted`. */
const firstViolation = Effect.fnUntraced(function* (seeds, options, wanted = /./) {
  for (let seed = FIRST; seed < FIRST + seeds; seed++) {
    const found = yield* Effect.provide(simulate(seed, options), TestClock.layer());
    if (found.some((violation) => wanted.test(violation))) return `seed ${seed}: ${found.join("; ")}`;
  }
  return "none";
});

it.live(
  `${SEEDS} random histories keep every promise`,
  () => Effect.map(firstViolation(SEEDS), (found) => expect(found).toBe("none")),
  60_000 + SEEDS * 500,
);

describe("the simulation catches a gateway that", () => {
  const replacing = (owner, name, broken) => () => {
    const spy = vi.spyOn(owner, name).mockImplementation(broken);
    onTestFinished(() => spy.mockRestore());
  };
  const withStore = (changes) => () => ({ tamper: (store) => ({ ...store, ...changes(store) }) });
  const neverInDoubt = (store) => ({
    pending: (...args) =>
      Effect.map(store.pending(...args), ({ receipts, ...rest }) => ({
        ...rest,
        receipts: receipts.map((receipt) =>
          receipt._tag === "Sending" ? { ...receipt, source: "new" } : receipt,
        ),
      })),
  });

  it.live.each([
    [
      "checks permission only on arrival",
      replacing(Permission, "reasonToEnd", () => {}),
      /without permission/,
    ],
    [
      "has no queues",
      replacing(Lanes.prototype, "join", () => ({
        isFirst: () => true,
        whenFirst: (start) => start(),
        leave() {},
      })),
      /between|later/,
    ],
    ["does not record its previews", withStore(() => ({ savePreview: () => Effect.void })), /preview/],
    [
      "does not apply /stop",
      withStore(() => ({ withdraw: () => Effect.succeed(new Set()) })),
      /after it was stopped/,
    ],
    [
      "records /stop, and goes on",
      withStore((store) => ({ withdraw: (...args) => Effect.as(store.withdraw(...args), new Set()) })),
      /after it had ended/,
    ],
    ["does not record its losses", withStore(() => ({ saveLoss: () => Effect.void })), /nor explained/],
    ["joins nothing", withStore(() => ({ lastUnrouted: () => Effect.undefined })), /only a piece/],
    ["loses an edit", withStore(() => ({ savePieces: () => Effect.void })), /without its edit/],
    ["forgets the keys of triggers", withStore(() => ({ saveKey: () => Effect.void })), /two receipts/],
    ["forgets its gaps", withStore(() => ({ saveGap: () => Effect.void })), /was lost/],
    ["does not look for a send after a crash", withStore(neverInDoubt), /repeated/],
  ])("%s", ([, sabotage, expected]) =>
    Effect.map(firstViolation(300, sabotage(), expected), (found) => expect(found).toMatch(expected)),
  );
});
