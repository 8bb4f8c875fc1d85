import * as fs from "node:fs";
import { expect, it } from "@effect/vitest";
import { Effect, Fiber } from "effect";
import { vi } from "vitest";
import { transportError } from "../src/testing/fake-platform.ts";
import { attach, downloads, fileWorld, MIB, PNG, pngOf, quoting, sample } from "./support/files.ts";
import { lines, pdfOf } from "../src/testing/pdf.ts";
import { tempFile } from "./support/temp-file.ts";
import { MINUTE } from "./support/world.ts";

vi.mock("node:fs", async (original) => {
  const real = await original();
  return { ...real, writeFileSync: vi.fn(real.writeFileSync) };
});

const ANY = ["text", "image", "any"];
const LARGE = { name: "big.tar", ref: "big", size: 500e6 };
const names = (files) => files?.map(({ name }) => name);
const textOf = (size) => Buffer.alloc(size, "a line\n");

/** An agent whose turn stays open, and the first file that it is to read from disk. */
const offered = Effect.fnUntraced(function* (download, file = LARGE) {
  const world = yield* fileWorld(ANY, download);
  world.bots.reply = () => Effect.never;
  yield* world.say("look", { files: [file] });
  const path = yield* tempFile;
  return { world, path, save: world.bots.submissions[0].rawFiles[0].saveTo(path) };
});

it.effect("small text and images go into the prompt, and all else is saved as it came", () =>
  Effect.gen(function* () {
    const world = yield* fileWorld(ANY);
    world.bots.reply = () => Effect.never;
    const raw = {
      "a.pdf": pdfOf([lines("one")]),
      "a.zip": sample("red.zip"),
      "a.heic": sample("red.heic"),
      "a.log": textOf(1.5e6),
      "over.txt": textOf(MIB / 16 + 1),
      "large.png": pngOf(3 * MIB + 1),
    };
    const all = { ...raw, "1.txt": textOf(MIB / 16), "2.txt": textOf(MIB / 16), "a.png": PNG };
    const files = Object.entries(all).map(([name, bytes]) => attach(world, name, bytes));
    yield* world.say("look", { files, ...quoting(attach(world, "3.txt", "no room left")) });
    world.platform.files.clear();

    const [input] = world.bots.submissions;
    expect(names(input.files)).toEqual(["1.txt", "2.txt", "a.png"]);
    expect(names(input.rawFiles)).toEqual([...Object.keys(raw), "3.txt"]);
    expect(names(input.rawFiles.filter(({ isQuoted }) => isQuoted))).toEqual(["3.txt"]);
    for (const { name, saveTo } of input.rawFiles) {
      const path = yield* tempFile;
      yield* saveTo(path);
      expect(fs.readFileSync(path).equals(raw[name] ?? Buffer.from("no room left")), name).toBe(true);
      expect(fs.statSync(path).mode & 0o777).toBe(0o600);
    }
  }),
);

it.effect("files beyond what a message may store are downloaded only when they are saved", () =>
  Effect.gen(function* () {
    const world = yield* fileWorld(ANY);
    const files = [1, 2, 3].map((n) => attach(world, `${n}.bin`, Buffer.alloc(17 * MIB)));
    yield* world.say("look", { files });
    expect([names(world.bots.submissions[0].rawFiles), downloads(world)]).toEqual([names(files), 2]);
  }),
);

it.effect("a large file is on disk piece by piece, followed by what the adapter returns", () =>
  Effect.gen(function* () {
    const seen = [];
    const { world, path, save } = yield* offered(({ onBytes, maxBytes }) =>
      Effect.sync(() => {
        onBytes(Buffer.from("one "));
        seen.push(fs.readFileSync(path, "utf8"), maxBytes > LARGE.size);
        return Buffer.from("two");
      }),
    );
    yield* save;
    expect([...seen, fs.readFileSync(path, "utf8")]).toEqual(["one ", true, "one two"]);
    expect(yield* world.sql`SELECT * FROM files`).toEqual([]);
  }),
);

const HUGE = Buffer.alloc(30 * MIB, 1);
const streaming = ({ onBytes, maxBytes }) =>
  Effect.suspend(() => {
    for (let at = 0; at < HUGE.length; at += MIB / 4) {
      if (at + MIB / 4 > maxBytes) return transportError({ permanent: true });
      onBytes(HUGE.subarray(at, at + MIB / 4));
    }
    return Effect.succeed(new Uint8Array());
  });
const whole = ({ maxBytes }) =>
  HUGE.length > maxBytes ? transportError({ permanent: true }) : Effect.succeed(HUGE);

it.effect.each([
  ["unknown", undefined, streaming],
  ["understated", 10, streaming],
  ["unknown, from an adapter that does not stream,", undefined, whole],
])("a file whose size is %s arrives whole", ([, size, download]) =>
  Effect.gen(function* () {
    const { world, path, save } = yield* offered(download, { ...LARGE, size });
    yield* save;
    expect(fs.readFileSync(path).equals(HUGE)).toBe(true);
    expect(yield* world.sql`SELECT * FROM files`).toEqual([]);
  }),
);

it.effect("a retry starts from nothing, and late bytes of the first attempt go nowhere", () =>
  Effect.gen(function* () {
    let first;
    const { world, path, save } = yield* offered(({ onBytes }) => {
      (first ??= onBytes)(Buffer.from("a broken start"));
      return first === onBytes ? transportError() : Effect.succeed(Buffer.from("whole"));
    });
    const saving = yield* Effect.forkChild(save);
    yield* world.pass(MINUTE);
    yield* Fiber.join(saving);
    expect(fs.readFileSync(path, "utf8")).toBe("whole");
  }),
);

const halfway = (then) => (wanted) =>
  Effect.andThen(
    Effect.sync(() => wanted.onBytes(PNG)),
    then,
  );

it.effect("a refusal is passed on, and leaves no file", () =>
  Effect.gen(function* () {
    const refusal = transportError({ message: "A bot can download 20 MB at most.", permanent: true });
    const { path, save } = yield* offered(halfway(refusal));
    expect((yield* Effect.flip(save)).advice).toMatch(/big\.tar: .* 20 MB at most/);
    expect(fs.existsSync(path)).toBe(false);
  }),
);

it.effect("a full disk ends the download at once, says so, and leaves no file", () =>
  Effect.gen(function* () {
    const { path, save } = yield* offered(halfway(Effect.never));
    fs.writeFileSync.mockImplementationOnce(() => {
      throw Object.assign(new Error("no space left on device"), { code: "ENOSPC" });
    });
    expect((yield* Effect.flip(save)).advice).toMatch(/big\.tar: the gateway's disk is full/);
    expect(fs.existsSync(path)).toBe(false);
  }),
);

it.effect("an interruption leaves no file", () =>
  Effect.gen(function* () {
    const { world, path, save } = yield* offered(halfway(Effect.never));
    const saving = yield* Effect.forkChild(save);
    yield* world.pass(1);
    expect(fs.existsSync(path)).toBe(true);
    yield* Fiber.interrupt(saving);
    expect(fs.existsSync(path)).toBe(false);
  }),
);

it.effect("a link at the path is neither followed nor removed", () =>
  Effect.gen(function* () {
    const { path, save } = yield* offered(() => Effect.succeed(PNG));
    const target = yield* tempFile;
    fs.symlinkSync(target, path);
    expect((yield* Effect.flip(save)).advice).toContain("EEXIST");
    expect([fs.existsSync(target), fs.readlinkSync(path)]).toEqual([false, target]);
  }),
);
