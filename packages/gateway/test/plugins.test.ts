import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { GatewayTransportError } from "../src/adapter.ts";
import { fromPromises } from "../src/promise-adapter.ts";
import { FakePlatform } from "../src/testing/fake-platform.ts";
import { makeWorld, MINUTE, TOKEN } from "./support/world.ts";

describe("start-up stops", () => {
  it.effect("at a repeated adapter ID", () =>
    Effect.gen(function* () {
      const error = yield* Effect.flip(makeWorld({ others: [new FakePlatform()] }));
      expect(error.message).toMatch(/"fake".*same ID/);
    }),
  );

  it.effect.each([[[]], [[{ key: "token", label: "Token", type: "string", default: "" }]]])(
    "at a secretKey that no secret setting declares (%#)",
    ([settings]) =>
      Effect.gen(function* () {
        const platform = new FakePlatform();
        platform.plugin.settings = settings;
        expect((yield* Effect.flip(makeWorld({ platform }))).message).toMatch(
          /"fake:token".*not a secret setting/,
        );
        expect(platform.connects).toEqual([]);
      }),
  );
});

describe("an adapter written with Promises", () => {
  const platformWith = (connect) => {
    const adapter = fromPromises({
      id: "p",
      label: "P",
      secretKey: "p:token",
      maxMessageLength: 100,
      connect,
    });
    const settings = [
      { key: "token", label: "Token", type: "secret" },
      { key: "region", label: "Region", type: "string", default: "north" },
    ];
    return { adapter, plugin: { id: "p", settings, chatAdapters: [adapter] } };
  };

  it.effect("receives, has a failed send retried, and is closed", () =>
    Effect.gen(function* () {
      const sends = [];
      let host;
      let closed = false;
      const send = async (message) => {
        if (sends.push(message) === 1) throw new GatewayTransportError({ message: "busy", permanent: false });
        return "sent";
      };
      const world = yield* makeWorld({
        platform: platformWith(async (given) => {
          host = given;
          host.onStatus("connected");
          return { send, close: async () => void (closed = true) };
        }),
      });
      expect(host).toMatchObject({ token: TOKEN, settings: { "p:region": "north" } });
      const message = { id: "1", channelId: "dm", senderId: "owner", text: "hi" };
      yield* Effect.promise(() =>
        host.onMessage({ ...message, isDirectMessage: true, hasAttachments: false }),
      );
      yield* world.pass(MINUTE);
      expect(sends).toMatchObject([{ text: "ada heard: hi", replyTo: "1" }, { nonce: sends[0].nonce }]);
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", failures: 1 }]);
      yield* world.stop;
      expect(closed).toBe(true);
    }),
  );

  it.effect("is closed when it connects after it was disabled", () =>
    Effect.gen(function* () {
      const opening = Promise.withResolvers();
      const world = yield* makeWorld({ platform: platformWith(() => opening.promise) });
      yield* world.configure({ enabled: false });
      let closes = 0;
      opening.resolve({ send: async () => "", close: () => void closes++ });
      yield* world.settle;
      expect(closes).toBe(1);
    }),
  );
});
