import { agentBot } from "@crumble/bots/testing/agent-bot";
import { expect, it } from "vitest";
import { tempFolder } from "../test/support/process.ts";
import { openPage, review } from "./browser.ts";

it("adds an agent from a preset, and explains a command that is missing", async () => {
  const { page, gateway, logIn, field, press, text, heading } = await openPage();
  const folder = tempFolder();
  const [program, script] = agentBot(folder).command;
  await logIn();
  await page.getByRole("navigation").getByRole("link", { name: "Bots" }).click();
  await page.getByRole("link", { name: "Add a bot" }).click();
  await page.getByRole("radio", { name: "Qwen Code" }).check();
  await text("npm install -g @qwen-code/qwen-code");
  expect(await field("Arguments").inputValue()).toBe("--acp");
  await field("Working folder").fill(folder);
  await page.getByText("Advanced").click();
  await field("Environment").fill("A=b=c\n\n");
  await review(page, "agent-form");

  await field("Program").fill("no-such-agent");
  await press("Try it");
  await text("was not found");
  await field("Program").fill(program);
  await field("Arguments").fill(script);
  await press("Try it");
  await text("It answered:");
  await page.getByRole("combobox", { name: "Fence" }).selectOption("Off");
  await press("Add bot");
  await heading("Bots");
  expect((await gateway.succeed(["config", "export"])).stdout).toMatch(
    /kind: acp[^]*scripted-agent[^]*A: b=c[^]*fence: false/,
  );
});
