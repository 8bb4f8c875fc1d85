import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { simulatedAgent } from "../test/support/agent.ts";
import { qwenBot } from "./qwen-code.ts";

it("Qwen Code answers a simulated DM, and asks before each tool, also after a restart", async () => {
  const bot = await qwenBot();
  const { discord, gateway, serve, next } = await simulatedAgent(bot);
  const ask = (text: string) => {
    discord.say(text);
    return next();
  };
  const make = async (file: string, button: string) => {
    const request = await ask(`Make ${file}`);
    expect(request).toMatchObject({
      text: expect.stringContaining(`touch ${file}`),
      buttons: ["Allow", "Reject"],
    });
    expect(existsSync(join(bot.cwd, file))).toBe(false);
    await discord.press(request, button);
    return { answer: (await next()).text, exists: existsSync(join(bot.cwd, file)) };
  };

  const server = await serve();
  expect((await gateway.run(["doctor"])).stdout).toContain("default, its asking mode");
  expect((await ask("List the files")).text).toBe("Asked for: none");
  expect(await make("file-allowed", "Allow")).toEqual({ answer: "Done.", exists: true });
  expect(await make("file-rejected", "Reject")).toEqual({
    answer: expect.stringContaining("not allowed"),
    exists: false,
  });

  await server.stop("SIGTERM");
  const restarted = await serve();
  expect((await ask("List the files")).text).toBe("Asked for: file-allowed, file-rejected");
  expect(await make("file-later", "Allow")).toEqual({ answer: "Done.", exists: true });
  await restarted.stop("SIGTERM");
});
