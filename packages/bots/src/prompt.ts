/** Puts a message and its text files into one text. */
import type { BotFile, BotInput } from "@crumble/gateway/bots";

/** Longer than any run of backticks in the file, so nothing in the file can end its block. */
const fenceFor = (text: string): string => {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  return "`".repeat(longest + 1);
};

const blockOf = (file: BotFile): string => {
  const name = JSON.stringify(file.name);
  if (file.kind === "image") return `Attached image ${name}.`;
  const fence = fenceFor(file.text);
  return `Attached file ${name}:\n${fence}\n${file.text}${file.text.endsWith("\n") ? "" : "\n"}${fence}`;
};

/** What follows the message's own text. Images are only named. */
export const attachedText = ({ text, files }: BotInput): string =>
  files?.length ? `${text === "" ? "" : "\n\n"}${files.map(blockOf).join("\n\n")}` : "";

export const promptOf = (input: BotInput): string => input.text + attachedText(input);
