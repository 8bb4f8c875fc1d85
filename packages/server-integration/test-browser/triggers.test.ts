import { expect, it } from "vitest";
import { apiOf, bearer } from "../test/support/api.ts";
import { callHook } from "../test/support/hooks.ts";
import { pauseSchedules } from "../test/support/schedules.ts";
import { simulated } from "../test/support/simulated.ts";
import { MARKUP, openPage, review } from "./browser.ts";

it("adds, shows, resumes and removes schedules and hooks", async () => {
  const { gateway, configure } = await simulated();
  const { page, server, faults, logIn, field, press, follow, heading, text } = await openPage(gateway);
  await logIn();
  await follow("Triggers");
  await text("No schedules or hooks");

  await follow("Add a schedule");
  await field("Time zone").fill("Asia/Tokyo");
  await field("Prompt").fill(`Sum up the night. ${MARKUP}`);
  await review(page, "triggers-schedule");
  await press("Add");
  await text(/Next run .* 09:00 \(Asia\/Tokyo\)/);
  await text(MARKUP);
  await follow("Add a schedule");
  await field("Once").check();
  await field("Time").fill("2099-01-31T07:30");
  await field("Prompt").fill("Remind me.");
  await press("Add");
  await text(/Next run 31 Jan 2099, 07:30/);

  await follow("Add a hook");
  await field("Name").fill("ci");
  await field("Instruction").fill("Say why the build failed.");
  await press("Add");
  await heading("The hook is ready");
  await review(page, "triggers-secret");
  const [url, secret] = await page.getByRole("definition").allTextContents();
  expect(url).toBe(`${server.url}/hooks/ci`);
  expect((await callHook(server.url, "{}", bearer(secret))).status).toBe(202);
  await follow("Done");
  await text("Last called");
  await page.goBack();
  await heading("Add a hook");
  expect(await page.content()).not.toContain(secret);
  await follow("Messages");
  await text("To ada, from hook ci");
  await text("Answered");
  await follow("Chat");
  await text("Discord, DM, hook ci");

  pauseSchedules(gateway.dataFolder);
  await configure({ allowDirectMessages: false });
  await follow("Triggers");
  await text("It cannot run:");
  await text("the model did not answer");
  await review(page, "triggers");
  await page.getByRole("button", { name: "Remove Hook ci" }).dblclick();
  await press("Keep it");
  await press("Resume Schedule 1");
  await text("Resumed.");
  expect(await gateway.status()).toMatchObject({
    schedules: [{ state: "active" }, { state: "paused" }],
    hooks: [{ name: "ci" }],
  });
  for (const name of ["Hook ci", "Schedule 1", "Schedule 2"]) {
    await press(`Remove ${name}`);
    await press(`Really remove ${name}`);
    await page.getByRole("heading", { name }).waitFor({ state: "detached" });
  }
  await text("No schedules or hooks");
  expect(faults).toEqual([]);
});

it("shows the newest hundred of each kind, and the rest when asked", async () => {
  const { gateway } = await simulated();
  const { page, server, logIn, press, follow, text } = await openPage(gateway);
  const { ok } = await apiOf(gateway, server);
  const order = { adapterId: "discord", prompt: "Look." };
  for (let n = 1; n <= 101; n++) {
    await ok("POST /api/schedules", { ...order, at: "2099-01-31T07:30:00Z" });
    await ok("POST /api/hooks", { ...order, name: `hook-${1000 - n}` });
  }
  await logIn();
  await follow("Triggers");
  await text("Schedule 101");
  const titles = () => page.getByRole("heading", { level: 2 }).allTextContents();
  const newest = await titles();
  await press("Show older ones (2 more)");
  await text("Hook hook-999");
  expect((await titles()).filter((title) => !newest.includes(title))).toEqual([
    "Schedule 1",
    "Hook hook-999",
  ]);
});
