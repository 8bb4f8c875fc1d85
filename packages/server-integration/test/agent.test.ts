import { existsSync } from "node:fs";
import { join } from "node:path";
import { agentBot, stillRunning } from "@crumble/bots/testing/agent-bot";
import { describe, expect, it } from "@effect/vitest";
import { vi } from "vitest";
import { simulatedAgent } from "./support/agent.ts";
import { installation, tempFolder } from "./support/process.ts";

describe("the built command, with a scripted agent", () => {
  it("runs a tool only once the owner has pressed Allow, against a simulator", async () => {
    const folder = tempFolder();
    const { discord, serve, next } = await simulatedAgent(agentBot(folder));
    await serve();
    discord.say("touch made");
    const request = await next();
    expect(request).toMatchObject({
      text: expect.stringContaining("touch made"),
      buttons: ["Allow", "Reject"],
    });
    expect(existsSync(join(folder, "made"))).toBe(false);
    await discord.press(request, "Allow");
    expect((await next()).text).toBe("chose allow_once");
    expect(existsSync(join(folder, "made"))).toBe(true);
  });

  it("leaves no process behind when it is killed, and reports the turn that was cut off", async () => {
    const { discord, serve, next } = await simulatedAgent(agentBot(tempFolder(), { isStubborn: true }));
    const server = await serve();
    discord.say("pids");
    const pids = (await next()).text;
    discord.say("touch a");
    await next();
    expect(stillRunning(pids)).toHaveLength(2);
    await server.stop("SIGKILL");
    await vi.waitFor(() => expect(stillRunning(pids)).toEqual([]), { timeout: 20_000 });

    await serve();
    expect((await next()).text).toContain("cut off");
    discord.say("history");
    expect((await next()).text).toBe("[pids;touch a;]");
  });

  it("explains a missing command and a needed login in doctor", async () => {
    const gateway = installation();
    const folder = tempFolder();
    await gateway.apply({
      bots: [
        { ...agentBot(folder), id: "absent", command: ["no-such-agent"] },
        agentBot(folder, { errors: { "session/new": -32000 } }),
      ],
    });
    const { code, stdout } = await gateway.run(["doctor"]);
    expect(stdout).toMatch(/Bot absent[^]*was not found[^]*Bot coder[^]*needs a login/);
    expect(code).toBe(1);
  });
});
