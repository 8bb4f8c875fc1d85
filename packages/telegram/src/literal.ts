/** Shows text as it is. Only what would ping, or would be trimmed away, is set as code. */
import { hasMention, HtmlWriter, RELIABLE_ENTITIES } from "./html-writer.ts";

/** Telegram trims the start of a message, but not past the start of an entity. */
const INDENTED_START = /^\n*[ \t].*/;
const ADDRESS = /(https?:\/\/\S+)/i;

/** Undefined when it can go as plain text. */
export const literalHtml = (text: string): string | undefined => {
  const [indented = ""] = INDENTED_START.exec(text) ?? [];
  if (indented === "" && !hasMention(text)) return undefined;
  const out = new HtmlWriter();
  // With so many names, some would have to lose their sign. One block covers them all.
  if (text.split("@").length >= RELIABLE_ENTITIES) {
    out.open("pre");
    out.code(text);
    out.close();
    return out.html;
  }
  if (indented !== "") out.code(indented);
  for (const piece of text.slice(indented.length).split(ADDRESS)) {
    // Code in the middle of an address would leave a link to its first half.
    if (ADDRESS.test(piece) && hasMention(piece)) out.code(piece);
    else out.text(piece);
  }
  return out.html;
};
