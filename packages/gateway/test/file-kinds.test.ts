import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { onTestFinished, vi } from "vitest";
import { attach, fileWorld, MIB, PNG, sample } from "./support/files.ts";
import { lines, pdfOf, PICTURE } from "../src/testing/pdf.ts";
import { libmagic } from "./support/world.ts";

/** Sends a model one file under a misleading name. Gives what it got, or else the notice. */
const send = Effect.fnUntraced(function* (content, name = "a.png") {
  const world = yield* fileWorld();
  yield* world.say("look", { files: [attach(world, name, content, { mediaType: "video/mp2t" })] });
  const text = yield* world.firstText;
  return world.bots.submissions[0]?.files[0] ?? text;
});

const oneByte = (text) => Buffer.from(text, "latin1");
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const withStray = (before, after) =>
  Buffer.concat([Buffer.from(before), Buffer.of(0xff), Buffer.from(after)]);
const ROWS = "tea;3\r\n".repeat(20_000);

describe("text", () => {
  it.effect.each([
    "",
    "a",
    "BMI,age\n22,30\n",
    "MZ,Mozambique\nZA,South Africa\n",
    "GIF89a is a format\n",
    "ID3,title\n",
    '<svg xmlns="http://www.w3.org/2000/svg"></svg>',
    "\u001b[31mfailed\u001b[0m\r\n\u001b[32mok\u001b[0m\r\n",
    "\ufffd\ufffd was garbled already",
    "✓ 日本語 😀",
  ])("in UTF-8 stays as it is: %j", (text) =>
    Effect.map(send(text), (file) => expect(file).toEqual({ kind: "text", name: "a.png", text })),
  );

  it.effect.each([
    ["const año = 1;\r\n\t✓", 0],
    ["\u001b[31mfailed", 1],
  ])("such as %j is shown to libmagic %i times", ([text, times]) =>
    Effect.gen(function* () {
      const detect = vi.spyOn(libmagic, "detect");
      onTestFinished(() => detect.mockRestore());
      expect(yield* send(text)).toMatchObject({ kind: "text", text });
      expect(detect).toHaveBeenCalledTimes(times);
    }),
  );

  it.effect.each([
    ["UTF-16", utf16("café ✓\r\n"), "café ✓\r\n"],
    ["big-endian UTF-16", utf16("café ✓\r\n").swap16(), "café ✓\r\n"],
    ["UTF-16 with a pair where the sample ends", utf16("😀".repeat(2000)), "😀".repeat(2000)],
    ["short Windows-1252", oneByte("caf\xe9;\x805"), "café;€5"],
    ["Windows-1252 that is partly valid UTF-8", oneByte("\xab\xa0caf\xe9\xa0\xbb"), "«\xa0café\xa0»"],
    ["UTF-8 that shows late", Buffer.from(`${ROWS}año`), `${ROWS}año`],
    [
      "UTF-8 with a character where the sample ends",
      Buffer.from("日本語".repeat(2000)),
      "日本語".repeat(2000),
    ],
    ...[4093, 4094, 4095].map((count) => {
      const text = `${ROWS.slice(0, count)}😀 año`;
      return [`UTF-8 whose first such character comes after ${count} bytes`, Buffer.from(text), text];
    }),
    ["a short log with a stray byte", withStray("he ", " left\n"), "he \xff left\n"],
    ["a long log with a stray byte", withStray(`José ${ROWS}日本`, "語 ✓"), `José ${ROWS}日本\ufffd語 ✓`],
  ])("is read from %s", ([, bytes, text]) =>
    Effect.map(send(bytes), (file) => expect(file).toEqual({ kind: "text", name: "a.png", text })),
  );
});

it.effect.each([
  ["red.png", "image/png"],
  ["red.jpg", "image/jpeg"],
  ["red.gif", "image/gif"],
  ["red.webp", "image/webp"],
])("%s is an image under any name", ([name, mediaType]) =>
  Effect.map(send(sample(name), "a.txt"), (file) => expect(file).toMatchObject({ kind: "image", mediaType })),
);

it.effect("an animated PNG is a PNG", () => {
  const animation = Buffer.from("\0\0\0\bacTL\0\0\0\x01\0\0\0\0\xb4\x2d\xe9\xa0", "latin1");
  return Effect.map(send(Buffer.concat([PNG.subarray(0, 33), animation, PNG.subarray(33)])), (file) =>
    expect(file).toMatchObject({ kind: "image", mediaType: "image/png" }),
  );
});

it.effect.each([
  ["image/heic", sample("red.heic")],
  ["image/bmp", sample("red.bmp")],
  ["application/zip", sample("red.zip")],
  ["application/octet-stream", Buffer.of(1, 0, 2, 0, 0, 0, 200, 3)],
])("%s is named in a notice", ([mediaType, bytes]) =>
  Effect.map(send(bytes, "a.txt"), (notice) => expect(notice).toContain(`a.txt: its kind (${mediaType})`)),
);

describe("a PDF", { timeout: 60_000 }, () => {
  const CHINESE =
    "/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0" +
    "/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]";
  const fullPage = lines(...Array.from({ length: 60 }, (_, line) => `${line} `.repeat(30)));

  it.effect.each([
    [
      "with a scanned page among others",
      pdfOf([lines("one", "two"), PICTURE, lines("three")]),
      "one\ntwo\n\n[Page 2 has no text. It may be a picture.]\n\nthree",
    ],
    ["whose font has no table of its own", pdfOf(["BT/F 12 Tf 50 700 Td<4f60597d>Tj ET"], CHINESE), "你好"],
    ["that is encrypted but opens without a password", sample("no-copying.pdf"), "Hello there"],
  ])("%s gives its text", ([, bytes, text]) =>
    Effect.map(send(bytes), (file) => expect(file).toEqual({ kind: "text", name: "a.png", text })),
  );

  it.effect.each([
    ["without text", pdfOf([PICTURE])],
    ["needs a password", sample("locked.pdf")],
    ["damaged", pdfOf([lines("one")]).subarray(0, 60)],
    ["too much time or memory", sample("unpacks-to-900-mb.pdf")],
    ["its text is over 1 MiB", pdfOf(Array(Math.ceil(MIB / 4000)).fill(fullPage))],
  ])("gets a notice: %s", ([cause, bytes]) =>
    Effect.map(send(bytes, "a.pdf"), (notice) => expect(notice).toMatch(new RegExp(`a\\.pdf: .*${cause}`))),
  );

  it.effect("that is not read within 30 seconds is given up", () =>
    Effect.gen(function* () {
      const world = yield* fileWorld();
      const slow = pdfOf(Array(200).fill(fullPage));
      yield* world.say("look", { files: [attach(world, "a.pdf", slow)] });
      yield* world.pass(30_000);
      expect(yield* world.firstText).toMatch(/a\.pdf: .*too much time/);
    }),
  );
});
