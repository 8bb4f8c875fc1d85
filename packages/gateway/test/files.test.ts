import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import * as Outbox from "../src/triggers/outbox.ts";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import { attach, downloads, fileWorld, MIB, PNG, pngOf, quoting, sample } from "./support/files.ts";
import { DAY, longAnswer, makeWorld, MINUTE, partsOf, SECOND, TOKEN } from "./support/world.ts";

const many = (count, make) => Array.from({ length: count }, (_, index) => make(index + 1));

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
        { kind: "image", name: "cat.PNG", mediaType: "image/png", bytes: new Uint8Array(PNG) },
      ]);
      expect(yield* world.sql`SELECT * FROM files`).toEqual([]);
      expect(yield* world.sql`SELECT * FROM file_chunks`).toEqual([]);
      expect(yield* world.dump).not.toContain("cat.PNG");
    }),
  );

  it.effect.each([undefined, 1, 100_000])("arrives as it is when its size is stated as %s", (size) =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      yield* world.say("look", { files: [{ ...attach(world, "cat.png", PNG), size }] });
      expect(Buffer.from(world.bots.submissions[0].files[0].bytes).equals(PNG)).toBe(true);
    }),
  );

  it.effect("a hundred files arrive in their order", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      yield* world.say("look", { files: many(100, (n) => attach(world, `${n}.txt`, `file ${n}`)) });
      expect(world.bots.submissions[0].files.map(({ text }) => text)).toEqual(many(100, (n) => `file ${n}`));
    }),
  );

  it.effect.each([
    ["a 50 MB video", (w) => [attach(w, "v.mp4", "", { size: 50e6 })], /v\.mp4: it is over 20 MiB/, 0],
    ["101 files", (w) => many(101, (n) => attach(w, `${n}.txt`, "a")), /101\.txt: .* more than 100 files/, 0],
    [
      "too much in all",
      (w) => many(6, (n) => attach(w, `${n}.png`, "", { size: 9 * MIB })),
      /6\.png: .* files over 50 MiB/,
      0,
    ],
    [
      "too much text in all",
      (w) => many(11, (n) => attach(w, `${n}.txt`, Buffer.alloc(MIB, "a line\n"))),
      /11\.txt: .* text over 10 MiB/,
      11,
    ],
    [
      "a small archive",
      (w) => [attach(w, "a.txt", "a"), attach(w, "a.zip", sample("red.zip"))],
      /a\.zip: its kind \(application\/zip\)/,
      2,
    ],
    ["a large image", (w) => [attach(w, "a.png", pngOf(10 * MIB + 1))], /the image is over 10 MiB/, 1],
    [
      "text larger than it said",
      (w) => [attach(w, "a.txt", "a".repeat(MIB + 1), { size: 1 })],
      /a\.txt: its text is over 1 MiB/,
      1,
    ],
    [
      "a huge file of unknown size",
      (w) => [attach(w, "a.bin", Buffer.alloc(20 * MIB + 1), { size: undefined })],
      /a\.bin: it is over 20 MiB/,
      1,
    ],
    [
      "an address that is gone",
      (w) => [{ name: "a_b.png", ref: "gone", size: 1 }, attach(w, "a.txt", "a")],
      /a\\_b\.png: it could not be downloaded/,
      1,
    ],
  ])("%s gets a notice, and nothing is submitted", ([, files, expected, count]) =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      yield* world.say("look", { files: files(world) });
      expect(world.platform.texts()).toEqual([expect.stringMatching(expected)]);
      expect([world.bots.submissions.length, downloads(world)]).toEqual([0, count]);
    }),
  );

  it.effect("nothing is downloaded for a stranger, or for a bot that takes no files", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld([]);
      yield* world.say("look", { files: [attach(world, "a.txt", "a")], senderId: "stranger" });
      yield* world.say("look", { files: [attach(world, "a.png", PNG)] });
      expect(world.platform.texts()).toEqual([expect.stringMatching(/a\.png: that bot takes no files/)]);
      expect(downloads(world)).toBe(0);
    }),
  );

  it.effect("a bot that takes only text is judged by the bytes too", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld(["text"]);
      yield* world.say("one", { files: [attach(world, "a.png", "words", { mediaType: "image/png" })] });
      yield* world.say("two", { files: [attach(world, "a.txt", PNG)] });
      expect(world.platform.texts()).toEqual([
        "ada heard: one",
        expect.stringMatching(/a\.txt: that bot takes no images/),
      ]);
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

  it.effect("a download that keeps failing is given up after one round of retries", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      world.platform.onCall = ({ name }) => (name === "download" ? transportError() : Effect.void);
      yield* world.say("look", { files: [attach(world, "a.txt", "a")] });
      yield* world.pass(30 * MINUTE);
      expect(world.platform.texts()).toEqual([expect.stringMatching(/a\.txt: .* kept failing/)]);
      expect(downloads(world)).toBe(61);
    }),
  );

  it.effect("the platform's refusal is passed on, without its token or a signed address", () =>
    Effect.gen(function* () {
      const message = `The file is too big for ${TOKEN} at https://files.test/a?sig=abc`;
      const world = yield* fileWorld(undefined, () => transportError({ message, permanent: true }));
      yield* world.say("look", { files: [attach(world, "a.txt", "a")] });
      expect(yield* world.firstText).toMatch(/a\.txt: .*The file is too big/);
      expect(yield* world.firstText).not.toMatch(/s3cret|sig=/);
    }),
  );
});

describe("a quoted file", () => {
  it.effect("is marked, or left out with its cause", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      const quoted = [
        attach(world, "film.mp4", "", { size: 50e6 }),
        { name: "gone.txt", ref: "gone", size: 1 },
        attach(world, "a.zip", sample("red.zip")),
        attach(world, "theirs.txt", "theirs"),
      ];
      yield* world.say("look", { files: [attach(world, "mine.txt", "mine")], ...quoting(...quoted) });
      const [{ files, prompt }] = world.bots.submissions;
      expect(files).toEqual([
        { kind: "text", name: "mine.txt", text: "mine" },
        { kind: "text", name: "theirs.txt", text: "theirs", isQuoted: true },
      ]);
      expect(prompt).toMatch(
        /film\.mp4.*over 20 MiB.*gone\.txt.*not be downloaded.*a\.zip.*application\/zip/s,
      );
    }),
  );

  it.effect("that keeps failing holds the message up for seconds only", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld(undefined, () => transportError({ status: 503 }));
      yield* world.say("look", quoting(attach(world, "a.txt", "a")));
      yield* world.pass(10 * SECOND);
      expect(world.bots.submissions).toMatchObject([
        { prompt: expect.stringMatching(/a\.txt.*kept failing/) },
      ]);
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
