import { startModelServer } from "@crumble/bots/testing/model-server";
import { startSimulator } from "@crumble/discord/testing/simulator";
import { describe, expect, it, onTestFinished } from "@effect/vitest";
import { installation } from "./support/process.ts";

const API_KEY = "not-a-real-api-key";

const startModel = async () => {
  const model = await startModelServer();
  onTestFinished(model.close);
  return model;
};

const setUp = async () => {
  const discord = await startSimulator();
  onTestFinished(discord.stop);
  const model = await startModel();
  const gateway = installation();
  const configure = (adapter = {}, baseUrl = model.baseUrl) =>
    gateway.apply({
      bots: [{ id: "ada", kind: "openai", baseUrl, model: "test" }],
      adapters: {
        discord: { enabled: true, ownerId: discord.ids.owner, allowDirectMessages: true, ...adapter },
      },
      settings: { "discord:apiUrl": discord.apiUrl },
    });
  await configure();
  return { discord, model, gateway, configure };
};

describe("the built command, with discord.js against a simulator", { timeout: 60_000 }, () => {
  it("answers the owner's DM as a reply, and closes everything on SIGTERM", async () => {
    const { discord, model, gateway } = await setUp();
    await gateway.setSecret("discord:token", `${discord.token}\n`);
    await gateway.setSecret("bots.ada:apiKey", API_KEY);
    const server = await gateway.serve();
    await discord.connected();

    const question = discord.say("a private question");
    expect(await discord.nextSent()).toMatchObject({
      channelId: discord.ids.dm,
      replyTo: question.id,
      text: "You said: a private question",
    });
    expect(model.calls).toMatchObject([{ authorization: `Bearer ${API_KEY}` }]);

    model.script({ cut: "hang" });
    discord.say("still being answered");
    await model.call(1);
    const { code, stdout, stderr } = await server.stop("SIGTERM");
    expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
    for (const secret of [discord.token, API_KEY, "private question"]) expect(stderr).not.toContain(secret);
    expect(await gateway.status()).toMatchObject({ running: false, pendingCount: 1, failedCount: 0 });

    await gateway.serve();
    expect((await discord.nextSent()).text).toBe("You said: still being answered");
  });

  it("takes up each change while it runs", async () => {
    const { discord, gateway, configure } = await setUp();
    const [channelId] = discord.ids.channels;
    await gateway.serve();
    expect((await gateway.status()).connections[0].error).toContain("secret set discord:token");
    await gateway.setSecret("discord:token", discord.token);
    await gateway.setSecret("bots.ada:apiKey", API_KEY);
    await discord.connected();

    const early = discord.say("not allowed yet", { channelId });
    discord.say("first");
    expect((await discord.nextSent()).text).toBe("You said: first");
    expect(await gateway.status()).toMatchObject({
      connections: [{ adapterId: "discord", status: "connected" }],
      ignored: [{ messageId: early.id }],
    });
    expect((await gateway.succeed(["status"])).stdout).toMatch(/Discord: connected[^]*Recently ignored: 1/);

    const moved = await startModel();
    expect((await configure({ allowedChannelIds: [channelId] }, moved.baseUrl)).stderr).toContain(
      "baseUrl changed",
    );
    discord.say("allowed now", { channelId });
    expect(await discord.nextSent()).toMatchObject({ channelId, text: "You said: allowed now" });
    expect(moved.calls).toMatchObject([{ authorization: undefined }]);
    expect(discord.counts.identifies).toBe(1);

    await configure({ enabled: false });
    await discord.waitFor(() => discord.live() === 0);
    expect((await gateway.status()).connections[0].status).toBe("disabled");
  });

  it("goes on serving Discord after the terminal's input ends, with the token from the environment", async () => {
    const { discord, gateway } = await setUp();
    const server = gateway.start(["--port", "0"], {
      input: "hi\n",
      env: { CRUMBLE_DISCORD_TOKEN: discord.token },
    });
    await server.waitFor("stderr", /input has ended/);
    await discord.connected();
    discord.say("and here");
    expect((await discord.nextSent()).text).toBe("You said: and here");
    expect(await server.stop("SIGINT")).toMatchObject({ code: 0, stdout: "You said: hi\n" });
  });
});
