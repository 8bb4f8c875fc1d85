/** Puts a message and its files into the form that a bot reads. */
import type { BotFile, BotInput } from "@crumble/gateway/bots";

/** A cheap question, for when we only want to see how a bot replies. */
export const GREETING = "Say hello in one short sentence.";

/** Longer than any run of backticks in the file, so nothing in the file can end its block. */
const backticksFor = (text: string): string => {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  return "`".repeat(longest + 1);
};

const blockOf = (file: BotFile): string => {
  const name = JSON.stringify(file.name);
  if (file.kind === "image") return `Attached image ${name}.`;
  const ticks = backticksFor(file.text);
  return `Attached file ${name}:\n${ticks}\n${file.text}${file.text.endsWith("\n") ? "" : "\n"}${ticks}`;
};

/** What follows the message's own text. Images are only named. */
export const attachedText = ({ text, files }: BotInput): string =>
  files?.length ? `${text === "" ? "" : "\n\n"}${files.map(blockOf).join("\n\n")}` : "";

export const promptOf = (input: BotInput): string => input.text + attachedText(input);

/** `data` is in base64. */
export const imagesOf = ({ files = [] }: BotInput): Array<{ mimeType: string; data: string }> =>
  files
    .filter((file) => file.kind === "image")
    .map(({ mediaType, bytes }) => ({ mimeType: mediaType, data: Buffer.from(bytes).toString("base64") }));
