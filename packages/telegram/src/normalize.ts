/** Decides which of Telegram's messages are input, and puts them in the gateway's terms. */
import type { GatewayMessage, InboundFile } from "@crumble/gateway/adapter";
import { MAX_IMAGE_BYTES } from "@crumble/gateway/limits";
import { messageIdOf } from "./ids.ts";
import { type Located, type Message, type Press, type Self, UNSUPPORTED } from "./payloads.ts";

const COMMAND = /^\s*\/(\w+)(?:@(\w+))?(?:\s+|$)/;
const LEADING_MENTION = /^\s*@(\w+)[,:]?\s*/;

/** Outside forums, a chain of replies has a thread ID too. */
const topicOf = (message: Located): number | undefined =>
  message.is_topic_message ? message.message_thread_id : undefined;

const channelOf = (
  message: Located,
): Pick<GatewayMessage, "channelId" | "parentChannelId" | "isDirectMessage"> => {
  const { id, type } = message.chat;
  const topic = topicOf(message);
  return {
    channelId: topic === undefined ? String(id) : `${id}:${topic}`,
    parentChannelId: topic === undefined ? undefined : String(id),
    isDirectMessage: type === "private",
  };
};

const filesOf = ({ message_id, photo, document }: Message): ReadonlyArray<InboundFile> => {
  if (document) {
    const { file_name: name = "file", mime_type: mediaType, file_size: size, file_id: ref } = document;
    return [{ name, mediaType, size, ref }];
  }
  const sizes = photo?.toSorted((a, b) => a.width - b.width) ?? [];
  const best = sizes.findLast(({ file_size = 0 }) => file_size <= MAX_IMAGE_BYTES) ?? sizes[0];
  return best
    ? [{ name: `photo-${message_id}.jpg`, mediaType: "image/jpeg", size: best.file_size, ref: best.file_id }]
    : [];
};

/** A caption always belongs to some kind of media, so one that is alone belongs to a kind unknown here. */
const isUnsupported = (message: Message): boolean =>
  message.isDamaged === true ||
  UNSUPPORTED.some((kind) => kind in message) ||
  (message.caption !== undefined && !message.photo && !message.document);

type Addressing = Required<Pick<GatewayMessage, "routingText" | "addressed">>;

/** Undefined for a command that names another bot. */
const addressingOf = (text: string, self: Self): Addressing | undefined => {
  const isSelf = (name: string | undefined): boolean => name?.toLowerCase() === self.username.toLowerCase();
  const [opening, command, target] = COMMAND.exec(text) ?? [];
  if (opening === undefined) {
    const [mention = "", name] = LEADING_MENTION.exec(text) ?? [];
    return { routingText: isSelf(name) ? text.slice(mention.length) : text, addressed: isSelf(name) };
  }
  if (target !== undefined && !isSelf(target)) return undefined;
  const addressed = target !== undefined;
  // Telegram's apps send it when a chat is first opened, with the parameter of the link that opened it.
  if (command === "start") return { routingText: text.slice(opening.length) || "/help", addressed };
  return { routingText: addressed ? text.replace(`@${target}`, "") : text, addressed };
};

/** `pieces` is one message, or those of an album. */
export const normalize = (pieces: ReadonlyArray<Message>, self: Self): GatewayMessage | undefined => {
  const [first] = pieces;
  // With `sender_chat`, `from` is a stand-in that every anonymous admin or channel shares.
  if (!first?.from || first.from.is_bot || first.sender_chat) return undefined;
  // An ephemeral message has no number, and an answer would show the group what was hidden from it.
  if (first.message_id === 0) return undefined;

  const written = pieces.flatMap((piece) => piece.text ?? piece.caption ?? []).join("\n\n");
  const files = pieces.flatMap(filesOf);
  const hasAttachments = pieces.some(isUnsupported);
  const isServiceMessage = written === "" && files.length === 0 && !hasAttachments;
  if (isServiceMessage) return undefined;

  const isQuotation = Boolean(first.forward_origin ?? first.via_bot);
  const addressing = isQuotation ? { routingText: "", addressed: false } : addressingOf(written, self);
  if (!addressing) return undefined;
  // Every plain message of a topic comes as a reply to the message that opened the topic.
  const isReply = !isQuotation && first.reply_to_message?.message_id !== topicOf(first);
  const replied = isReply ? first.reply_to_message : undefined;

  return {
    ...channelOf(first),
    id: messageIdOf(self.id, first.message_id),
    ...(pieces.length > 1 && {
      otherIds: pieces.slice(1).map((piece) => messageIdOf(self.id, piece.message_id)),
    }),
    senderId: String(first.from.id),
    text: isQuotation && written ? written.replace(/^/gm, "> ") : written,
    routingText: addressing.routingText,
    addressed: addressing.addressed || replied?.from?.id === self.id,
    replyTo: replied && messageIdOf(self.id, replied.message_id),
    files: files.length > 0 ? files : undefined,
    hasAttachments,
    // Rounded up, so that what was written just after a chat was allowed does not seem older than that.
    sentAt: first.date * 1000 + 999,
  };
};

export const normalizePress = ({ id, from, message, data }: Press, self: Self): GatewayMessage | undefined =>
  message && data !== undefined && !from.is_bot
    ? {
        ...channelOf(message),
        id: messageIdOf(self.id, `press-${id}`),
        senderId: String(from.id),
        text: data,
        hasAttachments: false,
      }
    : undefined;
