/** The adapter of docs/adapters.md, against the built library. */
import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "@effect/vitest";
import { Bots, embeddedGateway } from "crumble-gateway";
import { FakeBots, testAdapter } from "crumble-gateway/testing";
import { Effect, Layer, Logger } from "effect";
import { pigeonPlugin } from "../scratchpad/pigeon.ts";
import { pigeonHarness } from "./pigeon-server.ts";

const read = (path) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");
const until = (probe) => Effect.promise(() => vi.waitUntil(probe, { timeout: 30_000, interval: 5 }));

describe("the kit", () => testAdapter({ test: it, harness: pigeonHarness, lacks: ["mentions"] }));

it.live("answers the owner, and no one else, through the gateway", () =>
  Effect.gen(function* () {
    const pigeon = yield* Effect.acquireRelease(Effect.promise(pigeonHarness), ({ stop }) =>
      Effect.sync(stop),
    );
    const gateway = embeddedGateway({
      database: ":memory:",
      plugins: [pigeonPlugin],
      settings: { ...pigeon.settings, "pigeon:token": pigeon.token },
      adapters: {
        pigeon: { enabled: true, ownerId: "owner", allowDirectMessages: true, defaultBotId: "ada" },
      },
    });
    yield* Effect.provideService(Layer.build(gateway), Bots, new FakeBots("ada").service);
    yield* until(pigeon.openConnections);
    pigeon.say({ text: "let me in", from: "stranger" });
    const replyTo = pigeon.say({ text: "hello" });
    yield* until(() => pigeon.shown().length);
    expect(pigeon.shown()).toMatchObject([{ text: "ada heard: hello", channelId: "@owner", replyTo }]);
  }).pipe(Effect.scoped, Effect.provide(Logger.layer([]))),
);

it("is on the page exactly as in the file", () => {
  const walk = /^## A complete adapter$(.*?)^## /ms.exec(read("docs/adapters.md"))[1];
  const blocks = Array.from(walk.matchAll(/^```ts\n(.*?)^```$/gms), ([, code]) => code);
  expect(blocks.join("\n")).toBe(read("scratchpad/pigeon.ts"));
});
