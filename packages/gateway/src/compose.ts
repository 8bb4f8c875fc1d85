/** Shapes text for one platform. */
import type { ChatAdapter } from "./adapter.ts";
import { MAX_PARTS_WITHOUT_FILE } from "./limits.ts";
import { redrawTables } from "./markdown/tables.ts";
import { split } from "./split.ts";

export interface Composed {
  readonly parts: ReadonlyArray<string>;
  /** The text as written, when it is to follow the first part as a file. The other parts are then the fallback. */
  readonly file: string | null;
}

export const compose = (adapter: ChatAdapter, text: string, heading = ""): Composed => {
  const parts = split(
    heading + (adapter.rendersTables ? text : redrawTables(text)),
    adapter.maxMessageLength,
  );
  const asFile =
    parts.length > MAX_PARTS_WITHOUT_FILE && Buffer.byteLength(text) <= (adapter.maxFileBytes ?? 0);
  return { parts, file: asFile ? text : null };
};

/** For text that is no Markdown. Each part is sent with `isLiteral`. */
export const composeLiteral = (adapter: ChatAdapter, text: string): Composed => compose(adapter, text);
