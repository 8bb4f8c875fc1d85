/** Splits text that is no Markdown into messages that fit a platform's limit once they are escaped. */
import { forcedBreak } from "./breaks.ts";

/** White space at the end of a part, which platforms trim, and the line break that the cut stands for. */
const SEAM = /^[^\S\n]*\n?/;
const WHOLE_WORDS = /^.*\S(?=[ \t])/s;

/** As much as fits in `room`: whole lines, or else whole words, or else whole characters. */
const head = (text: string, room: number): string => {
  if (text.length <= room) return text;
  const lines = text.slice(0, text.lastIndexOf("\n", room) + 1);
  if (lines !== "") return lines;
  return WHOLE_WORDS.exec(text.slice(0, room + 1))?.[0] ?? text.slice(0, forcedBreak(text, room));
};

/** How much an escape adds depends on the text, so the room is found by bisection. */
const fittingHead = (text: string, limit: number, escape: (literal: string) => string): string => {
  // Two units hold any code point, so every part makes progress.
  let best = head(text, 2);
  for (let low = 3, high = limit, room = limit; low <= high; room = (low + high) >> 1) {
    const piece = head(text, room);
    if (escape(piece.trimEnd()).length > limit) high = room - 1;
    else [best, low] = [piece, room + 1];
  }
  return best;
};

/**
 * Gives escaped parts of at most `limit` UTF-16 units. They are never blank, and keep their indentation and leading
 * empty lines, but not the white space at their end. CRLF becomes LF, and half a surrogate pair becomes U+FFFD.
 */
export const splitLiteral = (
  text: string,
  limit: number,
  escape: (literal: string) => string = (literal) => literal,
): ReadonlyArray<string> => {
  const parts: Array<string> = [];
  let rest = text.toWellFormed().replaceAll("\r\n", "\n").trimEnd();
  while (rest !== "") {
    const piece = fittingHead(rest, limit, escape);
    const part = piece.trimEnd();
    if (part !== "") parts.push(escape(part));
    rest = part === "" ? rest.slice(piece.length) : rest.slice(part.length).replace(SEAM, "");
  }
  return parts;
};
