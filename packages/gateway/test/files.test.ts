import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import * as Outbox from "../src/triggers/outbox.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { DAY, longAnswer, makeWorld, MINUTE, partsOf } from "./support/world.ts";

const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);
const fileWorld = (accepts = ["text", "image"]) =>
  makeWorld({ rich: true, platform: new FakePlatform("fake", 2000), traits: { ada: { accepts } } });
const attach = (world, name, content, fields) => {
  const bytes = Buffer.from(content);
  world.platform.files.set(name, bytes);
  return { name, ref: name, size: bytes.length, ...fields };
};
const downloads = (world) => world.platform.calls.filter((call) => call.name === "download").length;

describe("files for a bot", () => {
  it.effect("text is read whatever its label, with no need for words beside it", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      const files = [
        attach(world, "message.txt", "\ufeffa long päste"),
        attach(world, "a.ts", "let a", { mediaType: "video/mp2t" }),
      ];
      yield* world.say("", { files });
      expect(world.bots.submissions[0].files).toEqual([
        { kind: "text", name: "message.txt", text: "a long päste" },
        { kind: "text", name: "a.ts", text: "let a" },
      ]);
    }),
  );

  it.effect("an image outlives its address and a restart while it waits, and is then cleared", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      world.bots.reply = () => Effect.delay(Effect.succeed("done"), MINUTE);
      yield* world.say("ahead");
      yield* world.say("look", { files: [attach(world, "cat.PNG", PNG)] });
      world.platform.files.clear();
      yield* world.restart;
      yield* world.pass(2 * MINUTE);
      expect(world.bots.submissions[1].files).toEqual([
        { kind: "image", name: "cat.PNG", mediaType: "image/png", bytes: PNG },
      ]);
      expect(yield* world.sql`SELECT * FROM files`).toEqual([]);
      expect(yield* world.dump).not.toContain("cat.PNG");
    }),
  );

  it.effect.each([
    [
      "a 50 MB video",
      (world) => [attach(world, "v.mp4", "", { size: 50e6, mediaType: "video/mp4" })],
      /cannot pass on v\.mp4/,
      0,
    ],
    ["eleven files", (world) => Array(11).fill(attach(world, "a.txt", "a")), /10 files/, 0],
    [
      "a small archive",
      (world) => [attach(world, "a.txt", "a"), attach(world, "a.zip", PNG)],
      /cannot pass on a\.zip/,
      2,
    ],
    [
      "text larger than it said",
      (world) => [attach(world, "a.txt", "a".repeat(2 ** 20 + 1), { size: 1 })],
      /up to 1 MiB/,
      1,
    ],
    ["an address that is gone", () => [{ name: "a.png", ref: "gone" }], /could not be downloaded/, 1],
  ])("%s gets a notice, and nothing is submitted", ([, files, expected, count]) =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      yield* world.say("look", { files: files(world) });
      expect(world.platform.texts()).toEqual([expect.stringMatching(expected)]);
      expect([world.bots.submissions.length, downloads(world)]).toEqual([0, count]);
    }),
  );

  it.effect("nothing is downloaded for a stranger, or for a bot that cannot take it", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld(["text"]);
      yield* world.say("look", { files: [attach(world, "a.txt", "a")], senderId: "stranger" });
      yield* world.say("look", { files: [attach(world, "a.png", PNG)] });
      expect(world.platform.texts()).toEqual([expect.stringMatching(/cannot take a\.png/)]);
      expect(downloads(world)).toBe(0);
    }),
  );

  it.effect("a download is tried again, and its message keeps its place", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      world.platform.onCall = () =>
        downloads(world) < 3 ? Effect.fail(transportError({ status: 503 })) : Effect.void;
      yield* world.say("first", { files: [attach(world, "a.txt", "a")] });
      yield* world.say("second");
      yield* world.pass(MINUTE);
      expect(world.platform.texts()).toEqual(["ada heard: first", "ada heard: second"]);
    }),
  );
});

describe("a long answer", () => {
  const longWorld = Effect.fnUntraced(function* (count, onSend, maxFileBytes = 10_000) {
    const platform = Object.assign(new FakePlatform("fake", 100, maxFileBytes), { nonceMemory: 0, onSend });
    const world = yield* makeWorld({ history: true, platform });
    world.bots.reply = () => longAnswer(count);
    yield* world.say("hi", { channelId: "room" });
    return world;
  });
  const asFile = [{ text: partsOf(1)[0] }, { file: { name: "answer.md", text: partsOf(9).join("\n\n") } }];

  it.effect("of nine parts goes out as its opening and a file, once even if the response is lost", () =>
    Effect.gen(function* () {
      const world = yield* longWorld(9, (message, accept) =>
        message.file ? Effect.andThen(accept, Effect.fail(transportError())) : accept,
      );
      yield* world.restart;
      yield* world.pass(MINUTE);
      expect(world.platform.sent).toMatchObject(asFile);
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", sentParts: 2, partCount: 2 }]);
      expect(yield* world.dump).not.toContain("part 9");
    }),
  );

  it.effect("is a file again when it is retried", () =>
    Effect.gen(function* () {
      const world = yield* longWorld(9, (message, accept) =>
        message.file ? Effect.fail(transportError()) : accept,
      );
      yield* world.pass(DAY);
      world.platform.onSend = undefined;
      yield* world.command(Outbox.retry());
      expect(world.platform.sent.filter((sent) => sent.channelId === "room")).toMatchObject(asFile);
    }),
  );

  it.effect.each([
    ["it has eight parts", 8, undefined, undefined],
    ["the file would be too large", 9, undefined, 100],
    [
      "the file is refused",
      9,
      (message, accept) => (message.file ? Effect.fail(transportError({ permanent: true })) : accept),
      undefined,
    ],
  ])("goes out in parts when %s", ([, count, onSend, maxFileBytes]) =>
    Effect.gen(function* () {
      const world = yield* longWorld(count, onSend, maxFileBytes);
      expect(world.platform.texts()).toEqual(partsOf(count));
      expect(yield* world.receipts).toMatchObject([{ state: "delivered", partCount: count }]);
    }),
  );
});
