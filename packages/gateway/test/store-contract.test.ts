/** What every Store must do, whichever database it is on. */
import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { covered } from "./store-contract/contract.ts";
import { freshDatabase, storeOf } from "./support/storage.ts";

await import("./store-contract/adapters.ts");
await import("./store-contract/conversations.ts");
await import("./store-contract/receipts.ts");
await import("./store-contract/endings.ts");
await import("./store-contract/turns.ts");
await import("./store-contract/deliveries.ts");
await import("./store-contract/triggers.ts");
await import("./store-contract/commits.ts");
await import("./store-contract/values.ts");

it.effect("the contract covers every operation", () =>
  Effect.map(Effect.provide(storeOf("default"), freshDatabase()), (store) =>
    expect([...covered].toSorted()).toEqual(Object.keys(store).toSorted()),
  ),
);
