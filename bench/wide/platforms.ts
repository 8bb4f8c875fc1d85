/** What the owner can do in a DM, in the same words for each simulated platform. */
import type { Simulator as Discord } from "@crumble/discord/testing/simulator";
import type { Simulator as Slack } from "@crumble/slack/testing/simulator";
import type { Simulator as Telegram } from "@crumble/telegram/testing/simulator";

/** Enough to read what a bot sends. */
export interface Watched<Sent extends { readonly text: string } = { readonly text: string }> {
  readonly everSent: ReadonlyArray<Sent>;
  readonly waitFor: <A>(probe: () => A | undefined) => Promise<A | NonNullable<A | undefined>>;
}

export interface Platform {
  readonly simulator: Watched;
  /** What a command begins with. */
  readonly slash: string;
  /** Gives a function that edits the message. */
  readonly say: (text: string) => (edited: string) => void;
  /** Someone else's words, with the owner's comment. On Discord and Telegram, these are two messages to be joined. */
  readonly forward: (words: string, comment: string) => void;
  /** For an app that cuts a long text into several messages. */
  readonly paste?: (text: string) => unknown;
  readonly attach: (text: string, name: string, bytes: Uint8Array) => void;
  readonly speak: (bytes: Uint8Array) => void;
  /** Waits for the next message with buttons, and presses one. */
  readonly pressNext: (label: string) => Promise<unknown>;
}

/** The first message from now on that passes the test. */
export const nextSent = <Sent extends { readonly text: string }>(
  simulator: Watched<Sent>,
  test: (sent: Sent) => boolean,
): Promise<Sent> => {
  const from = simulator.everSent.length;
  return simulator.waitFor(() => simulator.everSent.slice(from).find(test));
};

const hasButtons = ({ buttons }: { readonly buttons: ReadonlyArray<unknown> }): boolean => buttons.length > 0;

export const onDiscord = (discord: Discord): Platform => ({
  simulator: discord,
  slash: "/",
  say: (text) => {
    const { channel_id, id } = discord.say(text);
    return (edited) => void discord.editMessage(channel_id, id, edited);
  },
  forward: (words, comment) => {
    const { channels, stranger } = discord.ids;
    const original = discord.say(words, { channelId: channels[0], authorId: stranger, deliver: false });
    discord.forward(original, { comment });
  },
  attach: (text, name, bytes) => void discord.say(text, { attachments: [discord.attachment(name, bytes)] }),
  speak: (bytes) => void discord.sendVoiceNote(bytes),
  pressNext: async (label) => discord.press(await nextSent(discord, hasButtons), label),
});

export const onTelegram = (telegram: Telegram): Platform => ({
  simulator: telegram,
  slash: "/",
  say: (text) => {
    const said = telegram.say(text);
    return (edited) => telegram.edit(said, edited);
  },
  forward: (words, comment) => {
    telegram.say(comment);
    telegram.say(words, { forwardOf: "Sam" });
  },
  paste: (text) => telegram.type(text, { gapMs: 0 }),
  attach: (caption, file_name, bytes) =>
    void telegram.say(undefined, { fields: { caption, document: { ...telegram.file(bytes), file_name } } }),
  speak: (bytes) =>
    void telegram.say(undefined, { fields: { voice: { ...telegram.file(bytes), mime_type: "audio/ogg" } } }),
  pressNext: async (label) => telegram.press(await nextSent(telegram, hasButtons), label),
});

export const onSlack = (slack: Slack): Platform => {
  const share = (text: string, ...file: Parameters<Slack["file"]>): void =>
    void slack.say(text, { fields: { subtype: "file_share", files: [slack.file(...file)] } });
  return {
    simulator: slack,
    slash: "!",
    say: (text) => {
      const said = slack.say(text);
      return (edited) => slack.edit(said, edited);
    },
    forward: (text, comment) =>
      void slack.say(comment, { fields: { attachments: [{ is_share: true, author_name: "Sam", text }] } }),
    attach: share,
    speak: (bytes) =>
      share("", "audio_message.mp4", bytes, { subtype: "slack_audio", mimetype: "video/mp4" }),
    pressNext: async (label) => slack.press(await nextSent(slack, hasButtons), label),
  };
};
