import { expect, it } from "@effect/vitest";
import { answerSoFar, dropReasoning } from "../src/openai/reasoning.ts";

it.each([
  "<think>hm</think>hi",
  "\n<think>\nhm\n</think>\n\nhi",
  "<think> hm </think> hi",
  "hm\n</think>\n\nhi",
  "So, greet.</think>hi",
  "<think></think>\n<think>hm</think>hi",
  "<think>They ask about `</think>` and </think> tags.\n</think>hi",
  "<think>\n```\nnever closed\n</think>\nhi",
])("drops the reasoning of %j", (text) => expect(dropReasoning(text)).toBe("hi"));

it.each([
  "Use `<think>` and `</think>`.",
  "```xml\n<think>\nhm\n</think>\n```",
  "```\nhm\n</think>\n```\nis how it ends",
  'It ends with </think> or "</think>".',
  "It writes <think>hm</think> first.",
  "<think> is a tag.",
  "    indented <think>",
])("keeps %j, alone and after reasoning", (text) => {
  expect(dropReasoning(text)).toBe(text);
  expect(dropReasoning(`<think>hm</think>\n\n${text}`)).toBe(text);
});

it.each([
  ["<think>hm</think>hi", false],
  ["\n<think>\nhm\n</think>\n\nhi", false],
  ["<think> hm\n</think> hi", false],
  ["<think></think>\n<think>hm</think>hi", false],
  ["<think>They ask about `</think>` and </think> tags.\n</think>hi", false],
  ["hm\n</think>\n\nhi", true],
])("shows only the answer at every length of %j", (text, isUnmarked) => {
  const shown = Array.from(text, (_, at) => answerSoFar(text.slice(0, at + 1), isUnmarked).trim());
  expect([...new Set(shown)]).toEqual(["", "h", "hi"]);
});
