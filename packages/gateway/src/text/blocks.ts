/** Tells fenced code from the prose around it, in one pass over the lines. */

export interface Prose {
  readonly kind: "prose";
  readonly source: string;
}

export interface FencedCode {
  readonly kind: "code";
  /** From the start of the opening line to the end of the closing one, or of the body if nothing closes it. */
  readonly source: string;
  /** What stands before the opening fence: indentation, list bullets and quote marks. */
  readonly prefix: string;
  readonly fence: string;
  readonly info: string;
  /** The lines between the fences, as written. */
  readonly body: string;
}

export type Block = Prose | FencedCode;

const OPENING = /^((?:[ \t>]|[-*+] |\d{1,9}[.)] ){0,40})(`{3,}(?=[^`]|$)|~{3,})/;
const MARGIN = /^[ \t>]*/;

const lineEnd = (text: string, from: number): number => {
  const newline = text.indexOf("\n", from);
  return newline === -1 ? text.length : newline;
};

const quoteDepth = (margin: string): number => (margin.includes(">") ? margin.split(">").length - 1 : 0);

/** Reads the code block that opens on the line at `start`, if one does. */
const fencedCodeAt = (text: string, start: number): FencedCode | undefined => {
  const openingEnd = lineEnd(text, start);
  const opening = OPENING.exec(text.slice(start, openingEnd));
  if (opening === null) return undefined;
  const [matched, prefix = "", fence = ""] = opening;
  const info = text.slice(start + matched.length, openingEnd).trim();
  // Backticks that close on the same line are inline code.
  if (fence.startsWith("`") && info.includes("`")) return undefined;

  const depth = quoteDepth(prefix);
  let bodyEnd = openingEnd;
  let end = openingEnd;
  while (end < text.length) {
    const line = text.slice(end + 1, lineEnd(text, end + 1));
    const margin = MARGIN.exec(line)?.[0] ?? "";
    // The end of a quotation also ends the code in it.
    if (depth > 0 && quoteDepth(margin) < depth) break;
    end += line.length + 1;
    const closes =
      line.startsWith(fence, margin.length) &&
      margin.length < prefix.length + 4 &&
      quoteDepth(margin) === depth &&
      /^(?:`+|~+)$/.test(line.slice(margin.length).trimEnd());
    if (closes) break;
    bodyEnd = end;
  }
  const body = text.slice(openingEnd + 1, bodyEnd);
  return { kind: "code", source: text.slice(start, end), prefix, fence, info, body };
};

/** The blocks of `text`, whose lines end in `\n`. Their sources, joined, are the text again. */
export function* blocks(text: string): Generator<Block> {
  const fences = /```|~~~/g;
  let proseStart = 0;
  for (let found = fences.exec(text); found !== null; found = fences.exec(text)) {
    const start = text.lastIndexOf("\n", found.index) + 1;
    const code = fencedCodeAt(text, start);
    if (code === undefined) {
      fences.lastIndex = lineEnd(text, found.index);
      continue;
    }
    if (start > proseStart) yield { kind: "prose", source: text.slice(proseStart, start) };
    yield code;
    proseStart = fences.lastIndex = start + code.source.length;
  }
  if (proseStart < text.length) yield { kind: "prose", source: text.slice(proseStart) };
}
