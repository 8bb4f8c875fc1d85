import { withoutToken } from "@crumble/gateway/support/transport-guard";
import { Redacted } from "effect";
import { expect, it } from "vitest";

it.each([
  ["whole", "a:b", "got a:b twice: a:b", "got [token] twice: [token]"],
  ["as a URL has it", "12:ab/cd", "/bot12%3Aab%2Fcd/get", "/bot[token]/get"],
  ["part by part", "first-part.middle.last-part", "first-part.middle.****", "[token].[token].****"],
  ["on two lines", "first-line\nsecond-line", "bad header second-line", "bad header [token]"],
  ["but not a part as short as a word", "the.long-secret", "the long-secret", "the [token]"],
  ["and nothing without one", "", "some text", "some text"],
])("hides a token %s", (_, token, text, expected) => {
  expect(withoutToken(text, Redacted.make(token))).toBe(expected);
});
