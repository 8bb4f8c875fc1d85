import { existsSync } from "node:fs";
import { join } from "node:path";
import { agentBot } from "@crumble/bots/testing/agent-bot";
import { startSimulator as startDiscord } from "@crumble/discord/testing/simulator";
import { badRequest, startSimulator } from "@crumble/telegram/testing/simulator";
import { expect, it, onTestFinished } from "vitest";
import { installation, tempFolder } from "./support/process.ts";
import { startModel } from "./support/simulated.ts";

const simulated = async ({ adapter, bot, discord } = {}) => {
  const telegram = await startSimulator();
  onTestFinished(telegram.stop);
  const model = await startModel();
  const gateway = installation();
  const open = { enabled: true, allowDirectMessages: true };
  await gateway.apply({
    bots: [bot ?? { id: "ada", kind: "openai", baseUrl: model.baseUrl, model: "test" }],
    adapters: {
      telegram: { ...open, ownerId: telegram.ids.owner, ...adapter?.(telegram.ids) },
      ...(discord && { discord: { ...open, ownerId: discord.ids.owner } }),
    },
    settings: {
      "telegram:apiUrl": telegram.apiUrl,
      "telegram:paceSends": false,
      ...(discord && { "discord:apiUrl": discord.apiUrl }),
    },
  });
  await gateway.setSecret("telegram:token", telegram.token);
  return { telegram, gateway };
};

const answerTo = (platform, question) =>
  platform.waitFor(() => platform.sent.find(({ text }) => text === `You said: ${question}`));

it("answers on both platforms at once, and on either while the other is down", async () => {
  const discord = await startDiscord();
  onTestFinished(discord.stop);
  const { telegram, gateway } = await simulated({ discord });
  await gateway.setSecret("discord:token", discord.token);
  const server = await gateway.serve();
  await Promise.all([telegram.connected(), discord.connected()]);
  const ask = (platform, question) => {
    platform.say(question);
    return answerTo(platform, question);
  };
  await Promise.all([ask(telegram, "t1"), ask(discord, "d1")]);

  telegram.fault = () => "bad gateway";
  telegram.drop();
  await server.waitFor("stderr", /Telegram could not be reached \(HTTP 502/);
  const late = ask(telegram, "t2");
  await ask(discord, "d2");
  expect(telegram.sent).toHaveLength(1);
  telegram.fault = undefined;
  await late;

  const stuck = Promise.withResolvers();
  discord.fault = (call) => {
    if (call.sendsTo) stuck.resolve();
    return "hang";
  };
  discord.say("d3");
  await stuck.promise;
  await ask(telegram, "t3");
  expect(discord.sent).toHaveLength(2);
  expect((await server.stop()).stderr).not.toContain(telegram.token);
});

it("loses nothing to SIGKILL, and keeps the order of each chat", async () => {
  const { telegram, gateway } = await simulated({
    adapter: ({ groups }) => ({ allowedChannelIds: groups, liveAnswers: false }),
  });
  const chats = [telegram.ids.owner, ...telegram.ids.groups];
  const asked = [];
  const ask = () => {
    for (let count = 0; count < 10; count++)
      for (const chatId of chats) asked.push(telegram.say(`m${asked.length}`, { chatId }));
  };
  // Just as a batch is served, as it is confirmed, and amid the answers.
  const moments = [
    ["getUpdates", 1],
    ["getUpdates", 2],
    ["sendMessage", 12],
  ];
  for (const [method, count] of moments) {
    ask();
    const target = (telegram.calls[method] ?? 0) + count;
    const server = gateway.start(["serve", "--port", "0"]);
    await telegram.waitFor(() => telegram.calls[method] >= target);
    await server.stop("SIGKILL");
  }
  await gateway.serve();
  await Promise.all(asked.map((_, index) => answerTo(telegram, `m${index}`)));
  for (const chat of chats) {
    const replies = telegram.sent.filter(({ chatId }) => chatId === chat).map(({ replyTo }) => replyTo);
    const questions = asked.filter(({ chatId }) => chatId === chat).map(({ id }) => id);
    // Only the send that a kill cut off can repeat.
    expect(replies.filter((id, index) => id !== replies[index - 1])).toEqual(questions);
    expect(replies.length).toBeLessThanOrEqual(questions.length + moments.length);
  }
});

it("answers once, as plain text, when the formatting is refused", async () => {
  const { telegram, gateway } = await simulated({ bot: { id: "echo", kind: "echo" } });
  telegram.fault = ({ params }) => (params.parse_mode ? badRequest("can't parse entities") : undefined);
  await gateway.serve();
  telegram.say("**my_var** <3");
  telegram.say("next");
  await telegram.waitFor(() => telegram.sent.at(-1)?.text === "next");
  expect(telegram.sent.map(({ text }) => text)).toEqual(["**my_var** <3", "next"]);
});

it("answers under another bot's token, whose numbers start low again", async () => {
  const { telegram, gateway } = await simulated();
  await gateway.serve();
  const first = telegram.say("to the first");
  await answerTo(telegram, "to the first");
  await telegram.connected();
  telegram.becomeBot("8000000002:another-bot");
  await gateway.setSecret("telegram:token", telegram.token);
  const second = telegram.say("to the second");
  expect([second.id, second.updateId < first.updateId]).toEqual([first.id, true]);
  expect(await answerTo(telegram, "to the second")).toMatchObject({ replyTo: second.id });
});

it("pairs by a link, and lets doctor find a group and name faults", async () => {
  const { telegram, gateway } = await simulated({
    adapter: () => ({ enabled: false, ownerId: "", allowDirectMessages: false }),
  });
  telegram.say("from before the pairing");
  await gateway.serve();
  const [, code] = /code: (\S+)/.exec((await gateway.succeed(["pair", "telegram"])).stdout);
  await telegram.connected();
  telegram.say(`/start ${code}`);
  expect((await telegram.nextSent()).text).toMatch(/^Paired/);
  telegram.say("is this allowed?", { chatId: telegram.ids.groups[0] });
  telegram.say("/start");
  expect((await telegram.nextSent()).text).toContain("/stop");

  const { stdout } = await gateway.succeed(["doctor"]);
  expect(stdout).toMatch(/Invite link: +https:\/\/t\.me\/crumble_bot/);
  expect(stdout).toMatch(new RegExp(`^ +${telegram.ids.groups[0]} +Group 1`, "m"));
  telegram.webhookUrl = "https://example.invalid/hook";
  expect(await gateway.run(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/Webhook.*deleteWebhook/),
  });
});

it("takes a negative ID for --channel, and a file in an allowed topic", async () => {
  const { telegram, gateway } = await simulated({
    adapter: ({ forum }) => ({ allowedChannelIds: [forum] }),
  });
  const { forum: chatId } = telegram.ids;
  const threadId = telegram.addTopic(chatId);
  await gateway.serve();
  await gateway.succeed(["send", "telegram", "--channel", String(chatId)], { input: "news" });
  expect(await telegram.nextSent()).toMatchObject({ chatId, text: "news" });
  const document = { ...telegram.file("the minutes"), file_name: "notes.txt" };
  telegram.say(undefined, { chatId, threadId, fields: { caption: "read this", document } });
  expect(await telegram.nextSent()).toMatchObject({
    chatId,
    threadId,
    text: expect.stringContaining("the minutes"),
  });
});

it("runs an agent's tool only once the owner has pressed Allow", async () => {
  const folder = tempFolder();
  const { telegram, gateway } = await simulated({
    bot: agentBot(folder),
    adapter: () => ({ liveAnswers: false }),
  });
  await gateway.serve();
  telegram.say("touch made");
  const request = await telegram.nextSent();
  expect(await telegram.press(request, "Allow", telegram.ids.stranger)).toBeUndefined();
  expect(existsSync(join(folder, "made"))).toBe(false);
  expect(await telegram.press(request, "Allow")).toMatch(/Allowed/);
  expect((await telegram.nextSent()).text).toBe("chose allow_once");
  expect(existsSync(join(folder, "made"))).toBe(true);
  await telegram.waitFor(() => telegram.sent[0].buttons.length === 0);
});
