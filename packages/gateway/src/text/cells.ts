/**
 * Reads the cells of a table's row, and writes them for a grid or a list. Cells often hold code without backticks,
 * so a mark counts as markup only where it can be nothing else.
 */

const CODE = /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>.+?)(?<!`)\k<ticks>(?!`)/;
/** Round whole words only: `2 ** 3 ** 2`, `x**2 + y**2`, `f(**a, **b)` and globs have none. */
const EMPHASIS =
  /(?<=^|[\s(])(?<mark>\*{1,3}|~~)(?=[\p{L}\p{N}\p{Sc}\p{So}`["]|[-+]\d)(?<inner>(?:(?!~~)[^*])+)(?<![\s\\])\k<mark>(?=$|[\s.,:;!?)])/u;
const ESCAPE = /\\(?<escaped>[\\*_~`])/;
const LINK = /\[[^[\]]*\]\([^\s()]*\)|https?:\/\/[^\s<]+/;
const LINE_BREAK = /(?<lineBreak><[bB][rR] ?\/?>)/;
/** It could pair up with another, even one in the next cell. A star between spaces cannot. */
const STRAY = /(?<stray>\*{2,}|(?<=\S)\*|\*(?=\S)|_{2,}|~{2,}|\|{2,}|`+)/;

const anyOf = (...patterns: ReadonlyArray<RegExp>): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join("|"), "gu");

const MARKUP = anyOf(ESCAPE, CODE, LINK, EMPHASIS, LINE_BREAK);
const MARKUP_OR_STRAY = anyOf(MARKUP, STRAY);
const PIPE = /(?<!\\)\|/;
const CODE_OR_ESCAPE = anyOf(ESCAPE, CODE);

/** Longer than this, a cell is prose, which would read badly as code. */
const MAX_CODE_LENGTH = 60;

type Found = Partial<Record<"escaped" | "code" | "mark" | "inner" | "lineBreak" | "stray", string>>;

const rewrite = (cell: string, pattern: RegExp, write: (found: Found) => string | undefined): string =>
  cell.replace(pattern, (source: string, ...rest: Array<unknown>) => write(rest.at(-1) as Found) ?? source);

const splitAtPipes = (row: string): ReadonlyArray<string> => {
  const cells = row.trim().split(PIPE);
  if (cells[0] === "") cells.shift();
  if (cells.at(-1) === "") cells.pop();
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
};

/** A pipe in code should have been escaped. Where that alone gives a row too many cells, it is taken as if it were. */
export const cellsOf = (row: string, columns = Infinity): ReadonlyArray<string> => {
  const cells = splitAtPipes(row);
  if (cells.length <= columns) return cells;
  const mended = splitAtPipes(row.replace(CODE_OR_ESCAPE, (span) => span.split(PIPE).join("\\|")));
  return mended.length >= columns ? mended : cells;
};

/** For a code block, where markup would show as its marks. Those that carry a meaning, as a strike does, stay. */
export const asPlain = (cell: string): string =>
  rewrite(cell, MARKUP, ({ escaped, code, mark, inner = "", lineBreak }) => {
    if (mark) return mark.startsWith("**") ? asPlain(inner) : mark + asPlain(inner) + mark;
    // Two backslashes are more often a path than an escape.
    return lineBreak ? " " : escaped === "\\" ? undefined : (escaped ?? code);
  });

/** For a line of Markdown that holds other cells too. A heading is made bold as a whole, so it loses its own bold. */
export const asMarkdown = (cell: string, { isHeading = false } = {}): string => {
  const protect = (text: string): string =>
    rewrite(text, MARKUP_OR_STRAY, ({ mark, inner = "", lineBreak, stray }) => {
      if (mark) return isHeading && mark === "**" ? protect(inner) : mark + protect(inner) + mark;
      return lineBreak ? " " : stray?.replace(/./g, "\\$&");
    });
  const isBareCode =
    cell.length <= MAX_CODE_LENGTH && STRAY.test(cell) && cell.search(MARKUP) < 0 && !cell.includes("`");
  return isBareCode ? `\`${cell}\`` : protect(cell);
};
