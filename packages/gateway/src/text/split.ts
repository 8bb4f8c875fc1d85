/** Splits an answer into messages that each fit a platform's limit and each read as whole Markdown. */
import { blocks, type FencedCode } from "./blocks.ts";
import { codeLineBreak, forcedBreak, proseBreak } from "./breaks.ts";

/** The finished parts, and the one being filled. */
class Parts {
  readonly limit: number;
  readonly finished: Array<string> = [];
  current = "";

  constructor(limit: number) {
    this.limit = limit;
  }

  get room(): number {
    return this.limit - this.current.length;
  }

  finish(): void {
    const part = this.current.trimEnd();
    if (part !== "") this.finished.push(part);
    this.current = "";
  }
}

const addProse = (parts: Parts, source: string): void => {
  let rest = source.trimEnd();
  const trailingSpace = source.slice(rest.length);
  for (;;) {
    if (parts.current === "") rest = rest.trimStart();
    if (rest.length <= parts.room) break;
    // Prose that follows code starts with a line break, so a part with little room left ends there.
    const cut = parts.room > 0 ? proseBreak(rest, parts.room, parts.limit) : 0;
    const end = cut !== -1 ? cut : parts.current === "" ? forcedBreak(rest, parts.room) : 0;
    parts.current += rest.slice(0, end);
    parts.finish();
    rest = rest.slice(end);
  }
  parts.current += rest;
  if (parts.current !== "") parts.current += trailingSpace;
};

const addCode = (parts: Parts, code: FencedCode): void => {
  const { prefix, fence, info } = code;
  // An info string that is too long to keep, or is all that the block holds, moves in and is treated as code.
  const hasCode = code.body.trim() !== "";
  const maxInfo = hasCode ? Math.min(parts.limit / 4, 80) : 0;
  const firstWord = info.split(/\s/, 1)[0] ?? "";
  const language = firstWord.length <= maxInfo ? firstWord : "";
  const keptInfo = info.length <= maxInfo ? info : language;
  const margin = prefix.replace(/[^\s>]/g, " ");
  const quote = margin.trimStart();
  const movedInfo = info.slice(keptInfo.length).trimStart();
  let rest = movedInfo === "" ? code.body : margin + movedInfo + (hasCode ? `\n${code.body}` : "");

  // At the start of a part the opening fence loses its indentation, so the closing one must lose it too.
  const frame = (): readonly [string, string] => {
    const lead = parts.current === "" ? prefix.trimStart() : prefix;
    return [`${lead}${fence}${keptInfo}\n`, `\n${margin.slice(prefix.length - lead.length)}${fence}`];
  };
  let [open, close] = frame();

  const size = open.length + rest.length + close.length;
  const firstLineFits = rest.lastIndexOf("\n", parts.room - open.length - close.length) > 0;
  if (size > parts.room && (size <= parts.limit || parts.room < parts.limit >> 2 || !firstLineFits)) {
    parts.finish();
    [open, close] = frame();
  }

  for (;;) {
    const room = parts.room - open.length - close.length;
    const lineEnd = rest.length <= room ? rest.length : rest.lastIndexOf("\n", room);
    const end = lineEnd === -1 ? codeLineBreak(rest, room) : lineEnd;
    const piece = rest.slice(0, end);
    if (piece.trim() !== "") parts.current += open + piece + close;
    if (end === rest.length) return;
    parts.finish();
    rest = rest.slice(lineEnd === -1 ? end : end + 1);
    open = `${quote}${fence}${keptInfo}\n${lineEnd === -1 ? quote : ""}`;
    close = `\n${quote}${fence}`;
  }
};

/**
 * Splits `text` into parts of at most `limit` UTF-16 units; `limit` must be at least 64.
 *
 * A cut falls between paragraphs if it can, then lines, then words, and outside inline code, links and emphasis.
 * A code block that is cut is closed, and reopened with its language. Parts are never blank and have no outer
 * white space, which platforms would trim. CRLF becomes LF, and half a surrogate pair becomes U+FFFD.
 */
export const split = (text: string, limit: number): ReadonlyArray<string> => {
  if (!(limit >= 64)) throw new RangeError(`A message limit must be at least 64, not ${limit}.`);
  const clean = text.toWellFormed().replaceAll("\r\n", "\n");
  const trimmed = clean.trim();
  if (trimmed.length <= limit) return trimmed === "" ? [] : [trimmed];

  const parts = new Parts(limit);
  for (const block of blocks(clean.trimEnd())) {
    // A fence so long that repeating it would crowd out the code is cut like any other text.
    if (block.kind === "code" && block.prefix.length + block.fence.length <= limit / 5) addCode(parts, block);
    else addProse(parts, block.source);
  }
  parts.finish();
  return parts.finished;
};
