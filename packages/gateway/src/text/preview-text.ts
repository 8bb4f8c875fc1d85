/** How an unfinished answer reads. */
import type { ChatAdapter } from "../adapter.ts";
import type { Progress } from "../bots.ts";
import { compose } from "./compose.ts";
import { plain } from "./notices.ts";

/** Bounds the work of a preview, however long the answer has grown. */
const PREVIEW_SOURCE_LENGTH = 20_000;
const MAX_ACTIVITY_LENGTH = 80;

/** Other people can read a room, so it is shown no tool's input and nothing that may be reasoning. */
export const forRoom = (
  { text, mayBeReasoning, activity, summary, isWaiting }: Progress,
  isAsking: boolean,
): Progress => {
  const isWithheld = mayBeReasoning && text.trim() !== "";
  const doing = summary ?? (activity || isWithheld ? (isWaiting ? "Waiting" : "Working") : undefined);
  return { text: mayBeReasoning ? "" : text, activity: isAsking ? "Waiting for approval" : doing, isWaiting };
};

/** The last line marks it as unfinished, and keeps it from ever equalling a part of the answer. */
export const previewText = (
  adapter: ChatAdapter,
  heading: string,
  { text, activity }: Progress,
): string | undefined => {
  if (text.trim() === "" && !activity) return undefined;
  const doing = plain(
    (activity ?? "").replace(/\s+/g, " ").trim().slice(0, MAX_ACTIVITY_LENGTH).toWellFormed(),
  );
  const footer = doing === "" ? "⏳" : `⏳ *${doing}*`;
  const maxMessageLength = adapter.maxMessageLength - footer.length - 1;
  if (maxMessageLength < 64) return "⏳";
  const { parts } = compose({ ...adapter, maxMessageLength }, text.slice(-PREVIEW_SOURCE_LENGTH), heading);
  return [...parts.slice(-1), footer].join("\n");
};
