import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { refusal } from "@crumble/discord/testing/simulator";
import { describe, expect, it } from "@effect/vitest";
import { bearer, http, withApi } from "./support/api.ts";
import { expectRefusal, tempFolder } from "./support/process.ts";
import { simulated } from "./support/simulated.ts";

describe("send", () => {
  it("queues for a stopped server and for a running one, and says which", async () => {
    const { discord, gateway, configure, model } = await simulated();
    const [channelId] = discord.ids.channels;
    await configure({ allowedChannelIds: [channelId] });
    const queued = await gateway.succeed(["send", "discord"], {
      input: "\uFEFFdisk at 91%\r\nsee to it\r\n",
    });
    expect(queued.stderr).toMatch(/Queued: #1\.\nNo server is running/);
    expect((await gateway.succeed(["status"])).stdout).toMatch(/Pending: 1\n {2}#1 .*discord DM {2}\(send\)/);

    await gateway.serve();
    expect(await discord.nextSent()).toMatchObject({
      channelId: discord.ids.dm,
      text: "disk at 91%\nsee to it",
      replyTo: undefined,
    });
    const lines = ["a", "b"].map((letter) => letter.repeat(1500));
    const live = await gateway.succeed(["send", "discord", "--channel", channelId], {
      input: lines.join("\n"),
    });
    expect(live.stderr).toContain("The running server has taken it up");
    for (const text of lines) expect(await discord.nextSent()).toMatchObject({ channelId, text });
    expect(model.calls).toEqual([]);

    await gateway.succeed(["secret", "unset", "discord:token"]);
    const waiting = await gateway.succeed(["send", "discord"], { input: "later" });
    expect(waiting.stderr).toMatch(/Discord is not connected.*No token/);
  });

  it("refuses what could not be delivered, and queues nothing", async () => {
    const { discord, gateway, configure } = await simulated();
    const send = (input, ...args) => gateway.run(["send", ...args], { input });
    expectRefusal(await send("hi", "discrod"), /Use one of: discord/);
    expectRefusal(await send(" \n", "discord"), /empty/);
    expectRefusal(await send("hi", "discord", "--channel", ""), /channel ID is empty/);
    expectRefusal(
      await send("hi", "discord", "--channel", discord.ids.channels[0]),
      /Nothing was sent.*channel/,
    );
    expectRefusal(await send("x".repeat(1_000_001), "discord"), /million characters/);
    expectRefusal(await send("x".repeat(3_000_001), "discord"), /larger than/);
    await configure({ enabled: false });
    expectRefusal(await send("hi", "discord"), /disabled/);
    expect((await gateway.status()).pendingCount).toBe(0);
  });
});

describe("send with a file", () => {
  const fileOf = (bytes) => {
    const path = join(tempFolder(), "report.bin");
    writeFileSync(path, bytes);
    return path;
  };
  const expectFile = ({ files }, bytes) =>
    expect(files.map((file) => [file.name, bytes.equals(file.bytes)])).toEqual([["report.bin", true]]);

  it("stores the file as it was, after any text, and does not wait on a silent pipe", async () => {
    const { discord, gateway } = await simulated();
    const bytes = randomBytes(200_000);
    const args = ["send", "discord", "--file", fileOf(bytes)];
    await gateway.succeed(args, { input: "Tonight's report" });
    expect((await gateway.succeed(args)).stderr).not.toContain("silent");
    expect(await gateway.start(args).exited).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("silent"),
    });
    writeFileSync(args[3], "changed");

    await gateway.serve();
    expect(await discord.nextSent()).toMatchObject({ text: "Tonight's report", files: [] });
    for (let count = 0; count < 3; count++) expectFile(await discord.nextSent(), bytes);
  });

  it("refuses what is no file or too large, and queues not even the text", async () => {
    const { gateway } = await simulated();
    const send = (path, ...more) =>
      gateway.run(["send", "discord", "--file", path, ...more], { input: "hi" });
    const huge = fileOf("");
    expectRefusal(await send(huge), /the file is empty/);
    truncateSync(huge, 2 ** 33);
    expectRefusal(await send(huge), /Discord takes at most 10 MiB/);
    expectRefusal(await send(tempFolder()), /it is a folder/);
    expectRefusal(await send(`${huge}.missing`), /Cannot send .*missing/);
    expectRefusal(await send("/dev/null"), /not a regular file/);
    expect((await send(fileOf("a"), "--file", fileOf("b"))).code).not.toBe(0);
    expect((await gateway.status()).pendingCount).toBe(0);
  });

  it("takes a file through the API, up to the platform's limit", async () => {
    const { discord, gateway } = await simulated();
    const { call } = await withApi(gateway);
    const send = (bytes) => call("POST /api/adapters/discord/send", { file: { name: "report.bin", bytes } });
    const bytes = randomBytes(10 * 2 ** 20);
    expect((await send(bytes.toString("base64"))).status).toBe(200);
    expectFile(await discord.nextSent(), bytes);
    expect((await send(Buffer.alloc(bytes.length + 1).toString("base64"))).body.message).toContain("at most");
    expect((await send("not base64!")).body.problems).toMatchObject([{ field: "file.bytes" }]);
  });

  it("takes a file as the body of a request, with or without its length", async () => {
    const { discord, gateway } = await simulated();
    const { server, token } = await withApi(gateway);
    const route = "POST /api/adapters/discord/send-file?name=report.bin";
    const send = (body, headers) => http(server.url, route, body, { ...bearer(token), ...headers });
    const bytes = randomBytes(10 * 2 ** 20);
    expect((await send(bytes, { "content-type": "application/x-www-form-urlencoded" })).status).toBe(200);
    expectFile(await discord.nextSent(), bytes);
    const part = bytes.subarray(0, 300_001);
    expect((await send(part, { "transfer-encoding": "chunked" })).status).toBe(200);
    expectFile(await discord.nextSent(), part);
    expect((await send(Buffer.alloc(bytes.length + 1))).body.message).toContain("at most");
    expect((await send(Buffer.alloc(0))).body.message).toContain("the file is empty");
    expect((await http(server.url, route, part)).status).toBe(401);
    expect(discord.sent).toHaveLength(2);
  });
});

describe("retry", () => {
  it("delivers the rest of a failed answer, without asking the bot again", async () => {
    const { discord, gateway, model, texts } = await simulated();
    const parts = ["a", "b", "c"].map((letter) => letter.repeat(1500));
    model.script(parts.join("\n"));
    discord.fault = ({ body }) =>
      body?.content?.trim() === parts[1] ? refusal(400, 0, "Not now") : undefined;
    await gateway.serve();
    discord.say("write at length");
    await discord.waitFor(() => discord.sent.length === 2);
    const alert = expect.stringContaining("crumble-gateway retry");
    expect(texts()).toEqual([parts[0], alert]);
    expect((await gateway.status()).failed).toMatchObject([{ id: 1, sentParts: 1, retryable: true }]);
    expect((await gateway.succeed(["status"])).stdout).toMatch(/1 of 3 parts sent.*crumble-gateway retry 1/);
    expectRefusal(await gateway.run(["retry", "99"]), /99 cannot be retried/);
    expectRefusal(await gateway.run(["retry", "all"]), /a number/);

    discord.fault = undefined;
    expect((await gateway.succeed(["retry", "#1"])).stderr).toMatch(/Queued: #1\.\nThe running server/);
    await discord.waitFor(() => discord.sent.length === 4);
    expect((await gateway.succeed(["retry"])).stderr).toContain("No failed delivery");
    expect(texts()).toEqual([parts[0], alert, parts[1], parts[2]]);
    expect(model.calls).toHaveLength(1);
  });
});
