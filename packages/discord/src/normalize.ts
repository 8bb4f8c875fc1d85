/** Decides what counts as a message, and says it in the gateway's terms. */
import type { OwnMessage } from "@crumble/gateway/abilities";
import type { GatewayMessage } from "@crumble/gateway/adapter";
import { attachmentsOf, bodiesOf, toFile } from "./attachments.ts";
import { type Attachment, type Body, FLAG, type Message } from "./payloads.ts";
import { timeOf } from "./snowflake.ts";

/** The application, as a message can mention it. */
export interface Self {
  readonly userId: string;
  /** One in each server. It has the bot's name, so autocomplete often picks it in place of the bot. */
  readonly roleIds: ReadonlySet<string>;
}

const MESSAGE_TYPE = { plain: 0, reply: 19 };
const FORWARD = 1;
const DIRECT_CHANNEL = 1;
const LEADING_MENTION = /^\s*<@([!&]?)(\d+)>\s*/;

/**
 * Pins, joins and new threads are announced under the name of whoever caused them, so the type counts too.
 * The response to a button looks like a reply.
 */
const isOrdinary = ({ type, webhook_id, interaction_metadata }: Message): boolean =>
  (type === MESSAGE_TYPE.plain || type === MESSAGE_TYPE.reply) &&
  webhook_id === undefined &&
  !interaction_metadata;

export const isFromPerson = (message: Message): boolean =>
  isOrdinary(message) && !message.author.bot && !message.author.system;

export const isOwn = (message: Message, self: Self): boolean =>
  isOrdinary(message) && message.author.id === self.userId;

/** Only for a message from the socket: one from history does not say where it was written. */
export const isDirect = ({
  guild_id,
  channel_type = DIRECT_CHANNEL,
}: {
  readonly guild_id?: string | undefined;
  readonly channel_type?: number | undefined;
}): boolean => guild_id === undefined && channel_type === DIRECT_CHANNEL;

const replyTarget = ({ type, message_reference }: Message): string | undefined =>
  type === MESSAGE_TYPE.reply ? message_reference?.message_id : undefined;

export const asOwn = (message: Message): OwnMessage => ({
  id: message.id,
  text: message.content,
  replyTo: replyTarget(message),
});

const usableFiles = (body: Body): ReadonlyArray<Attachment> =>
  (body.flags ?? 0) & FLAG.voiceNote ? [] : attachmentsOf(body);

const hasUnsupported = (body: Body): boolean =>
  Boolean(body.sticker_items?.length || body.poll) ||
  usableFiles(body).length < (body.attachments?.length ?? 0);

const filesOf = (message: Message): GatewayMessage["files"] => {
  const files = bodiesOf(message).flatMap(usableFiles).map(toFile);
  return files.length > 0 ? files : undefined;
};

const quote = ({ content }: Body): string => (content ? content.replace(/^/gm, "> ") : "");

type Content = Pick<GatewayMessage, "text" | "routingText" | "replyTo" | "addressed" | "hasAttachments">;

/** Someone else wrote a forward, so nothing in it may choose a bot. */
const forwarded = (message: Message): Content => {
  const originals = bodiesOf(message).slice(1);
  return {
    text: [...originals.map(quote), message.content].filter(Boolean).join("\n\n"),
    routingText: "",
    addressed: false,
    // An original without text or files is all embeds, or cannot be read.
    hasAttachments:
      [message, ...originals].some(hasUnsupported) ||
      !originals.some(({ content, attachments }) => content || attachments?.length),
  };
};

const written = (message: Message, self: Self): Content => {
  const [mention = "", kind, id = ""] = LEADING_MENTION.exec(message.content) ?? [];
  const mentionsSelf = kind === "&" ? self.roleIds.has(id) : id === self.userId;
  const isReply = message.type === MESSAGE_TYPE.reply;
  return {
    text: message.content,
    routingText: mentionsSelf ? message.content.slice(mention.length) : message.content,
    replyTo: replyTarget(message),
    addressed: mentionsSelf || (isReply && message.referenced_message?.author.id === self.userId),
    hasAttachments: hasUnsupported(message),
  };
};

type Where = Pick<GatewayMessage, "isDirectMessage" | "parentChannelId">;

export const normalize = (message: Message, self: Self, where: Where): GatewayMessage => ({
  id: message.id,
  channelId: message.channel_id,
  parentChannelId: where.parentChannelId,
  senderId: message.author.id,
  isDirectMessage: where.isDirectMessage,
  sentAt: timeOf(message.id),
  files: filesOf(message),
  ...(message.message_reference?.type === FORWARD ? forwarded(message) : written(message, self)),
});
