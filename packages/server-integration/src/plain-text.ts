import { stripVTControlCharacters } from "node:util";

/** Text that a terminal shows and does not obey: a model's answer could otherwise rewrite the screen. */
export const plainText = (text: string): string =>
  stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
