/** Shapes text for one platform. */
import type { ChatAdapter } from "../adapter.ts";
import { MAX_PARTS_WITHOUT_FILE } from "../limits.ts";
import type { Content } from "../store/receipt.ts";
import { redrawTables } from "./tables.ts";
import { splitLiteral } from "./split-literal.ts";
import { split } from "./split.ts";

const withFile = (adapter: ChatAdapter, text: string, parts: ReadonlyArray<string>): Content => {
  const asFile =
    parts.length > MAX_PARTS_WITHOUT_FILE && Buffer.byteLength(text) <= (adapter.maxFileBytes ?? 0);
  return { parts, file: asFile ? text : null };
};

export const compose = (adapter: ChatAdapter, text: string, heading = ""): Content => {
  const drawn = adapter.rendersTables ? text : redrawTables(text);
  return withFile(adapter, text, split(heading + drawn, adapter.maxMessageLength));
};

/** For text that is no Markdown. Each part has been escaped, and is sent with `isLiteral`. */
export const composeLiteral = (adapter: ChatAdapter, text: string): Content => ({
  ...withFile(adapter, text, splitLiteral(text, adapter.maxMessageLength, adapter.escape?.bind(adapter))),
  isLiteral: true,
});
