/** Redraws Markdown tables for chats that would show their raw pipes. */
import { blocks } from "./blocks.ts";

/** The widest grid that a chat shows without wrapping its lines. */
const MAX_GRID_WIDTH = 60;
/** As a list, each cell repeats its heading. Past this, that would swell the text more than it helps. */
const MAX_HEADING_LENGTH = 60;
const GUTTER = "  ";

const RULE_CELL = /^:?-+:?$/;
const MARGIN = /^[ \t>]*/;
/** A grid cannot line up characters of another width, nor hold a link or a fence. */
const NEEDS_LIST = /[^ -\u02ff\u0370-\u052f\u2010-\u2027\u20a0-\u20bf]|\]\(|:\/\/|```/;

type Row = ReadonlyArray<string>;

const cellsOf = (line: string): Row => {
  const cells = line
    .replace(MARGIN, "")
    .trimEnd()
    .split(/(?<!\\)\|/);
  if (cells[0] === "") cells.shift();
  if (cells.at(-1) === "") cells.pop();
  return cells.map((cell) =>
    cell
      .trim()
      .replaceAll("\\|", "|")
      .replace(/<br ?\/?>/gi, " "),
  );
};

/** Inside a code block, emphasis would show as its marks. */
const unmarked = (cell: string): string => cell.replace(/`([^`]+)`|\*\*([^*]+)\*\*/g, "$1$2");

const asGrid = (rows: ReadonlyArray<Row>, rule: Row): ReadonlyArray<string> | undefined => {
  if (rows.some((row) => row.length > rule.length || row.some((cell) => NEEDS_LIST.test(cell))))
    return undefined;
  if (rule.length * (GUTTER.length + 1) > MAX_GRID_WIDTH) return undefined;
  const plain = rows.map((row) => row.map(unmarked));
  const widths = rule.map((_, column) =>
    plain.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 1),
  );
  if (widths.reduce((sum, width) => sum + width + GUTTER.length, -GUTTER.length) > MAX_GRID_WIDTH)
    return undefined;
  const draw = (row: Row): string =>
    widths
      .map((width, column) =>
        (row[column] ?? "")[/^-+:$/.test(rule[column] ?? "") ? "padStart" : "padEnd"](width),
      )
      .join(GUTTER)
      .trimEnd();
  const [head = [], ...body] = plain;
  return ["```", draw(head), draw(widths.map((width) => "-".repeat(width))), ...body.map(draw), "```"];
};

const asList = ([head = [], ...body]: ReadonlyArray<Row>): ReadonlyArray<string> | undefined => {
  if (body.length === 0 || head.some((heading) => heading.length > MAX_HEADING_LENGTH)) return undefined;
  const labels = head.map((heading) => (heading ? `**${heading.replaceAll("**", "")}:** ` : ""));
  return body.flatMap((row) =>
    row.flatMap((cell, column) =>
      cell === "" && column > 0
        ? []
        : [`${column === 0 ? "- " : "  "}${labels[column] ?? ""}${cell}`.trimEnd()],
    ),
  );
};

const redrawProse = (source: string): string => {
  const lines = source.split("\n");
  const result: Array<string> = [];
  for (let at = 0; at < lines.length;) {
    const [line = "", next = ""] = [lines[at], lines[at + 1]];
    const rule = line.includes("|") && next.includes("|") ? cellsOf(next) : [];
    if (
      rule.length === 0 ||
      !rule.every((cell) => RULE_CELL.test(cell)) ||
      cellsOf(line).length !== rule.length
    ) {
      result.push(line);
      at++;
      continue;
    }
    let end = at + 2;
    while (lines[end]?.includes("|")) end++;
    const rows = [line, ...lines.slice(at + 2, end)].map(cellsOf);
    const margin = MARGIN.exec(line)?.[0].slice(0, 8) ?? "";
    const redrawn = (asGrid(rows, rule) ?? asList(rows))?.map((drawn) => margin + drawn);
    for (const kept of redrawn ?? lines.slice(at, end)) result.push(kept);
    at = end;
  }
  return result.join("\n");
};

/** A narrow table becomes a grid in a code block, and any other a list. Code is left alone. */
export const redrawTables = (text: string): string =>
  text.includes("|")
    ? Array.from(blocks(text.replaceAll("\r\n", "\n")), (block) =>
        block.kind === "code" ? block.source : redrawProse(block.source),
      ).join("")
    : text;
