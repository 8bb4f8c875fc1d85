/** Redraws Markdown tables for chats that would show their raw pipes. */
import { blocks } from "./blocks.ts";
import { asMarkdown, asPlain, cellsOf } from "./cells.ts";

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

/** Only as many `>` belong to the margin as the table's rule has. One more opens a cell, as in `>5 | many`. */
const withoutMargin = (line: string, rule: string): string => {
  const depth = (MARGIN.exec(rule)?.[0] ?? "").split(">").length - 1;
  return line.replace(new RegExp(`^(?:[ \\t]*>){0,${depth}}`), "");
};

const asGrid = (rows: ReadonlyArray<Row>, rule: Row): ReadonlyArray<string> | undefined => {
  const plain = rows.map((row) => row.map(asPlain));
  if (plain.some((row) => row.length > rule.length || row.some((cell) => NEEDS_LIST.test(cell))))
    return undefined;
  if (rule.length * (GUTTER.length + 1) > MAX_GRID_WIDTH) return undefined;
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

/** Bold would pair up with a star in the heading, even one in code. */
const asLabel = (heading: string): string => {
  const label = asMarkdown(heading, { isHeading: true });
  return label === "" ? "" : label.includes("*") ? `${label}: ` : `**${label}:** `;
};

/** Without a label, a cell starts its line, where a sign could open a quotation, heading or list. */
const asItem = (label: string, cell: string): string =>
  label === "" ? asMarkdown(cell).replace(/^(?=>|#+ |[-+](?: |$))/, "\\") : label + asMarkdown(cell);

const asList = ([head = [], ...body]: ReadonlyArray<Row>): ReadonlyArray<string> | undefined => {
  if (body.length === 0 || head.some((heading) => heading.length > MAX_HEADING_LENGTH)) return undefined;
  const labels = head.map(asLabel);
  return body.flatMap((row) =>
    row.flatMap((cell, column) =>
      cell === "" && column > 0
        ? []
        : [`${column === 0 ? "- " : "  "}${asItem(labels[column] ?? "", cell)}`.trimEnd()],
    ),
  );
};

const redrawProse = (source: string): string => {
  const lines = source.split("\n");
  const result: Array<string> = [];
  for (let at = 0; at < lines.length;) {
    const [line = "", next = ""] = [lines[at], lines[at + 1]];
    const rule = line.includes("|") && next.includes("|") ? cellsOf(next.replace(MARGIN, "")) : [];
    const rowOf = (source: string): Row => cellsOf(withoutMargin(source, next), rule.length);
    if (
      rule.length === 0 ||
      !rule.every((cell) => RULE_CELL.test(cell)) ||
      rowOf(line).length !== rule.length
    ) {
      result.push(line);
      at++;
      continue;
    }
    let end = at + 2;
    while (lines[end]?.includes("|")) end++;
    const rows = [line, ...lines.slice(at + 2, end)].map(rowOf);
    const margin = line.slice(0, line.length - withoutMargin(line, next).trimStart().length).slice(0, 8);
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
