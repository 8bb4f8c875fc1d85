import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { installation } from "./support/process.ts";
import { simulated, withoutToken } from "./support/simulated.ts";

const failures = async (gateway) => {
  const { code, stdout } = await gateway.run(["doctor", "--json"]);
  const found = JSON.parse(stdout).sections.flatMap(({ checks }) =>
    checks.filter(({ result }) => result === "failed"),
  );
  expect(code).toBe(found.length > 0 ? 1 : 0);
  return found.map(({ name, detail }) => `${name}: ${detail}`).join("\n");
};

it("is set up from the commands alone, with no ID looked up", async () => {
  const { discord, gateway, configure } = await withoutToken();
  await configure({ enabled: false, ownerId: "", allowDirectMessages: false });
  expect(await failures(gateway)).toMatch(/Token: .*secret set discord:token[^]*Owner: .*pair discord/);
  const early = await gateway.succeed(["pair", "discord"]);
  expect(early.stdout).toMatch(/^code: \w{4}-\w{4}\n$/);
  expect(early.stderr).toMatch(/No token is set[^]*No server is running/);

  // Only the server has the token, and the commands have to take its word.
  await gateway.serve({ env: { CRUMBLE_DISCORD_TOKEN: discord.token } });
  await discord.connected();
  const pairing = gateway.start(["pair", "discord", "--wait"]);
  const [, code = ""] = await pairing.waitFor("stdout", /code: (\S+)\n/);
  discord.say(code);
  const paired = await pairing.exited;
  expect(paired.stderr).not.toMatch(/No token|No server/);
  expect(paired).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(`The owner is ${discord.ids.owner}`),
  });

  const { stdout } = await gateway.succeed(["doctor"]);
  expect(stdout).toMatch(/Invite link: +https:\S+client_id=\d+/);
  expect(stdout).toMatch(new RegExp(`^ +${discord.ids.channels[0]} +\\S+`, "m"));
  expect(stdout).toMatch(/ok +Connection/);
});

it("stops waiting for a code that another has replaced", async () => {
  const { gateway } = await withoutToken();
  const pairing = gateway.start(["pair", "discord", "--wait"]);
  await pairing.waitFor("stdout", /code:/);
  await gateway.succeed(["pair", "discord"]);
  expect(await pairing.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/cancelled/) });
});

it("names each fault with its cure", async () => {
  const { discord, model, gateway } = await simulated();
  expect(await failures(gateway)).toBe("");

  discord.contentIntent = false;
  model.reply = () => ({ status: 404 });
  await gateway.apply({
    bots: [
      { id: "typo", kind: "openai", baseUrl: model.baseUrl, model: "tset" },
      { id: "lost", kind: "openai", baseUrl: model.baseUrl.replace("/v1", ""), model: "test" },
    ],
    adapters: { discord: { enabled: true } },
    settings: { "discord:apiUrl": discord.apiUrl },
  });
  const found = await failures(gateway);
  expect(found).toMatch(/Message Content/i);
  expect(found).toMatch(/Places: .*allowDirectMessages/);
  expect(found).toMatch(/Default bot: .*defaultBotId/);
  expect(found).toMatch(/Model: "tset" is not among its models \(test\)/);
  expect(found).toMatch(/Model: .*no list of models.*\/v1/);

  await model.close();
  discord.token = "another";
  expect(await failures(gateway)).toMatch(/Token: [^]*Endpoint: .*could not be reached/);
});

it("reports a database that cannot be opened", async () => {
  const gateway = installation();
  await gateway.apply({});
  writeFileSync(join(gateway.dataFolder, "gateway.db"), "not a database ".repeat(100));
  expect(await failures(gateway)).toMatch(/^Database: .*damaged.*backup/);
});

it("finds a wrong key at an endpoint whose list is public", async () => {
  const { model, gateway } = await simulated();
  await gateway.setSecret("bots.ada:apiKey", "a-key");
  expect(await failures(gateway)).toBe("");
  model.reply = () => ({ status: 401 });
  expect(await failures(gateway)).toMatch(/Model: .*secret set bots\.ada:apiKey/);
});
