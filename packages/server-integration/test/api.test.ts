import { describe, expect, it, onTestFinished } from "vitest";
import { refusal, startSimulator } from "@crumble/discord/testing/simulator";
import { withApi } from "./support/api.ts";
import { installation } from "./support/process.ts";
import { simulated, startModel, withoutToken } from "./support/simulated.ts";

const KEY = "sk-a-key-that-must-never-be-shown-0123456789abcdef";
const botAt = ({ baseUrl }, id = "ada") => ({ id, kind: "openai", baseUrl, model: "test" });

it("goes from an empty folder to an answered DM", async () => {
  const [discord, model] = await Promise.all([startSimulator(), startModel()]);
  onTestFinished(discord.stop);
  const { call, ok } = await withApi(installation());
  expect(await ok("POST /api/models", { baseUrl: model.baseUrl })).toEqual({ models: ["test"] });
  expect(await ok("POST /api/try", { bot: botAt(model), text: "hi" })).toEqual({ answer: "You said: hi" });
  await ok("POST /api/bots", { bot: botAt(model), apiKey: ` ${KEY}\n` });
  await ok("PATCH /api/adapters/discord", { settings: { "discord:apiUrl": discord.apiUrl } });
  await ok("PUT /api/secrets/discord%3Atoken", { value: discord.token });
  const { channels } = await ok("GET /api/adapters/discord/inspection");
  expect(channels.map(({ id }) => id)).toEqual(expect.arrayContaining([...discord.ids.channels]));

  const { code } = await ok("POST /api/adapters/discord/pairing");
  await discord.connected();
  discord.say("too early");
  discord.say(code);
  await discord.nextSent();
  await ok("PATCH /api/adapters/discord", { config: { allowedChannelIds: [` ${channels[0].id} `] } });
  expect(await ok("GET /api/adapters/discord/pairing")).toEqual({
    state: "used",
    ownerId: discord.ids.owner,
  });
  discord.say("hello");
  expect((await discord.nextSent()).text).toBe("You said: hello");
  expect(model.calls.at(-1)?.authorization).toBe(`Bearer ${KEY}`);

  const overview = await call("GET /api/overview");
  expect(overview.body.bots).toMatchObject([{ config: { id: "ada" }, apiKey: { state: "set" } }]);
  expect(overview.body.adapters.find(({ id }) => id === "discord")).toMatchObject({
    connection: { status: "connected" },
    config: { allowDirectMessages: true, allowedChannelIds: [channels[0].id] },
  });
  expect(await ok("GET /api/messages")).toMatchObject({
    receipts: [{ kind: "message", botId: "ada" }, { kind: "control" }],
    ignored: [{ reason: "no owner is set" }],
  });
  expect((await ok("GET /api/bots/ada/turns")).turns).toMatchObject([{ question: "hello" }]);
  const { text: metrics } = await call("GET /metrics");
  expect(metrics).toContain('crumble_adapter_connected{adapter="discord"} 1');
  expect(metrics).toMatch(/^crumble_messages_total\{.*"ignored".*\} 1$/m);
  expect(metrics).toMatch(/^crumble_receipts_failed 0$/m);

  const others = await Promise.all(["config", "status", "doctor"].map((name) => call(`GET /api/${name}`)));
  expect(others[2]?.body.ok).toBe(true);
  const shown = [overview, ...others].map(({ text }) => text).join();
  expect([shown.includes(KEY), shown.includes(discord.token)]).toEqual([false, false]);
});

it("sends text, and retries a delivery that failed", async () => {
  const { discord, gateway } = await simulated();
  const { ok } = await withApi(gateway);
  await discord.connected();
  discord.fault = (request) => (request.path.endsWith("/messages") ? refusal(403, 50_013, "No") : undefined);
  const { receiptIds } = await ok("POST /api/adapters/discord/send", { text: "report" });
  await expect
    .poll(async () => (await ok("GET /api/overview")).failedCount, { timeout: 20_000 })
    .toBeGreaterThan(0);
  discord.fault = undefined;
  expect(await ok("POST /api/messages/retry", { id: receiptIds[0] })).toMatchObject({ receiptIds });
  await discord.waitFor(() => discord.sent.some(({ text }) => text === "report"));
});

it("refuses bad input by its field, without repeating it or changing anything", async () => {
  const { model, gateway } = await withoutToken();
  const { call, ok } = await withApi(gateway);
  const before = await ok("GET /api/config");
  const adapter = "PATCH /api/adapters/discord";
  const cases: Array<[string, unknown, RegExp]> = [
    ["POST /api/bots", { bot: { ...botAt(model, "bob"), baseUrl: KEY } }, /bot\.baseUrl: must be an http/],
    ["POST /api/bots", { bot: botAt(model, "ADA") }, /bot\.id: Another bot/],
    ["POST /api/bots", { bot: botAt(model, "bob"), apiKey: `${KEY} x` }, /white space/],
    ["POST /api/bots", { bot: botAt(model, "bob"), apiKey: [KEY] }, /apiKey: Expected/],
    ["POST /api/bots", `{"apiKey": "${KEY}`, /valid JSON/],
    ["PUT /api/bots/ada", { bot: botAt(model, "bob") }, /bot\.id: An ID cannot change/],
    ["DELETE /api/bots/eve", undefined, /No bot has the ID "eve"/],
    [adapter, { config: { ownerID: "1" } }, /config\.ownerID: Unknown key/],
    [adapter, { config: { [KEY]: true } }, /Unknown key/],
    [adapter, { config: { ownerId: KEY } }, /ownerId: .*is not an ID/],
    [adapter, { config: { defaultBotId: "eve" } }, /defaultBotId: No bot/],
    [adapter, { settings: { "discord:token": KEY } }, /discord:token: A secret/],
    [adapter, { settings: { "discord:requestsPerSecond": 0 } }, /requestsPerSecond: Expected/],
    ["PATCH /api/adapters/__proto__", {}, /No adapter has that ID/],
    [
      "PUT /api/secrets/discord:token",
      { value: "123456789012345678" },
      /does not have the form of a bot token/,
    ],
    ["PUT /api/config", { text: "bots: [{ id: x }]" }, /bots\[0\]/],
    ["POST /api/bots/ada/turns", { text: " " }, /text: must not be empty/],
    ["POST /api/bots/eve/turns", { text: "hi" }, /no enabled bot/],
    ["GET /api/messages?limit=0", undefined, /limit: Expected/],
  ];
  for (const [route, body, pattern] of cases) {
    const reply = await call(route, body);
    expect([route, reply.status, reply.body.message]).toEqual([route, 400, expect.stringMatching(pattern)]);
    expect(reply.text).not.toContain(KEY);
  }
  expect(await ok("GET /api/config")).toEqual(before);
});

it("keeps each of several changes at once, and the default bot when a second one joins", async () => {
  const { discord, gateway } = await withoutToken();
  const { ok } = await withApi(gateway);
  const change = (config) => ok("PATCH /api/adapters/discord", { config });
  const config = async () =>
    (await ok("GET /api/overview")).adapters.find(({ id }) => id === "discord").config;
  const channel = discord.ids.channels[0]!;
  await Promise.all([
    ...["bob", "бот"].map((id) => ok("POST /api/bots", { bot: { id, kind: "echo" } })),
    change({ catchUpHours: 1, liveAnswers: false }),
    change({ aliases: { a: "ada" } }),
  ]);
  await change({ allowedChannelIds: [channel], channels: { [channel]: { defaultBotId: "бот" } } });
  expect(await config()).toMatchObject({
    defaultBotId: "ada",
    catchUpHours: 1,
    liveAnswers: false,
    aliases: { a: "ada" },
  });

  expect((await ok(`DELETE /api/bots/${encodeURIComponent("бот")}`)).notes).toHaveLength(1);
  expect((await config()).channels).toEqual({ [channel]: {} });
  await change({ allowedChannelIds: [], catchUpHours: null });
  expect((await config()).channels).toEqual({});
  expect(await config()).not.toHaveProperty("catchUpHours");
});

describe("a key goes only to the address that it was given for", () => {
  const setUp = async (env = {}) => {
    const [home, other] = await Promise.all([startModel(), startModel()]);
    const gateway = installation();
    await gateway.apply({ bots: [botAt(home)] });
    const api = await withApi(gateway, { env });
    const chat = async () => {
      const { requestId } = await api.ok("POST /api/bots/ada/turns", { text: "hi" });
      return api.ok(`GET /api/turns/${requestId}`);
    };
    return { home, other, gateway, chat, ...api };
  };
  const keysAt = (model) => model.calls.map(({ authorization }) => authorization);

  it("when it is stored", async () => {
    const { home, other, ok, chat } = await setUp();
    await ok("PUT /api/secrets/bots.ada:apiKey", { value: KEY });
    for (const model of [home, other]) {
      await ok("POST /api/models", { baseUrl: model.baseUrl, botId: "ada" });
      await ok("POST /api/try", { bot: botAt(model) });
    }
    expect([home.listings, other.listings]).toEqual([[`Bearer ${KEY}`], [undefined]]);
    expect((await ok("PUT /api/bots/ada", { bot: botAt(other) })).notes).toEqual([
      expect.stringMatching(/removed/),
    ]);
    await chat();
    expect([keysAt(home), keysAt(other)]).toEqual([[`Bearer ${KEY}`], [undefined, undefined]]);
  });

  it("when it is in a variable", async () => {
    const env = { CRUMBLE_BOTS_ADA_APIKEY: KEY, CRUMBLE_BOTS_A_B_APIKEY: KEY, CRUMBLE_DISCORD_TOKEN: KEY };
    const { other, call, ok, chat } = await setUp(env);
    const attempts: Array<[string, unknown]> = [
      ["PUT /api/bots/ada", { bot: botAt(other) }],
      ["PUT /api/bots/ada", { bot: botAt(other), apiKey: "a-guess" }],
      ["POST /api/bots", { bot: botAt(other, "a-b") }],
      ["PUT /api/config", { text: JSON.stringify({ bots: [botAt(other)] }) }],
      ["PATCH /api/adapters/discord", { settings: { "discord:apiUrl": other.baseUrl } }],
    ];
    for (const [route, body] of attempts) {
      expect((await call(route, body)).body.message).toMatch(/CRUMBLE_\w+ set, and this would send it/);
    }
    await ok("POST /api/try", { bot: botAt(other) });
    await ok("PUT /api/bots/ada", { bot: botAt(other), apiKey: KEY });
    await chat();
    expect(keysAt(other)).toEqual([undefined, `Bearer ${KEY}`]);
  });

  it("when a file moves the bot under a server that has it in a variable", async () => {
    const { other, gateway, chat } = await setUp({ CRUMBLE_BOTS_ADA_APIKEY: KEY });
    await gateway.apply({ bots: [botAt(other)] });
    expect(await chat()).toMatchObject({ state: "failed" });
    expect(other.calls).toEqual([]);
    expect((await gateway.run(["doctor"])).stdout).toMatch(/FAILED +API key: .*given for another address/);
  });
});

describe("chat", () => {
  it("is answered once, pages back, and reaches no platform", async () => {
    const { discord, model, gateway, texts, answerTo } = await simulated();
    const { call, ok } = await withApi(gateway);
    for (const text of ["a", "b", "b", "c"]) {
      const { requestId } = await ok("POST /api/bots/ada/turns", { text, idempotencyKey: text });
      expect(await ok(`GET /api/turns/${requestId}`)).toMatchObject({
        adapterId: "web",
        answer: `You said: ${text}`,
      });
    }
    await discord.connected();
    discord.say("d");
    await answerTo("d");
    expect(texts()).toEqual(["You said: d"]);
    expect(model.calls.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 1]);

    const newest = await ok("GET /api/bots/ada/turns?limit=2");
    expect(newest.turns).toMatchObject([{ question: "c" }, { question: "d" }]);
    expect(await ok(`GET /api/bots/ada/turns?limit=2&before=${newest.before}`)).toMatchObject({
      turns: [{ question: "a" }, { question: "b" }],
      before: null,
    });
    expect(
      (await call(`POST /api/turns/${encodeURIComponent(newest.turns[1].requestId)}/cancel`)).status,
    ).toBe(400);
  });

  it("can be cancelled, and ends as failed when a kill cuts it off", async () => {
    const { model, gateway } = await withoutToken();
    model.reply = () => ({ cut: "hang" });
    const first = await withApi(gateway);
    const { requestId } = await first.ok("POST /api/bots/ada/turns", { text: "one" });
    await model.call(0);
    expect(await first.ok(`POST /api/turns/${requestId}/cancel`)).toMatchObject({ state: "cancelled" });
    const cutOff = await first.ok("POST /api/bots/ada/turns", { text: "two" });
    await model.call(1);
    await first.server.stop("SIGKILL");

    const { ok } = await withApi(gateway);
    expect((await ok("GET /api/bots/ada/turns")).turns[1]).toMatchObject({ state: "failed" });
    expect((await ok(`GET /api/turns/${cutOff.requestId}`)).advice).toMatch(/Send the message again/);
    expect(model.calls).toHaveLength(2);
  });
});
