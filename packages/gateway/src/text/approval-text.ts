/** How a request for approval reads. What would run comes from an agent, so it must not be able to disguise itself. */
import type { ChatAdapter } from "../adapter.ts";
import type { ApprovalRequest } from "../bots.ts";
import { APPROVAL_LIFETIME } from "../limits.ts";
import { plain } from "./notices.ts";

export type Verdict = "allowed" | "rejected" | "expired" | "withdrawn";

export const verdictText: Record<Verdict, string> = {
  allowed: "Allowed.",
  rejected: "Rejected.",
  expired: "Expired, and so rejected.",
  withdrawn: "No longer needed.",
};

const MAX_TITLE_LENGTH = 200;
const MAX_DETAIL_LENGTH = 6000;

/** Spells out what is invisible or reorders text, and breaks up anything that would end a code block. */
const exposed = (text: string): string =>
  text
    .replace(/[^\P{Cc}\n\t]|\p{Cf}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`)
    .replace(/`{3,}/g, (run) => [...run].join("\u200b"));

const replyLine = (code: string): string =>
  `Reply \`allow ${code}\` or \`reject ${code}\` within ${APPROVAL_LIFETIME / 60_000} minutes.`;

const titleLine = (botId: string, title: string): string =>
  `**${plain(botId)}** asks: ${plain(exposed(title.replace(/\s+/g, " ").slice(0, MAX_TITLE_LENGTH)))}`;

export const approvalText = (
  botId: string,
  { title, detail = "" }: ApprovalRequest,
  code: string,
): string => {
  const omitted = detail.length - MAX_DETAIL_LENGTH;
  return [
    titleLine(botId, title),
    ...(detail.trim() === "" ? [] : ["```", exposed(detail.slice(0, MAX_DETAIL_LENGTH)), "```"]),
    ...(omitted > 0 ? [`**${omitted} more characters are not shown.**`] : []),
    replyLine(code),
  ].join("\n");
};

/** For a room, where other people can read it. */
export const withheldText = (
  botId: string,
  { summary = "Use a tool" }: ApprovalRequest,
  code: string,
  canShow: boolean,
): string =>
  [
    titleLine(botId, summary),
    `Others can read this chat, so it does not say what would run. ${canShow ? "**Show** tells you alone. " : ""}With direct messages allowed, you get the whole request there.`,
    replyLine(code),
  ].join("\n");

/** As much of a request as fits the response to a button. A cut is announced first, where it cannot be missed. */
export const privateText = (
  { title, detail }: ApprovalRequest,
  { privateResponseLength: limit = 0, maxMessageLength, escape = (text) => text }: ChatAdapter,
): string => {
  const whole = exposed(detail?.trim() ? detail : title);
  const cut = (length: number): string =>
    escape(
      length < whole.length
        ? `Only ${length} of ${whole.length} characters: ${whole.slice(0, length)}`
        : whole,
    );
  const room = Math.min(limit, maxMessageLength);
  let length = room;
  while (length > 0 && cut(length).length > room) length = Math.floor(length * 0.95);
  return cut(length);
};
