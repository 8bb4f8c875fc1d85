import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { redrawTables } from "../src/text/tables.ts";
import { FakePlatform } from "../src/testing/fake-platform.ts";
import { makeWorld } from "./support/world.ts";

const table = "| Name | Size |\n|:--|--:|\n| **a** | 1 |\n| `b\\|c` | 200 |";
const grid = "```\nName  Size\n----  ----\na        1\nb|c    200\n```";

it.effect.each([
  [false, grid],
  [true, table],
])("with rendersTables %s, only a real table is touched", ([rendersTables, expected]) =>
  Effect.gen(function* () {
    const platform = new FakePlatform("fake", 2000);
    Object.assign(platform.adapter, { rendersTables });
    const world = yield* makeWorld({ platform });
    const rest = `\n\nUse a | b here.\n\n\`\`\`md\n${table}\n\`\`\``;
    world.bots.reply = () => Effect.succeed(table + rest);
    yield* world.say("hi");
    expect(platform.texts()).toEqual([expected + rest]);
  }),
);

it.each([
  [
    "without outer pipes, with CRLF",
    "a | b\r\n--- | ---\r\n1 | 2\r\nafter",
    "```\na  b\n-  -\n1  2\n```\nafter",
  ],
  ["in a quotation", "> a | b\n> - | -\n> 1 | 2", "> ```\n> a  b\n> -  -\n> 1  2\n> ```"],
  ["too wide", `| K | V |\n|-|-|\n| k | ${"v".repeat(60)} |`, `- **K:** k\n  **V:** ${"v".repeat(60)}`],
  ["with a link", "| K | V |\n|-|-|\n| k | [v](x) |", "- **K:** k\n  **V:** [v](x)"],
  ["with wide characters", "| K | V |\n|-|-|\n| 中 | ✅ |", "- **K:** 中\n  **V:** ✅"],
  ["with a cell too many", "| K |\n|-|\n| k | extra |", "- **K:** k\n  extra"],
])("a table %s", (_, text, expected) => expect(redrawTables(text)).toBe(expected));

it.each(["a | b\n---\ntext", "a | b\n- | - | -", "||spoiler||\n||another||"])("%j is no table", (text) =>
  expect(redrawTables(text)).toBe(text),
);

const gridOf = (cell) => redrawTables(`| ${cell} | V |\n|-|-|\n| ${cell} | v |`).split("\n");
const listOf = (heading, cell) => redrawTables(`| ${heading} | 中 |\n|-|-|\n| ${cell} | v |`).split("\n")[0];

it.each([
  ...[
    "2 ** 3 ** 2",
    "f(**a, **b)",
    "f(**a,**b)",
    "x**2 + y**2",
    "**/src/**",
    "*/5 * * * *",
    "a*b*c",
    "__init__.py",
    "~~gone~~",
    String.raw`\\nas\share`,
    "it`s",
  ].map((cell) => [cell, cell]),
  ["**bold** and **`code`**", "bold and code"],
  ["`**a**`", "**a**"],
  ["``a ` b``", "a ` b"],
  ["`a<br>b`<br>c", "a<br>b c"],
  ["`a \\|\\| b`", "a || b"],
  ["\\*\\*a\\*\\* \\`b\\`", "**a** `b`"],
  ["`\\*`", "\\*"],
])("a grid shows %j as %j, in a heading too", (cell, shown) => {
  const [, head, , row] = gridOf(cell);
  expect([head, row]).toEqual([`${shown}  V`, `${shown}  v`]);
});

it.each([
  ["K", "2 ** 3 ** 2", "- **K:** `2 ** 3 ** 2`"],
  ["K", "__init__.py", "- **K:** `__init__.py`"],
  ["K", "**call** f(**a, **b)", "- **K:** **call** f(\\*\\*a, \\*\\*b)"],
  ["K", "it`s", "- **K:** it\\`s"],
  ["K", "2 * 3, *so* `a**b` https://e.com/__a__", "- **K:** 2 * 3, *so* `a**b` https://e.com/__a__"],
  ["K", "`a|b`", "- **K:** `a|b`"],
  ["f(**a, **b)", "k", "- `f(**a, **b)`: k"],
  ["`2 ** 3`", "k", "- `2 ** 3`: k"],
  ["**Bold** one", "k", "- **Bold one:** k"],
  ["", "> 5", "- \\> 5"],
])("a list shows the heading %j and the cell %j", (heading, cell, expected) =>
  expect(listOf(heading, cell)).toBe(expected),
);

it("keeps a sign that opens a row, also in a quotation", () => {
  expect(redrawTables("n | v\n- | -\n>5 | x")).toBe("```\nn   v\n--  -\n>5  x\n```");
  expect(redrawTables("> n | v\n> - | -\n> >5 | x")).toContain("> >5  x");
});

it.each(["**a ", "`", "` ``", "[", "~~a ", "\\", "*"])("ends on a cell that is a megabyte of %j", (unit) =>
  expect(listOf("K", `${unit.repeat(1_000_000 / unit.length)} z`)).toMatch(/z$/),
);
