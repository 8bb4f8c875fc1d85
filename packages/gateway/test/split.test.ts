import { describe, expect, it } from "@effect/vitest";
import { blocks } from "../src/text/blocks.ts";
import { split } from "../src/text/split.ts";

const ink = (text) => text.replace(/\s/g, "");
const words = (length) => "lorem ipsum ".repeat(length).slice(0, length - 1) + ".";
const codeLines = (count, margin = "") =>
  Array.from({ length: count }, (_, n) => `${margin}${"    ".repeat(1 + (n % 3))}total += step(${n})`);
const graphemes = (text) => Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment);

/** Splits, and checks what holds for every input. */
const checked = (text, limit) => {
  const parts = split(text, limit);
  const bad = parts.filter((p) => p === "" || p.length > limit || p !== p.trim() || !p.isWellFormed());
  expect(bad).toEqual([]);
  return parts;
};

describe("prose", () => {
  it.each(["", " \r\n\t", "\n".repeat(5000)])("gives no part for blank text %#", (text) => {
    expect(split(text, 64)).toEqual([]);
  });

  it.each([63, Number.NaN])("refuses a limit of %d", (limit) => {
    expect(() => split("hi", limit)).toThrow("at least 64");
  });

  it.each([
    [2000, 1],
    [2001, 2],
    [9000, 5],
  ])("makes %d characters into %d parts", (length, count) => {
    const spaced = checked(words(length), 2000);
    expect([spaced.length, spaced.join(" ")]).toEqual([count, words(length)]);
    const solid = checked("x".repeat(length), 2000);
    expect([solid.length, solid.join("")]).toEqual([count, "x".repeat(length)]);
  });

  it.each([
    ["a paragraph over a later line", `${words(35)}\n\nnext\n${words(40)}`, words(35)],
    ["a line over a later word", `${words(35)}\n${words(40)}`, words(35)],
    ["a line that is not indented", `${words(35)}\n- item\n  - ${words(40)}`, words(35)],
    ["a full part over an early paragraph", `Hi\n\n${words(60)} ${words(20)}`, `Hi\n\n${words(60)}`],
    [
      "the end of a clause where there are no spaces",
      `${"字".repeat(50)}。${"字".repeat(50)}`,
      `${"字".repeat(50)}。`,
    ],
    ["an early break that saves a long word", `See ${"w".repeat(62)} now`, "See"],
    ["not to start a heading by accident", `${words(50)} issue # ${"w".repeat(20)}`, `${words(50)} issue #`],
  ])("prefers %s", (_, text, first) => {
    expect(checked(text, 64)[0]).toBe(first);
  });

  it.each([
    "`npm run the build`",
    "``a ` b and more``",
    "[the manual page](https://example.com/a_(b))",
    "**very *much* so indeed**",
    "**over two\nshort lines**",
    "*just a little bit*",
    "_just a little bit_",
    "~~not at all so~~",
    "||the butler did it||",
  ])("keeps %j whole", (span) => {
    expect(checked(`${words(52)} ${span} end`, 64)).toEqual([words(52), `${span} end`]);
  });

  it("keeps a span whole in text without spaces", () => {
    expect(checked(`${"字".repeat(58)}\`a b c d e\`字`, 64)).toEqual(["字".repeat(58), "`a b c d e`字"]);
  });

  it.each(["😀", "👨‍👩‍👧‍👦", "🇳🇴", "👍🏽", "e\u0301", "क्षि"])("never cuts %s", (grapheme) => {
    const text = `x${grapheme.repeat(1500)}`;
    expect(checked(text, 2000).flatMap(graphemes)).toEqual(graphemes(text));
  });

  it("cuts a grapheme longer than the limit between code points", () => {
    const text = `e${"\u{e0101}".repeat(200)}`;
    expect(checked(text, 64).join("")).toBe(text);
  });

  it("replaces half a surrogate pair", () => {
    expect(split("a\ud83d b\ude00", 64)).toEqual(["a\ufffd b\ufffd"]);
  });
});

describe("fenced code", () => {
  it.each(["```", "~~~", "`````"])("closes and reopens %s with its language, indentation intact", (fence) => {
    const code = codeLines(200).join("\n");
    expect(code.length).toBeGreaterThan(5000);
    const text = `Before.\n${fence}python\n${code}\n${fence}\nAfter.`;
    const parts = checked(text, 2000);
    const shape = new RegExp(`^(?:Before\\.\n)?${fence}python\n([^]+)\n${fence}(?:\nAfter\\.)?$`);
    expect(parts.map((part) => shape.exec(part)?.[1]).join("\n")).toBe(code);
    expect(parts).toHaveLength(3);
    expect(parts[0]).toMatch(/^Before/);
    expect(parts[2]).toMatch(/After\.$/);
    expect(split(text.replaceAll("\n", "\r\n"), 2000)).toEqual(parts);
  });

  it("moves a block that fits in one part there whole", () => {
    const block = `\`\`\`js\n${codeLines(2).join("\n")}\n\`\`\``;
    expect(checked(`${words(30)}\n${block}`, 80)).toEqual([words(30), block]);
  });

  it("takes a shorter, different, indented or labelled fence for code", () => {
    const body = ["```", "~~~~", "    ````", "````js", ...codeLines(8)].join("\n");
    const parts = checked(`\`\`\`\`md\n${body}\n\`\`\`\``, 80);
    expect(parts.map((part) => /^````md\n([^]+)\n````$/.exec(part)?.[1]).join("\n")).toBe(body);
  });

  it("takes backticks that close on their line for prose", () => {
    const text = `\`\`\`a\`\`\` ${words(200)}`;
    expect(checked(text, 64).join(" ")).toBe(text);
  });

  it("lines up the fences of a block in a list", () => {
    const [a, b, c] = ["a", "b", "c"].map((letter) => `    ${letter.repeat(25)}`);
    expect(checked(`1.  Run\n    \`\`\`sh\n${a}\n${b}\n${c}\n    \`\`\`\n2.  Done`, 64)).toEqual([
      `1.  Run\n    \`\`\`sh\n${a}\n    \`\`\``,
      `\`\`\`sh\n${b}\n\`\`\``,
      `\`\`\`sh\n${c}\n\`\`\`\n2.  Done`,
    ]);
  });

  it("keeps a quoted block in its quotation, and ends it there", () => {
    const line = `> ${"a".repeat(40)}`;
    const part = `> \`\`\`c\n${line}\n> \`\`\``;
    expect(checked(`> \`\`\`c\n${line}\n${line}\nOut.`, 64)).toEqual([part, `${part}\nOut.`]);
  });

  it("closes a block that was left open", () => {
    for (const part of checked(`\`\`\`js\n${codeLines(20).join("\n")}`, 100)) {
      expect(part).toMatch(/^```js\n[^`]+\n```$/);
    }
  });

  it.each([words(300), "x".repeat(300), "😀".repeat(300)])("loses nothing of an overlong line %#", (line) => {
    const parts = checked(`\`\`\`\n${line}\n\`\`\``, 64);
    expect(parts.map((part) => part.slice(4, -4)).join("")).toBe(line);
  });

  it("moves an overlong info string into the block", () => {
    const parts = checked(`\`\`\`js ${"i".repeat(300)}\ncode\n\`\`\``, 64);
    const bodies = parts.map((part) => /^```js\n([^]+)\n```$/.exec(part)?.[1]);
    expect(ink(bodies.join(""))).toBe(`${"i".repeat(300)}code`);
  });

  it("keeps the words after a fence that has no code", () => {
    expect(checked(`${words(64)}\n~~~ the end`, 64)).toEqual([words(64), "~~~\nthe end\n~~~"]);
  });

  it("cuts an overlong fence like prose", () => {
    const text = `${"`".repeat(100)}\ncode\n${"`".repeat(100)}`;
    expect(ink(checked(text, 64).join(""))).toBe(ink(text));
  });

  it("makes no empty block", () => {
    const parts = checked(`\`\`\`\na${"\n".repeat(500)}b\n\`\`\``, 64);
    expect(parts.map(ink)).toEqual(["```a```", "```b```"]);
  });
});

describe("properties", () => {
  /** Runs `check` on 300 seeds, giving it a generator of whole numbers below a bound. */
  const forSeeds = (check) => {
    for (let seed = 1; seed <= 300; seed++) {
      let state = seed * 7919;
      check((bound) => (state = (state * 48_271) % 2_147_483_647) % bound, `seed ${seed}`);
    }
  };
  const draw = (random, tokens, most) =>
    Array.from({ length: 1 + random(most) }, () => tokens[random(tokens.length)]).join("");
  const PROSE = [
    "word",
    " ",
    " ",
    "\n",
    "\n\n",
    "**a b**",
    "[a b](c)",
    "👨‍👩‍👧‍👦",
    "🇳🇴",
    "e\u0301",
    "字",
    "w".repeat(70),
  ];
  const NOISE = [
    ...PROSE,
    ..."`*_[]()>\t\r\ud83d\u0301\u200d\0",
    "\n```",
    "\n~~~",
    "\n> ```",
    "\n  - ````",
    "\r\n",
  ];

  it("keeps every grapheme of prose, in order", () => {
    const visible = (text) => graphemes(text).filter((grapheme) => grapheme.trim() !== "");
    forSeeds((random, seed) => {
      const text = draw(random, PROSE, 80);
      expect(checked(text, 64 + random(100)).flatMap(visible), seed).toEqual(visible(text));
    });
  });

  it("keeps code as code and prose as prose", () => {
    const shown = (text) => {
      const pieces = text.split(/^```(?:ts)?$/m);
      expect(pieces.length % 2).toBe(1);
      return pieces.map((piece, n) => (n % 2 === 1 ? ink(piece).toUpperCase() : ink(piece))).join("");
    };
    forSeeds((random, seed) => {
      const section = () => `${draw(random, PROSE, 20)}\n\`\`\`ts\nx${draw(random, PROSE, 30)}\n\`\`\`\n`;
      const text = Array.from({ length: 1 + random(4) }, section).join("");
      const parts = checked(text, 64 + random(200));
      expect(parts.map(shown).join(""), seed).toBe(shown(text));
      expect(parts.join("\0"), seed).not.toMatch(/```ts\s*```/);
    });
  });

  it("gives parts that fit and loses no word, whatever the text", () => {
    forSeeds((random, seed) => {
      const text = draw(random, NOISE, 300);
      expect(Array.from(blocks(text), ({ source }) => source).join(""), seed).toBe(text);
      // A reopened language is repeated, so the count may grow.
      const letters = (of) => of.split("w").length;
      expect(letters(checked(text, 64 + random(100)).join("")), seed).toBeGreaterThanOrEqual(letters(text));
    });
  });

  // Quadratic work on a megabyte would run into the test's time-out.
  it.each(["x", " x", "[", "**a ", "`", "```\na\n", "```\n", "🇳🇴", "\u0301"])(
    "ends on a megabyte of %j",
    (unit) => {
      expect(checked(`a${unit.repeat(1_000_000 / unit.length)}`, 2000).length).toBeGreaterThan(0);
    },
  );
});
