/** How the owner is told of messages that got no answer, so that they can tell which ones they were. */
import { channelKey } from "../chat.ts";
import { MAX_LOSSES_NAMED } from "../limits.ts";
import { ago, count, plain } from "./notices.ts";
import { TOO_OLD } from "../store/receipt.ts";
import type { Loss } from "../store/losses.ts";

const EXCERPT_LENGTH = 60;

export const excerptOf = (text: string): string | undefined => {
  const start = text
    .trimStart()
    .slice(0, 4 * EXCERPT_LENGTH)
    .replace(/\s+/g, " ")
    .trim();
  return (
    (start.length > EXCERPT_LENGTH ? `${start.slice(0, EXCERPT_LENGTH).toWellFormed()}…` : start) || undefined
  );
};

const headingOf = ({ kind, reason }: Loss, number: number, where: string): string => {
  const messages = number === 1 ? "a message" : count(number, "message");
  if (reason === TOO_OLD)
    return `When I came back, ${messages} in ${where} ${number === 1 ? "was" : "were"} too old to answer.`;
  const what = kind === "send" ? `${messages} that you asked me to send` : `answering ${messages}`;
  return `I gave up on ${what} in ${where}: ${plain(reason)}`;
};

const lineOf = ({ id, excerpt, writtenAt, retryable }: Loss, now: number): string =>
  `- ${excerpt === null ? "Written" : `“${plain(excerpt)}”,`} ${ago(now - writtenAt)}. ${
    retryable ? `\`crumble-gateway retry ${id}\` delivers the rest.` : "Send it again if you still need it."
  }`;

/** `isHere` tells whether a loss was in the chat that the alert goes to. */
export const alertText = (
  losses: ReadonlyArray<Loss>,
  isHere: (loss: Loss) => boolean,
  now: number,
): string => {
  const groups = Map.groupBy(losses.slice(0, MAX_LOSSES_NAMED), ({ kind, reason, chat }) =>
    JSON.stringify([kind, reason, channelKey(chat)]),
  );
  const paragraphs = [...groups.values()].flatMap((group) =>
    group
      .slice(0, 1)
      .map((first) =>
        [
          headingOf(first, group.length, isHere(first) ? "this chat" : `channel ${channelKey(first.chat)}`),
          ...group.map((loss) => lineOf(loss, now)),
        ].join("\n"),
      ),
  );
  const unnamed = losses.length - MAX_LOSSES_NAMED;
  return [...paragraphs, ...(unnamed > 0 ? [`${unnamed} later ones got no answer either.`] : [])].join(
    "\n\n",
  );
};
