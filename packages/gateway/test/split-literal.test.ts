import { composeLiteral } from "@crumble/gateway/text/compose";
import { fromPromises } from "@crumble/gateway/promise-adapter";
import { expect, it } from "@effect/vitest";

const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("*", "&ast;");
const unescape = (text) => text.replaceAll("&ast;", "*").replaceAll("&amp;", "&");
const partsOf = (text, more) => composeLiteral({ maxMessageLength: 64, ...more }, text).parts;

it.each([
  "__init__.py",
  "*/5 * * * *",
  String.raw`\\nas\share`,
  "- old\n+ new",
  "a | b\n- | -\n1 | 2",
  "```js\nopen",
  "  indented\n\n\tmore",
])("leaves %j alone", (text) => expect(partsOf(`${text}\r\n`)).toEqual([text]));

it.each(["", " \n\t", "\n".repeat(500)])("gives no part for blank text %#", (text) =>
  expect(partsOf(text)).toEqual([]),
);

it("cuts between lines, and keeps indentation and empty lines without adding a fence", () => {
  const [a, b] = ["a", "b"].map((letter) => `    ${letter} `.padEnd(50, letter));
  expect(partsOf(`\`\`\`\n${a}\n\n${b}\n\`\`\``)).toEqual([`\`\`\`\n${a}`, `\n${b}\n\`\`\``]);
});

it("cuts a long line between words, so that an address stays whole", () => {
  const address = "https://example.com/".padEnd(62, "x");
  expect(partsOf(`See ${address} now`)).toEqual(["See", address, "now"]);
});

it("cuts no line that fits in a part once it is escaped", () => {
  const lines = ["x".repeat(55), "*".repeat(8), "y".repeat(30)];
  expect(partsOf(lines.join("\n"), { escape })).toEqual(lines.map(escape));
});

it("offers the unescaped text as a file when there are many parts", () => {
  const text = "a * b\n".repeat(100);
  const adapter = { maxMessageLength: 64, escape, maxFileBytes: 600 };
  expect(composeLiteral(adapter, text).file).toBe(text);
  expect(composeLiteral({ ...adapter, maxFileBytes: 599 }, text).file).toBeNull();
  expect(composeLiteral(adapter, "a * b").file).toBeNull();
});

it("uses the escape of an adapter that is written with Promises, also as a method", () => {
  class Pigeon {
    maxMessageLength = 64;
    #sign = "\\*";
    escape(text) {
      return text.replaceAll("*", this.#sign);
    }
  }
  expect(composeLiteral(fromPromises(new Pigeon()), "a * b").parts).toEqual(["a \\* b"]);
});

const forSeeds = (tokens, check) => {
  for (let seed = 1; seed <= 300; seed++) {
    let state = seed * 7919;
    const random = (bound) => (state = (state * 48_271) % 2_147_483_647) % bound;
    const text = Array.from({ length: 1 + random(200) }, () => tokens[random(tokens.length)]).join("");
    check(text, 64 + random(100), `seed ${seed}`);
  }
};

it("gives parts that fit and keeps every character that shows, whatever the text", () => {
  const ink = (text) =>
    Array.from(new Intl.Segmenter().segment(text), (one) => one.segment.trim()).filter(Boolean);
  const tokens = [
    ..."*&`  \n\t",
    "\r\n",
    "```",
    "👨‍👩‍👧‍👦",
    "🇳🇴",
    "e\u0301",
    "\ud83d",
    "w".repeat(70),
    " ".repeat(70),
    "*".repeat(40),
  ];
  forSeeds(tokens, (text, maxMessageLength, seed) => {
    const parts = partsOf(text, { maxMessageLength, escape });
    expect(
      parts.filter((part) => part.length > maxMessageLength || part.trim() === ""),
      seed,
    ).toEqual([]);
    expect(parts.map(unescape).flatMap(ink), seed).toEqual(ink(text.toWellFormed()));
  });
});

it("gives the very text back when its lines are short", () => {
  forSeeds(["a * b\n", "    - c\n", "\td &\n\n", "```\n"], (text, maxMessageLength, seed) =>
    expect(partsOf(text, { maxMessageLength, escape }).map(unescape).join("\n"), seed).toBe(text.trimEnd()),
  );
});

// Quadratic work on a megabyte would run into the test's time-out.
it.each(["x", "*", " ", "\n", "* ", "🇳🇴"])("ends on a megabyte of %j", (unit) => {
  const parts = partsOf(`a${unit.repeat(1_000_000 / unit.length)}z`, { maxMessageLength: 2000, escape });
  expect([parts[0][0], parts.at(-1).at(-1)]).toEqual(["a", "z"]);
});
