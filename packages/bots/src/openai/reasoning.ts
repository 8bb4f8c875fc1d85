/** Removes the reasoning that some servers leave in an answer between think tags. */

/** Code is matched too, so that a tag inside it is passed over. */
const CODE_OR_TAG = /^ *(`{3,}|~{3,})[^]*?(?:^ *\1|(?![^]))|`[^`\n]*`|<\/?think>/gm;
const OPEN = "<think>";
const CLOSE = "</think>";

/** Prose puts a space or a quotation mark before a tag that it talks about; a model's own tag has none. */
const isMentioned = (text: string, index: number): boolean => /[ "'“‘(`*]/.test(text.charAt(index - 1));

/** Where the reasoning that opens `text` ends, or 0. A chat template may have swallowed its opening tag. */
const endOfReasoning = (text: string, isWhole: boolean): number => {
  const opened = text.startsWith(OPEN);
  for (const { 0: token, index } of text.matchAll(CODE_OR_TAG)) {
    if (token === CLOSE && !isMentioned(text, index)) return index + CLOSE.length;
    if (token === OPEN && !opened) return 0;
  }
  if (!opened) return 0;
  if (!isWhole) return text.length;
  // Reasoning is not tidy Markdown: a stray backtick or space may have hidden its end.
  const close = text.indexOf(CLOSE);
  if (close >= 0) return close + CLOSE.length;
  return text.startsWith(`${OPEN} `) ? 0 : text.length;
};

/** Reasoning comes before the answer, so tags further in are the answer's own. */
export const dropReasoning = (answer: string, isWhole: boolean = true): string => {
  if (!answer.includes("think>")) return answer;
  let text = answer.trimStart();
  // Some templates add an empty block before the real one.
  for (let block = 0; block < 4 && (block === 0 || text.startsWith(OPEN)); block++) {
    const end = endOfReasoning(text, isWhole);
    if (end === 0) return block === 0 ? answer : text;
    text = text.slice(end).replace(/^\s*\n|^ /, "");
  }
  return text;
};

/** Whether a whole reply began with reasoning that had no opening tag. */
export const opensUnmarked = (reply: string): boolean =>
  reply.includes(CLOSE) && !reply.trimStart().startsWith(OPEN) && dropReasoning(reply) !== reply;

/** Half a tag, or half a character. */
const UNFINISHED = /<\/?(?:t|th|thi|thin|think)?$|[\ud800-\udbff]$/;

/** What may be shown of a reply that is still coming. When in doubt, it is reasoning. */
export const answerSoFar = (reply: string, isUnmarked: boolean): string =>
  dropReasoning(isUnmarked ? OPEN + reply : reply, false).replace(UNFINISHED, "");
