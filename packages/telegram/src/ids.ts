/** Telegram's numbers as the gateway's IDs, and back. */

/** A user, a group (negative), or a topic as `CHAT:THREAD`. */
export const ID_PATTERN = /^-?\d{1,16}(?::\d{1,10})?$/;

/** A private chat has the ID of its user and counts its messages for each bot, so the bot is part of the ID. */
export const messageIdOf = (botId: number, number: number | string): string => `${botId}:${number}`;

/** Undefined for a message that another bot saw, whose number means something else to this one. */
export const numberOf = (botId: number, messageId: string | undefined): number | undefined => {
  const [bot, number] = messageId?.split(":") ?? [];
  return bot === String(botId) && Number.isInteger(Number(number)) ? Number(number) : undefined;
};

export interface Destination {
  readonly chat_id: string;
  readonly message_thread_id?: number;
}

export const destinationOf = (channelId: string): Destination => {
  const [chat_id = "", thread] = channelId.split(":");
  return thread === undefined ? { chat_id } : { chat_id, message_thread_id: Number(thread) };
};
