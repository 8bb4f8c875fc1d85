/** Discord reads every message as Markdown, so literal text gets a backslash before each mark. */

/**
 * Discord's link runs to the next white space or `<`, less closing punctuation, and would take a backslash in as
 * part of the address. So the punctuation is matched too, and left alone.
 */
const ADDRESS = /((?:https?|steam):\/\/[^\s<>`]+[^\s<>`.,:;"')\]])([.,:;"')\]]*)(?=([<>`])?)/;
const MARK = new RegExp(
  [
    /[\\*_~`|[]/,
    // A mention, a time, a custom emoji or a link in angle brackets.
    /<(?! )/,
    // An emoji's name, which the minutes in a time of day are not.
    /:(?=[\w+-]+:)(?!\d\d:)/,
    // Too short for an address as it stands, but not once it has backslashes in it.
    /(?<=https?|steam):(?=\/\/)/,
    // A heading, subtext, a quotation or a list.
    /[#>+-](?<=^[^\S\n]*.)/,
    /[.)](?=\s|$)(?<=^[^\S\n]*\d+.)/,
  ]
    .map(({ source }) => source)
    .join("|"),
);
const ADDRESS_OR_MARK = new RegExp(`${ADDRESS.source}|${MARK.source}`, "gm");

/** Discord trims a message, but not past a zero-width space. */
const keepIndentation = (text: string): string => (/^\s/.test(text) ? `\u200b${text}` : text);

export const escape = (literal: string): string =>
  keepIndentation(
    literal.replace(ADDRESS_OR_MARK, (mark: string, address?: string, closing = "", follower?: string) => {
      if (address === undefined) return `\\${mark}`;
      // Angle brackets end a link, and are not shown.
      return follower ? `<${address}>${closing}` : mark;
    }),
  );
