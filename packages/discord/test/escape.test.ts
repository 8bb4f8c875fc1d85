import { discordPlugin } from "@crumble/discord/plugin";
import { composeLiteral } from "@crumble/gateway/text/compose";
import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { simulate } from "./host.ts";

const [adapter] = discordPlugin.chatAdapters;
const r = String.raw;

it.each([
  ["__init__.py", r`\_\_init\_\_.py`],
  ["*/5 * * * *", r`\*/5 \* \* \* \*`],
  [r`\\nas\share`, r`\\\\nas\\share`],
  ["- old\n+ new\n  12. item", "\\- old\n\\+ new\n  12\\. item"],
  ["# a\n-# b\n> c\n>>> d", "\\# a\n\\-# b\n\\> c\n\\>>> d"],
  ["`a` ||b|| ~~c~~", "\\`a\\` \\|\\|b\\|\\| \\~\\~c\\~\\~"],
  ["[label](https://e.com/a_b)", r`\[label](https://e.com/a_b)`],
  ["<@1> <#2> <t:3:R> :smile:", r`\<@1> \<#2> \<t\:3:R> \:smile:`],
  ["See https://e.com/__a__/~b?c=*: it_s", r`See https://e.com/__a__/~b?c=*: it\_s`],
  ["<https://e.com/a_b>", r`\<<https://e.com/a_b>>`],
  ["https://e.com/a.<br>", r`<https://e.com/a>.\<br>`],
  ["    indented", "\u200b    indented"],
  ["Done at 12:30:45 (1.5 s): a - b < c, #7.", "Done at 12:30:45 (1.5 s): a - b < c, #7."],
])("escapes %j", (literal, escaped) => expect(adapter.escape(literal)).toBe(escaped));

/** Reads a message from left to right as Discord's app does, and gives ✗ for a mark that could take effect. */
const read = (content) =>
  content
    .trim()
    .replace(
      /\\([^\w\s]|_)|<(https?:\/\/[^ >]+)>|(https?:\/\/[^\s<]+[^\s<.,:;"')\]])|[*_~`|[]|<(?! )|:\w+:|^ *(?:[#>-]|\d+\. )/gm,
      (_, escaped, bracketed, address) => escaped ?? bracketed ?? address ?? "✗",
    )
    .replace(/^\u200b/, "");

it("shows any text as it is", () => {
  const tokens = [
    ...'\\*_~`|[]()<>#-+:. \n\n"a',
    "1. ",
    "https://",
    "https://e.com/_a_",
    "<@1>",
    ":smile:",
    "😀",
  ];
  let seed = 1;
  const pick = () => tokens[(seed = (seed * 48_271) % 2_147_483_647) % tokens.length];
  for (let round = 0; round < 10_000; round++) {
    const literal = Array.from({ length: 12 }, pick).join("").trimEnd();
    expect(read(adapter.escape(literal)), literal).toBe(literal);
  }
});

it.each(["*", "-", "1", " ", ":a", "https://", "https://.", "1. "])(
  "splits a flood of %j into parts that fit",
  (unit) => {
    const { parts } = composeLiteral(adapter, `${unit.repeat(200_000 / unit.length)}z`);
    expect(Math.max(...parts.map((part) => part.length))).toBeLessThanOrEqual(2000);
    expect(parts.at(-1)).toMatch(/z$/);
  },
);

it.live("finds each part of a long text in history as it was sent, indentation included", () =>
  Effect.gen(function* () {
    const { discord, connect } = yield* simulate();
    const { send, history } = yield* connect;
    const channelId = discord.ids.dm;
    const text = "    def __init__(*args):\n\n".repeat(200).trimEnd();
    const { parts } = composeLiteral(adapter, text);
    yield* Effect.forEach(parts, (part, n) =>
      send({ channelId, text: part, nonce: `n${n}`, isLiteral: true }),
    );
    const { own } = yield* history.read({ channelId, isDirectMessage: true }, { at: 0 });
    expect(own.map((found) => found.text)).toEqual(parts);
    expect(parts.map(read).join("\n")).toBe(text);
  }),
);
