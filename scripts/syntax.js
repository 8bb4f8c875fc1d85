/** The nodes that can name another module: statements, `import("x")` as a call, and the same as a type. */
const IMPORTING = new Set([
  "ImportDeclaration",
  "ExportAllDeclaration",
  "ExportNamedDeclaration",
  "ImportExpression",
  "TSImportType",
]);

/**
 * @typedef {object} Span
 * @property {number} start
 * @property {number} end
 */

/**
 * Every module name in a syntax tree, in the order of the text. A name that is computed at run time is left out.
 * @param {any} node
 * @returns {Array<Span & { value: string }>}
 */
export const importsIn = (node) => {
  if (typeof node !== "object" || node === null) return [];
  const source = IMPORTING.has(node.type) ? node.source : undefined;
  const value = source?.expressions?.length === 0 ? source.quasis[0].value.cooked : source?.value;
  const own = typeof value === "string" ? [{ start: source.start, end: source.end, value }] : [];
  return [...own, ...Object.values(node).flatMap(importsIn)];
};

/**
 * @param {string} code
 * @param {ReadonlyArray<Span & { text: string }>} edits In the order of the text.
 * @returns {string}
 */
export const replaceSpans = (code, edits) =>
  edits.reduceRight(
    (result, { start, end, text }) => result.slice(0, start) + text + result.slice(end),
    code,
  );
