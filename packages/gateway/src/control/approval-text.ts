/** How a request for approval reads. What would run comes from an agent, so it must not be able to disguise itself. */
import type { ApprovalRequest } from "../bots.ts";
import { APPROVAL_LIFETIME } from "../limits.ts";
import { plain } from "../notices.ts";
import type { Receipt } from "../receipt.ts";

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

export const approvalText = (
  receipt: Receipt,
  { title, detail = "" }: ApprovalRequest,
  code: string,
): string => {
  const omitted = detail.length - MAX_DETAIL_LENGTH;
  return [
    `**${plain(receipt.botId ?? "")}** asks: ${plain(exposed(title.replace(/\s+/g, " ").slice(0, MAX_TITLE_LENGTH)))}`,
    ...(detail.trim() === "" ? [] : ["```", exposed(detail.slice(0, MAX_DETAIL_LENGTH)), "```"]),
    ...(omitted > 0 ? [`**${omitted} more characters are not shown.**`] : []),
    `Reply \`allow ${code}\` or \`reject ${code}\` within ${APPROVAL_LIFETIME / 60_000} minutes.`,
  ].join("\n");
};
