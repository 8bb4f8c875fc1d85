import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { redrawTables } from "../src/markdown/tables.ts";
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
