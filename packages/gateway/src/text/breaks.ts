/** Chooses where to cut. Each search looks at a window of a part or two, which keeps splitting linear. */

// No pattern reads past its own next opening mark, so a run of unclosed marks is not read over and over.
const INLINE_SPAN = new RegExp(
  [
    /``(?:[^`\n]|`(?!`)){1,2000}``/,
    /`[^`\n]+`/,
    /!?\[[^[\]\n]*\]\([^()\n]*(?:\([^()\n]*\)[^()\n]*)?\)/,
    /(\*\*|__|~~|\|\|)(?=\S)(?:(?!\1|\n\n)[^]){1,2000}\1/,
    /\*[^\s*][^*\n]*\*/,
    /\b_[^\s_][^_\n]*_\b/,
    /<[^\s<>]+>/,
    /https?:\/\/[!-~]+/,
  ]
    .map((pattern: RegExp): string => pattern.source)
    .join("|"),
  "g",
);
const HIDDEN = "\0";

// Indentation at the start of a message is trimmed away, so a break before an indented line ranks lower.
const PARAGRAPH = /\n(?=[ \t]*\n\S)/g;
const UNINDENTED_LINE = /\n(?=\S)/g;
const LINE = /\n/g;
// A space that carries an accent is a grapheme, and what would start a heading, quote or fence must not start a part.
const WORD = /[ \t\n](?![\p{M}\p{Emoji_Modifier}\s#>]|\u200c|\u200d|```|~~~)/gu;
const UNSPACED_CLAUSE = /(?<=[。！？，、；])(?=\p{L})/gu;

/** The last match that starts within `from..to`, or -1. */
const lastMatch = (pattern: RegExp, text: string, from: number, to: number): number => {
  let last = -1;
  for (const { index } of text.slice(from, to + 8).matchAll(pattern)) {
    if (from + index <= to) last = from + index;
  }
  return last;
};

let graphemes: Intl.Segmenter | undefined;

/** The last grapheme boundary at or before `room`; 0 if the first grapheme is longer than that. */
const graphemeBreak = (text: string, room: number): number => {
  // Nothing below the combining marks joins its neighbour, which spares most text the segmenter's tables.
  if (text.charCodeAt(room - 1) < 0x300 && text.charCodeAt(room) < 0x300) return room;
  graphemes ??= new Intl.Segmenter();
  return graphemes.segment(text.slice(0, room + 2)).containing(room)?.index ?? room;
};

/** A cut for text that offers no break. Only a grapheme longer than `room` is divided, between code points. */
export const forcedBreak = (text: string, room: number): number =>
  graphemeBreak(text, room) || (text.slice(0, room).isWellFormed() ? room : room - 1);

/**
 * Where to cut prose of which only `room` units fit in a part of `limit`, or -1 if it offers no break.
 * The best kind of break that leaves the part at least half full wins.
 */
export const proseBreak = (text: string, room: number, limit: number): number => {
  const near = Math.max(0, room - (limit >> 1));
  const paragraph = lastMatch(PARAGRAPH, text, near, room);
  if (paragraph !== -1) return paragraph;

  const window = text.slice(0, room + limit + 1);
  const outsideSpans = window.replace(INLINE_SPAN, (span: string): string => HIDDEN.repeat(span.length));
  for (const pattern of [UNINDENTED_LINE, LINE, WORD, UNSPACED_CLAUSE]) {
    const cut = lastMatch(pattern, outsideSpans, near, room);
    if (cut !== -1) return cut;
  }

  // A short part is worth it only if the long word or span after it then stays whole.
  const early = lastMatch(WORD, outsideSpans, 0, near);
  const longWord = outsideSpans.slice(early + 1).search(/\s|$/);
  if (early !== -1 && longWord <= limit) return early;

  let spanStart = room;
  while (outsideSpans[spanStart] === HIDDEN && outsideSpans[spanStart - 1] === HIDDEN) spanStart--;
  if (spanStart < room && spanStart > near) return graphemeBreak(text, spanStart);
  return lastMatch(WORD, window, near, room);
};

/** Where to cut one line of code that is longer than `room`. White space stays, at the end of the first piece. */
export const codeLineBreak = (line: string, room: number): number =>
  lastMatch(WORD, line, room >> 1, room - 1) + 1 || forcedBreak(line, room);
