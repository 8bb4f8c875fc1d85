/** What must hold at the end of any history, judged from the chat, the bots and the owner's report. */
import { Effect } from "effect";
import { whyNotAllowed } from "../../src/authorization.ts";
import { plain } from "../../src/text/notices.ts";
import { nonceOf } from "../../src/store/receipt.ts";

/** The nonces tell whose part a message is. Previews, notes and requests for approval are nobody's. */
const partNonces = (world, receipt) =>
  Array.from({ length: receipt.partCount }, (_, part) =>
    nonceOf({ requestId: world.store.requestIdOf(receipt) }, part),
  );

const isKept = ({ requestId }) => !requestId.startsWith("taken back");

/** A bot's file holds the tag of its question. Each is a receipt of its own, of the kind `send`. */
function* auditFiles(sent, owners, questions) {
  const files = sent.filter(({ attachment }) => attachment);
  for (const { tag, message } of questions) {
    const copies = files.filter(({ attachment }) => Buffer.from(attachment.bytes).toString() === tag);
    if (copies.length > 1) yield `${tag} has its file twice`;
    if (copies.some(({ channelId }) => channelId !== message.channelId))
      yield `${tag} has its file in another channel`;
  }
  const stored = [...owners].filter(([, { kind }]) => kind === "send");
  if (stored.length < questions.filter(({ hasFile }) => hasFile).length) yield "a file was never stored";
  for (const [nonce, { id, state }] of stored) {
    if (state === "delivered" && !files.some((file) => file.nonce === nonce))
      yield `receipt ${id} was delivered without its file`;
  }
}

/** The store is read beside the send and not before it, so that a slow read does not hold the gateway back. */
export const auditSend = (world, { text, silent, isLiteral }, question, violations) => {
  if (!question || silent || isLiteral || text.includes("```")) return Effect.void;
  return world.sql`SELECT 1 FROM receipts WHERE message_id = ${question.message.id} AND state = 'refused'`.pipe(
    Effect.match({
      onFailure: ({ message }) => violations.push(`${question.tag} could not be checked: ${message}`),
      onSuccess: (refusals) => {
        // One part can slip out, when the answer and the /stop share a commit.
        if (refusals.length > 0 && ++question.sendsAfterEnd > 1)
          violations.push(`${question.tag} was answered after it had ended`);
      },
    }),
    Effect.forkDetach({ startImmediately: true }),
  );
};

export function* audit({ world, questions, receipts, retried, unrecorded, isCalm }) {
  const { sent: everything } = world.platform;
  if (everything.some(({ silent }) => silent)) yield "a preview was left in the chat";
  if (world.platform.isRich && everything.some(({ buttons, nonce }) => buttons && !unrecorded.has(nonce)))
    yield "a request was left open in the chat";
  // Responses to commands wait in no queue.
  const owners = new Map(
    receipts
      .filter(({ kind }) => kind !== "control")
      .flatMap((receipt) => partNonces(world, receipt).map((nonce) => [nonce, receipt])),
  );
  const sent = everything.filter(({ nonce }) => owners.has(nonce));
  const alerts = sent.filter(({ nonce }) => owners.get(nonce).kind === "alert");
  for (const receipt of receipts) {
    if (receipt.finishedAt === null) yield `receipt ${receipt.id} never ended`;
    if (receipt.state === "failed" && !receipt.reason) yield `receipt ${receipt.id} failed without a reason`;
  }

  for (const { tag, message, parts, isAuthorized, isOwed, isWithdrawn, isDeleted, missedEdit } of questions) {
    const receipt = receipts.find((found) => found.messageId === message.id);
    const submissions = world.bots.submissions.filter((input) => input.text.includes(tag));
    const replies = sent.filter(({ nonce }) => owners.get(nonce) === receipt);
    const shown = sent.filter(({ text }) => text.includes(tag));
    const texts = shown.map(({ text }) => text.split("\n").at(-1));
    if (!isAuthorized && (receipt || submissions.length > 0)) yield `${tag} was taken up without permission`;
    if (isOwed && !receipt) yield `${tag} was lost`;
    if (submissions.filter(isKept).length > 1) yield `${tag} was submitted twice`;
    if (missedEdit && !receipts.some(({ messageId }) => messageId.startsWith(`${message.id}/edit`)))
      yield `${tag} ran without its edit, and the owner was not told`;
    if (texts.some((text, index) => text !== parts[index]))
      yield `${tag} has a part repeated or out of order`;
    if (shown.some(({ channelId }) => channelId !== message.channelId))
      yield `${tag} went to another channel`;
    if (receipt?.state === "delivered" && !receipt.reason && texts.length !== parts.length)
      yield `${tag} is short of parts`;

    const hasNotice = replies.length > shown.length;
    // The words of a question that never reached its bot are gone once it has a notice, so its alert has none.
    const hasAlert = alerts.some(
      ({ text }) => submissions.filter(isKept).length === 0 || text.includes(plain(tag)),
    );
    const canBeTold = [{ channelId: "dm", isDirectMessage: true }, message].some(
      (place) => !whyNotAllowed(world.config(), message.senderId, place),
    );
    // No alert may quote a message that the owner has deleted.
    const isChosen = isDeleted || (isWithdrawn && receipt?.state === "refused");
    if (receipt && texts.length < parts.length && !isChosen && !hasNotice && !hasAlert && canBeTold)
      yield `${tag} ended neither answered nor explained: ${receipt.reason}`;

    // A retry on request comes after whatever was said since the failure.
    if (retried.has(receipt?.id)) continue;
    const chat = sent.filter(({ channelId }) => channelId === message.channelId);
    if (shown.length > 0 && chat.indexOf(shown.at(-1)) - chat.indexOf(shown[0]) >= shown.length) {
      yield `${tag} has another message between its parts`;
    }
  }

  yield* auditFiles(everything, owners, questions);
  if (!isCalm) return;
  const latest = new Map();
  for (const { text, botId, destination } of world.bots.submissions.filter(isKept)) {
    const key = `${botId} ${destination.channelId}`;
    const index = questions.findIndex(({ tag }) => text.includes(tag));
    if (index < 0) continue;
    if (index < latest.get(key)) yield `<${index}> reached its bot after a later question`;
    latest.set(key, index);
  }
}
