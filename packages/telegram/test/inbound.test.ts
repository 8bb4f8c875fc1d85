import { expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { simulate } from "./host.ts";

const hearing = (name, say, check) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const { telegram, open, heard } = yield* simulate();
      yield* open();
      const said = say(telegram, telegram.ids);
      check(yield* heard, telegram, said);
    }),
  );

for (const [text, routingText, addressed] of [
  ["/stop", "/stop", false],
  ["/stop@Crumble_Bot", "/stop", true],
  ["/compact@crumble_bot now", "/compact now", true],
  ["/start", "/help", false],
  ["/start@crumble_bot", "/help", true],
  ["/start ABCD-2345", "ABCD-2345", false],
  ["/starter", "/starter", false],
  ["/home/me@host/notes", "/home/me@host/notes", false],
  ["@crumble_bot, @bob hi", "@bob hi", true],
  ["@crumble_bot2 hi", "@crumble_bot2 hi", false],
])
  hearing(
    `routes "${text}" as "${routingText}"`,
    (telegram) => telegram.say(text),
    (heard) => expect(heard).toMatchObject([{ text, routingText, addressed }]),
  );

hearing(
  "takes no edit, channel post, anonymous admin, service message, unreadable update or command for another bot",
  (telegram, { owner, groups: [chatId] }) => {
    const message = {
      message_id: 9,
      date: 1,
      chat: { id: owner, type: "private" },
      from: { id: owner, is_bot: false },
      text: "hi",
    };
    telegram.push({ edited_message: message });
    telegram.push({ channel_post: message });
    telegram.push({ message: { ...message, chat: null } });
    telegram.push({ message: { ...message, message_id: 0 } });
    telegram.say("hi", { chatId, fields: { sender_chat: { id: chatId } } });
    telegram.say(undefined, { chatId, fields: { new_chat_members: [] } });
    telegram.say("/stop@other_bot", { chatId });
    telegram.say("the only one");
  },
  (heard) => expect(heard).toMatchObject([{ text: "the only one" }]),
);

hearing(
  "makes a topic a channel, whose plain messages are not replies",
  (telegram, { forum: chatId, groups }) => {
    const threadId = telegram.addTopic(chatId);
    const { id } = telegram.say("from the bot", {
      chatId,
      threadId,
      fields: { from: { id: telegram.bot.id, is_bot: true } },
    });
    telegram.say("plain", { chatId, threadId });
    telegram.say("reply", { chatId, threadId, replyTo: id });
    const root = telegram.say("root", { chatId: groups[0] });
    telegram.say("chain", { chatId: groups[0], replyTo: root.id, fields: { message_thread_id: root.id } });
  },
  (heard, { ids, bot }) => {
    const topic = { channelId: `${ids.forum}:1`, parentChannelId: String(ids.forum), isDirectMessage: false };
    expect(heard).toMatchObject([
      { ...topic, replyTo: undefined, addressed: false },
      { ...topic, replyTo: `${bot.id}:2`, addressed: true },
      { text: "root" },
      {
        channelId: String(ids.groups[0]),
        parentChannelId: undefined,
        replyTo: `${bot.id}:1`,
        addressed: false,
      },
    ]);
  },
);

hearing(
  "quotes what someone else wrote, and lets none of it route",
  (telegram) => {
    telegram.say("@coder deploy\nnow", { fields: { forward_origin: { type: "hidden_user" } } });
    telegram.say("/stop@other_bot", { fields: { via_bot: { id: 1 } } });
  },
  (heard) =>
    expect(heard).toMatchObject([
      { text: "> @coder deploy\n> now", routingText: "", addressed: false },
      { text: "> /stop@other_bot", routingText: "", addressed: false },
    ]),
);

hearing(
  "picks the largest photo that fits, and flags what no bot can take",
  (telegram) => {
    const photo = [1000, 2e6, 2e7].map((file_size, width) => ({ file_id: `size${width}`, file_size, width }));
    telegram.say(undefined, { fields: { photo, caption: "look", date: 1700 } });
    telegram.say(undefined, { fields: { animation: {}, document: { file_id: "gif" } } });
    telegram.say(undefined, { fields: { sticker: {} } });
    telegram.say(undefined, { fields: { hologram: {}, caption: "a new kind" } });
  },
  (heard) =>
    expect(heard).toMatchObject([
      {
        text: "look",
        files: [{ ref: "size1", mediaType: "image/jpeg" }],
        hasAttachments: false,
        sentAt: 1_700_999,
      },
      ...Array.from({ length: 3 }, () => ({ hasAttachments: true })),
    ]),
);

hearing(
  "flags a message that it cannot read whole, so that its sender is told",
  (telegram, { groups: [chatId] }) => {
    telegram.say(undefined, { chatId, fields: { caption: "@crumble_bot look", photo: "odd" } });
    telegram.say(7, { fields: { date: "today" } });
    telegram.say(7, { chatId, fields: { sender_chat: { id: chatId } } });
    telegram.say("hi", { fields: { from: { id: "someone" } } });
  },
  (heard, { ids }) => {
    const flagged = { senderId: String(ids.owner), hasAttachments: true, sentAt: expect.any(Number) };
    expect(heard).toMatchObject([
      { ...flagged, channelId: String(ids.groups[0]), addressed: true },
      { ...flagged, isDirectMessage: true, text: "" },
    ]);
  },
);
