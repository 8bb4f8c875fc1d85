import { refusal } from "../../src/authorization.ts";
import { plain } from "../../src/notices.ts";

/** What must hold at the end of any history, judged from the chat, the bots and the owner's report. */
export function* audit({ world, questions, receipts, retried, isCalm }) {
  const { sent: everything } = world.platform;
  if (everything.some(({ silent }) => silent)) yield "a preview was left in the chat";
  // Responses to commands and requests for approval wait in no queue.
  const commands = new Set(
    receipts.filter(({ kind }) => kind === "control").map(({ messageId }) => messageId),
  );
  const sent = everything.filter(
    ({ text, replyTo }) =>
      !commands.has(replyTo) && !/asks:|^Reply|^```|^Others can|^⏳|^@coder|whether you stopped/.test(text),
  );
  for (const receipt of receipts) {
    if (receipt.finishedAt === null) yield `receipt ${receipt.id} never ended`;
    if (receipt.state === "failed" && !receipt.reason) yield `receipt ${receipt.id} failed without a reason`;
  }

  for (const { tag, message, parts, isAuthorized, isOwed } of questions) {
    const receipt = receipts.find((found) => found.messageId === message.id);
    const submissions = world.bots.submissions.filter((input) => input.text === message.text);
    const shown = sent.filter(({ text }) => text.includes(tag));
    const texts = shown.map(({ text }) => text.split("\n").at(-1));
    if (!isAuthorized && (receipt || submissions.length > 0)) yield `${tag} was taken up without permission`;
    const isWithdrawn = receipt?.reason?.match(/stopped it|deleted/);
    if (receipt && !isWithdrawn && texts.length < parts.length && !isExplained(world, tag, message, receipt))
      yield `${tag} ended neither answered nor explained: ${receipt.reason}`;
    if (isOwed && !receipt) yield `${tag} was lost`;
    if (submissions.length > 1) yield `${tag} was submitted twice`;
    if (texts.some((text, index) => text !== parts[index]))
      yield `${tag} has a part repeated or out of order`;
    if (shown.some(({ channelId }) => channelId !== message.channelId))
      yield `${tag} went to another channel`;
    if (receipt?.state === "delivered" && !receipt.reason && texts.length !== parts.length)
      yield `${tag} is short of parts`;

    // A retry on request comes after whatever was said since the failure.
    if (retried.has(receipt?.id)) continue;
    const chat = sent.filter(({ channelId }) => channelId === message.channelId);
    if (shown.length > 0 && chat.indexOf(shown.at(-1)) - chat.indexOf(shown[0]) >= shown.length) {
      yield `${tag} has another message between its parts`;
    }
  }

  if (!isCalm) return;
  const latest = new Map();
  for (const { text, botId, destination } of world.bots.submissions) {
    const key = `${botId} ${destination.channelId}`;
    const index = questions.findIndex(({ message }) => message.text === text);
    if (index < latest.get(key)) yield `<${index}> reached its bot after a later question`;
    latest.set(key, index);
  }
}

/** By a notice in reply to it, or by an alert. One that has no permitted place left can be shown by the status alone. */
const isExplained = ({ platform, config }, tag, message, receipt) => {
  if (receipt.reason?.startsWith("permission")) return true;
  const dm = { channelId: "dm", isDirectMessage: true };
  if ([dm, message].every((place) => refusal(config(), message.senderId, place))) return true;
  const isNotice = ({ replyTo, text }) => replyTo === message.id && !text.includes(tag);
  // The words of a question that never reached its bot are gone once it has a notice, so only its time is given.
  const isAlert = ({ text }) => text.includes(plain(tag)) || text.includes("- Written");
  return platform.sent.some((sent) => isNotice(sent) || isAlert(sent));
};
