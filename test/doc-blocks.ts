/** The code blocks of the README and the docs. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const REPOSITORY = join(import.meta.dirname, "..");

const PAGES = ["README.md", ...readdirSync(join(REPOSITORY, "docs")).map((name) => `docs/${name}`)];

export const BLOCKS = PAGES.filter((page) => page.endsWith(".md")).flatMap((page) =>
  Array.from(
    readFileSync(join(REPOSITORY, page), "utf8").matchAll(/^( *)```(\w*)\n(.*?)^\1```$/gms),
    ([, indent, language, text]) => ({
      page,
      language,
      text: text.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
    }),
  ),
);

export const blocksIn = (language) => BLOCKS.filter((block) => block.language === language);

const AsyncFunction = (async () => {}).constructor;

/** Gives the value of the example's last statement. `scope` holds the names that it leaves to the reader. */
export const evaluate = (text, scope) => {
  const last = Array.from(text.matchAll(/^[^\s)}\]/]/gm)).at(-1).index;
  return new AsyncFunction(...Object.keys(scope), `${text.slice(0, last)}return ${text.slice(last)}`)(
    ...Object.values(scope),
  );
};
