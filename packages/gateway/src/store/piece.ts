/** One of the platform's messages as a receipt keeps it, and the one message that a receipt's pieces add up to. */
import { crc32 } from "node:zlib";
import { Array as Arr, Schema, Struct } from "effect";
import { type GatewayMessage, InboundFile, Quote } from "../adapter.ts";

const { String: Text, Boolean: Flag, Finite, optional } = Schema;

const Message = Schema.Struct({
  id: Text,
  channelId: Text,
  parentChannelId: optional(Text),
  openerId: optional(Text),
  senderId: Text,
  isDirectMessage: Flag,
  text: Text,
  routingText: optional(Text),
  shownText: optional(Text),
  quotes: optional(Schema.Array(Quote)),
  replyTo: optional(Text),
  hasAttachments: Flag,
  attachmentName: optional(Text),
  files: optional(Schema.Array(InboundFile)),
  addressed: optional(Flag),
  sentAt: optional(Finite),
  editedAt: optional(Finite),
  groupId: optional(Text),
  isBacklog: optional(Flag),
});

const Piece = Schema.Struct({
  message: Message,
  /** What stands between its text and that of the piece before. */
  separator: Text,
  /** The ID of the message before it, if this is the rest of that one and came too late to be joined. */
  continues: optional(Text),
  /** The words of its voice notes, by the file's `ref`, once they have been transcribed. */
  heard: optional(Schema.Record(Text, Text)),
});
export type Piece = typeof Piece.Type;

export const Pieces = Schema.NonEmptyArray(Piece);
export type Pieces = typeof Pieces.Type;

const FIELDS = Struct.keys(Message.fields);

/** Leaves out whatever else an adapter has put on the message. */
export const pieceOf = (message: GatewayMessage, separator = ""): Piece => ({
  message: Struct.pick(message, FIELDS),
  separator,
});

export const lastMessageOf = (pieces: Pieces): GatewayMessage => Arr.lastNonEmpty(pieces).message;

export const bySentAt = (a: GatewayMessage, b: GatewayMessage): number => (a.sentAt ?? 0) - (b.sentAt ?? 0);

/** An adapter may leave a null or a NaN in an optional field, which must not make the row unreadable. */
export const encodePieces = (pieces: Pieces): string =>
  JSON.stringify(pieces, (_, value: unknown) => (value === null || Number.isNaN(value) ? undefined : value));

/** Names the files without their addresses, which change when they are renewed. */
export const fileList = ({ files = [] }: GatewayMessage): string =>
  files.map(({ name, size }) => `${name} ${size}`).join("\n");

/** It outlives the text, so it has only 16 bits: enough to notice an edit, and too few to give a text away. */
export const checksumOf = (message: GatewayMessage): number =>
  crc32(message.text + fileList(message)) & 0xffff;

/** An empty `routingText` says that nothing in the message may route, not that it is empty. */
export const wordsOf = ({ shownText, routingText, text }: GatewayMessage): string =>
  shownText ?? (routingText || text);

export const opensWithMention = ({ addressed, routingText, text }: GatewayMessage): boolean =>
  addressed ?? (routingText ?? text) !== text;

export const hasOwnWords = ({ routingText, text }: GatewayMessage): boolean =>
  (routingText ?? text).trim() !== "";

/** What was said in those of the files that have been transcribed, and the other files. */
export const speechIn = (
  files: ReadonlyArray<InboundFile> = [],
  heard: Piece["heard"] = {},
): readonly [speech: string, others: ReadonlyArray<InboundFile>] => [
  files.flatMap(({ ref }) => (Object.hasOwn(heard, ref) ? [heard[ref]] : [])).join("\n\n"),
  files.filter(({ ref }) => !Object.hasOwn(heard, ref)),
];

const joinText = (first: string, separator: string, second: string): string =>
  first && second ? first + separator + second : first || second;

/** The message with each transcribed voice note replaced by its words. */
const withSpeech = ({ message, heard }: Piece): GatewayMessage => {
  if (!heard) return message;
  const [speech, files] = speechIn(message.files, heard);
  return {
    ...message,
    files,
    text: joinText(message.text, "\n\n", speech),
    routingText: joinText(message.routingText ?? message.text, "\n\n", speech),
    shownText: joinText(wordsOf(message), "\n\n", speech),
    addressed: opensWithMention(message),
    quotes: message.quotes?.map((quote) => {
      const [said, others] = speechIn(quote.files, heard);
      return { ...quote, text: joinText(quote.text, "\n\n", said && `(Voice note) ${said}`), files: others };
    }),
  };
};

/** Each piece of a reply names its target again, and each one in a thread the thread. */
const isRepeated = (a: Quote, b: Quote): boolean =>
  a.kind === b.kind && a.kind !== "forward" && a.kind !== "shared" && a.text === b.text;

/** The first piece in which the owner wrote anything decides the bot. */
export const wholeOf = (pieces: Pieces): GatewayMessage => {
  if (pieces.length === 1) return withSpeech(pieces[0]);
  const messages = Arr.map(pieces, withSpeech);
  const joined = (textOf: (message: GatewayMessage) => string): string =>
    messages.reduce((text, message, i) => joinText(text, pieces[i]?.separator ?? "", textOf(message)), "");
  const unsupported = messages.find((message) => message.hasAttachments);
  return {
    ...messages[0],
    text: joined(({ text }) => text),
    routingText: joined(({ routingText, text }) => routingText ?? text),
    shownText: joined(wordsOf),
    quotes: Arr.dedupeWith(
      messages.flatMap(({ quotes = [] }) => quotes),
      isRepeated,
    ),
    files: messages.flatMap(({ files = [] }) => files),
    replyTo: messages.find(({ replyTo }) => replyTo)?.replyTo,
    addressed: messages.some(opensWithMention),
    hasAttachments: unsupported !== undefined,
    attachmentName: unsupported?.attachmentName,
  };
};

/** Its own voice notes, and then the quoted ones. */
export const voiceNotesOf = ({ files = [], quotes = [] }: GatewayMessage): ReadonlyArray<InboundFile> =>
  [...files, ...quotes.flatMap((quote) => quote.files ?? [])].filter((file) => file.isVoiceNote);
