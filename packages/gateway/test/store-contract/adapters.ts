import { describe, expect } from "@effect/vitest";
import { TestClock } from "effect/testing";
import { defaultAdapterConfig } from "../../src/adapter-config.ts";
import { ownerDm } from "../../src/chat.ts";
import { add, chatOf, config, NOW, preview, question } from "../support/store-samples.ts";
import { contract, unordered } from "./contract.ts";

describe("configuration", () => {
  contract("is replaced as a whole", "configs saveConfigs", function* (store) {
    expect(yield* store.configs).toEqual({});
    yield* store.saveConfigs({ fake: config, other: config });
    expect(yield* store.configs).toEqual({ fake: config, other: config });
    yield* store.saveConfigs({ fake: { ...config, ownerId: "heir" } });
    expect(yield* store.configs).toEqual({ fake: { ...config, ownerId: "heir" } });
  });

  contract("is changed for one adapter, from the defaults if it has none", "changeConfig", function* (store) {
    yield* store.saveConfigs({ fake: config });
    const [fake, other] = [
      { ...config, enabled: false },
      { ...defaultAdapterConfig, ownerId: "heir" },
    ];
    expect(yield* store.changeConfig("fake", { enabled: false })).toEqual(fake);
    expect(yield* store.changeConfig("other", { ownerId: "heir" })).toEqual(other);
    expect(yield* store.configs).toEqual({ fake, other });
  });

  contract("keeps the time at which each chat was opened", "openSince", function* (store) {
    expect(yield* store.openSince("fake")).toEqual({ openSince: [], unreadable: undefined });
    yield* TestClock.setTime(NOW);
    yield* store.saveConfigs({ fake: config });
    yield* TestClock.adjust(5);
    yield* store.changeConfig("fake", { allowedChannelIds: ["room", "hall"] });
    expect((yield* store.openSince("fake")).openSince).toEqual([
      ["room", NOW],
      ["hall", NOW + 5],
    ]);
  });
});

contract(
  "a cooldown is for a channel or the whole adapter, and is pruned once it has ended",
  "cooldowns saveCooldown pruneCooldowns",
  function* (store) {
    const whole = { channelKey: null, endsAt: NOW, length: 10 };
    const one = { channelKey: "room", endsAt: NOW + 1, length: 20 };
    for (const cooldown of [{ ...one, endsAt: 5, length: 5 }, one, whole])
      yield* store.saveCooldown("fake", cooldown);
    expect(unordered(yield* store.cooldowns("fake"))).toEqual(unordered([whole, one]));
    expect(yield* store.cooldowns("other")).toEqual([]);
    yield* store.pruneCooldowns(NOW);
    expect(yield* store.cooldowns("fake")).toEqual([one]);
  },
);

describe("catching up", () => {
  contract("a watermark outlives a change of configuration", "watermark saveWatermark", function* (store) {
    expect(yield* store.watermark("fake")).toBeUndefined();
    yield* store.saveConfigs({ fake: config, other: config });
    yield* store.saveWatermark("fake", NOW + 0.75);
    yield* store.changeConfig("fake", { enabled: false });
    expect([yield* store.watermark("fake"), yield* store.watermark("other")]).toEqual([NOW, 0]);
  });

  contract("a gap keeps its earliest start and latest reason", "gaps saveGap closeGap", function* (store) {
    const thread = chatOf("thread", "hall");
    yield* store.saveGap("fake", thread, NOW + 5);
    yield* store.saveGap("fake", thread, NOW + 0.5, "forbidden");
    yield* store.saveGap("fake", thread, NOW + 9, "unavailable");
    yield* store.saveGap("fake", ownerDm, NOW);
    const direct = { channelId: "", parentChannelId: null, since: NOW, reason: null };
    expect(unordered(yield* store.gaps("fake"))).toEqual(
      unordered([
        direct,
        { channelId: "thread", parentChannelId: "hall", since: NOW, reason: "unavailable" },
      ]),
    );
    yield* store.closeGap("fake", thread);
    expect([yield* store.gaps("fake"), yield* store.gaps("other")]).toEqual([[direct], []]);
  });

  contract("threads are listed once, by their newest receipt", "recentThreads", function* (store) {
    for (const [index, thread] of ["a", "b", "c", "a"].entries())
      yield* add(store, question(`m${index}`, { chat: chatOf(thread, "hall"), createdAt: NOW + index }));
    yield* add(store, question("in no thread", { createdAt: NOW + 9 }));
    expect(yield* store.recentThreads("fake", 2)).toEqual([
      { channelId: "a", parentChannelId: "hall" },
      { channelId: "c", parentChannelId: "hall" },
    ]);
  });
});

describe("a pairing code", () => {
  const code = (digest, fields) => ({
    digest,
    expiresAt: 0,
    used: false,
    hadTooManyGuesses: false,
    ...fields,
  });

  contract("is kept among the newest twenty", "pairingCodes savePairingCode", function* (store) {
    yield* store.savePairingCode("other", "apart", NOW);
    for (let index = 0; index <= 20; index++) yield* store.savePairingCode("fake", `d${index}`, NOW);
    expect(yield* store.pairingCodes("fake")).toEqual(
      Array.from({ length: 20 }, (_, index) => code(`d${20 - index}`, { expiresAt: NOW })),
    );
    expect(yield* store.pairingCodes("other")).toEqual([code("apart", { expiresAt: NOW })]);
  });

  contract("works once, and only before it expires", "usePairingCode", function* (store) {
    yield* store.savePairingCode("fake", "good", NOW);
    expect(yield* store.usePairingCode("fake", "good", NOW)).toBe(false);
    expect(yield* store.usePairingCode("fake", "wrong", NOW - 1)).toBe(false);
    expect(yield* store.usePairingCode("fake", "good", NOW - 1)).toBe(true);
    expect(yield* store.usePairingCode("fake", "good", NOW - 1)).toBe(false);
    expect(yield* store.pairingCodes("fake")).toEqual([code("good", { used: true })]);
  });

  contract("can be ended early", "expirePairingCodes expireAfterGuesses", function* (store) {
    for (const digest of ["first", "second"]) yield* store.savePairingCode("fake", digest, NOW);
    yield* store.expireAfterGuesses("fake", "first");
    const guessed = code("first", { hadTooManyGuesses: true });
    expect(yield* store.pairingCodes("fake")).toEqual([code("second", { expiresAt: NOW }), guessed]);
    yield* store.expirePairingCodes("fake");
    expect(yield* store.pairingCodes("fake")).toEqual([code("second"), guessed]);
  });
});

contract(
  "a preview gains its message's ID, and is kept until it is forgotten",
  "previews savePreview forgetPreview",
  function* (store) {
    const direct = preview({ nonce: "direct", isDirectMessage: true, parentChannelId: undefined });
    const threaded = preview({ parentChannelId: "hall" });
    for (const saved of [direct, threaded, { ...threaded, messageId: "sent", digest: "later" }])
      yield* store.savePreview("fake", saved);
    const left = { ...direct, parentChannelId: null };
    expect(unordered(yield* store.previews("fake"))).toEqual(
      unordered([left, { ...threaded, messageId: "sent" }]),
    );
    yield* store.forgetPreview(threaded.nonce);
    expect([yield* store.previews("fake"), yield* store.previews("other")]).toEqual([[left], []]);
  },
);
