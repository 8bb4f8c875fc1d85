/** The ways to name a place where the owner can be written to. */
import type { Brand } from "effect";
import type { Place } from "./abilities.ts";

/** A DM, channel or thread whose ID is known. */
export interface Channel extends Place {
  readonly _tag: "Channel";
}

/** The owner's DM, before the platform has been asked for its ID. */
export interface OwnerDm {
  readonly _tag: "OwnerDm";
  readonly isDirectMessage: true;
}

export type Chat = Channel | OwnerDm;

export const ownerDm: OwnerDm = { _tag: "OwnerDm", isDirectMessage: true };

export const channelOf = ({ channelId, parentChannelId, isDirectMessage }: Place): Channel => ({
  _tag: "Channel",
  channelId,
  parentChannelId,
  isDirectMessage,
});

/** Names a chat in maps and in stored data. The owner's DM has one key, whether or not its ID is known. */
export type ChatKey = string & Brand.Brand<"ChatKey">;

export const chatKey = (chat: Place | OwnerDm): ChatKey =>
  (chat.isDirectMessage ? "" : chat.channelId) as ChatKey;

/** Like `chatKey`, but tells one DM from another once the ID is known. */
export const channelKey = (chat: Chat): string => (chat._tag === "Channel" ? chat.channelId : chatKey(chat));

/** The chat that a stored key stands for. */
export const chatFromKey = (
  key: string,
  parentChannelId: string | null,
  isDirectMessage: boolean = false,
): Chat =>
  key === chatKey(ownerDm) ? ownerDm : channelOf({ channelId: key, parentChannelId, isDirectMessage });
