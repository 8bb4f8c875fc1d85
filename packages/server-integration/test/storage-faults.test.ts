import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, it, onTestFinished } from "@effect/vitest";
import { canLimitFiles, expectRefusal, installation, tempFolder } from "./support/process.ts";
import { simulated } from "./support/simulated.ts";

const PAGE = 4096;

const open = ({ dataFolder }) => {
  const database = new DatabaseSync(join(dataFolder, "gateway.db"), { timeout: 10_000 });
  onTestFinished(() => void (database.isOpen && database.close()));
  return database;
};

/** Starts a fault on a running server, and gives what ends it. */
const faults = {
  "is locked": (gateway) => {
    const database = open(gateway);
    database.exec("BEGIN IMMEDIATE");
    return () => database.close();
  },
  ...(canLimitFiles && {
    "cannot be written": (_, server) => {
      const limit = (size) => execFileSync("prlimit", [`--pid=${server.child.pid}`, `--fsize=${size}:`]);
      limit(0);
      return () => limit("unlimited");
    },
  }),
};

describe("a running server", () => {
  it.each(Object.entries(faults))(
    "says that the database %s, and carries on after it",
    async (words, begin) => {
      const { discord, gateway, model, texts } = await simulated();
      const server = await gateway.serve();
      const held = Promise.withResolvers<string>();
      model.script(() => held.promise);
      discord.say("m1");
      await model.call(0);

      const end = begin(gateway, server);
      held.resolve("You said: m1");
      discord.say("m2");
      await server.waitFor("stderr", new RegExp(`ERROR The database ${words}`));
      const send = await gateway.run(["send", "discord"], {
        input: "no",
        ...(words !== "is locked" && { maxFileSize: 0 }),
      });
      expectRefusal(send, new RegExp(words));
      expect(await gateway.status()).toMatchObject({
        running: true,
        storageFault: expect.stringContaining(words),
        connections: expect.arrayContaining([
          expect.objectContaining({ adapterId: "discord", status: "connected" }),
        ]),
      });
      expect((await gateway.succeed(["status"])).stdout).toContain(`Storage: The database ${words}`);
      expect(texts()).toEqual([]);

      end();
      discord.say("m3");
      await discord.waitFor(() => discord.sent.length === 3);
      expect(texts()).toEqual(["m1", "m2", "m3"].map((text) => `You said: ${text}`));
      await server.waitFor("stderr", /can be written again/);
      expect(await gateway.status()).toMatchObject({ storageFault: null, failedCount: 0 });
    },
  );
});

it("starts on a locked database, and answers once it is free", async () => {
  const { discord, gateway, answerTo } = await simulated();
  discord.say("m1");
  const end = faults["is locked"](gateway);
  const server = await gateway.serve();
  await server.waitFor("stderr", /database is locked/);
  end();
  await answerTo("m1");
  expect(discord.sent).toHaveLength(1);
});

it.runIf(canLimitFiles)("gives what status it can when there is no room to open the database", async () => {
  const { run, apply, status } = installation();
  await apply({});
  const { code, stdout } = await run(["status"], { maxFileSize: 0 });
  expect(stdout).toMatch(/Server: not running\nStorage: .*Free some space.*\nPending: unknown/);
  expect(code).toBe(1);
  expectRefusal(await run(["serve", "--port", "0"], { maxFileSize: 0 }), /Free some space/);
  expect((await status()).storageFault).toBeNull();
});

const damage = ({ dataFolder }, database, offsetIn) => {
  const offset = offsetIn(database);
  database.close();
  const file = join(dataFolder, "gateway.db");
  const intact = readFileSync(file);
  const damaged = Buffer.from(intact).fill(0xab, offset, offset + PAGE);
  writeFileSync(file, damaged);
  return { file, intact, damaged };
};

describe("a damaged file", () => {
  const places = {
    "in its header": () => 0,
    // No query at start-up reads the transcripts.
    "in the middle": (database) =>
      PAGE * (database.prepare("SELECT rootpage FROM sqlite_master WHERE name = 'turns'").get().rootpage - 1),
  };
  it.each(Object.entries(places))(
    "%s is reported by every command, and left untouched",
    async (_, offsetIn) => {
      const { gateway } = await simulated();
      const { file, damaged } = damage(gateway, open(gateway), offsetIn);

      const copy = join(tempFolder(), "copy");
      const commands = [
        ["serve", "--port", "0"],
        ["send", "discord"],
        ["secret", "set", "discord:token"],
        ["config", "apply", gateway.file("{}")],
        ["backup", copy],
      ];
      for (const command of commands) {
        expectRefusal(await gateway.run(command, { input: "text" }), /is damaged.*Restore a backup/);
      }
      const { code, stdout } = await gateway.run(["status", "--json"]);
      expect(JSON.parse(stdout)).toMatchObject({
        storageFault: expect.stringContaining("damaged"),
        pendingCount: null,
      });
      expect(code).toBe(1);
      expect(existsSync(copy)).toBe(false);
      expect(readFileSync(file).equals(damaged)).toBe(true);
    },
  );

  it("that is too large to check at opening is left untouched once the damage is met", async () => {
    const { discord, gateway } = await simulated();
    const database = open(gateway);
    database.exec("CREATE TABLE padding AS SELECT zeroblob(33 * 1024 * 1024)");
    const { file, intact, damaged } = damage(gateway, database, places["in the middle"]);
    expectRefusal(await gateway.run(["backup", tempFolder()]), /No backup was made.*is damaged/);

    const server = await gateway.serve();
    discord.say("m1");
    await server.waitFor("stderr", /is damaged/);
    expect(await gateway.status()).toMatchObject({
      running: true,
      storageFault: expect.stringContaining("damaged"),
    });
    await server.stop();
    expectRefusal(await gateway.run(["send", "discord"], { input: "text" }), /is damaged/);
    expect(readFileSync(file).equals(damaged)).toBe(true);
    expect(discord.sent).toEqual([]);

    writeFileSync(file, intact);
    await gateway.serve();
    expect((await discord.nextSent()).text).toBe("You said: m1");
  });
});

describe("a stored value that does not decode", () => {
  const spoil = (gateway, statement) => {
    const database = open(gateway);
    database.exec(statement);
    database.close();
  };
  const expectReported = async (gateway, table, key) => {
    expect(await gateway.status()).toMatchObject({ storageFault: null, unreadable: [{ table, key }] });
    expect((await gateway.succeed(["status"])).stdout).toContain(`The row "${key}" of the table ${table}`);
  };

  it("in a receipt fails that receipt alone", async () => {
    const { discord, gateway, answerTo, texts } = await simulated();
    for (const input of ["spoilt", "whole"]) await gateway.succeed(["send", "discord"], { input });
    spoil(gateway, "UPDATE receipts SET parts = '{' WHERE id = 1");
    await gateway.serve();
    discord.say("m1");
    await answerTo("m1");
    expect(texts()).toContain("whole");
    expect(await gateway.status()).toMatchObject({
      storageFault: null,
      failed: [{ id: 1, reason: expect.stringContaining("cannot be read") }],
    });
  });

  it("in a bot leaves the others answering, and outlasts a change to them", async () => {
    const { discord, gateway, answerTo, configure } = await simulated();
    spoil(
      gateway,
      "INSERT INTO bots (account_id, bot_id, position, config) VALUES ('default', 'bob', 1, '{\"kind\": 7}')",
    );
    await gateway.serve();
    await configure({ liveAnswers: false });
    discord.say("m1");
    await answerTo("m1");
    await expectReported(gateway, "bots", "bob");
    expect((await gateway.run(["doctor"])).stdout).toMatch(/FAILED +Stored data: The row "bob"/);
  });

  it("in a turn leaves the rest of the transcript", async () => {
    const gateway = installation();
    await gateway.succeed(["--port", "0"], { input: "spoilt\nwhole\n" });
    spoil(gateway, "UPDATE turns SET files = 'none' WHERE id = 1");
    const { stdout, stderr } = await gateway.succeed(["transcript"]);
    expect([stdout.includes("spoilt"), stdout.includes("whole")]).toEqual([false, true]);
    expect(stderr).toContain('The row "1" of the table turns');
  });

  it.each([
    ["adapters", "discord", "UPDATE adapters SET config = '[]'"],
    ["settings", "discord:requestsPerSecond", "UPDATE settings SET value = '' WHERE key LIKE '%Second'"],
  ])("in %s pauses that platform, and loses none of its messages", async (table, key, statement) => {
    const { discord, gateway, configure } = await simulated();
    await gateway.succeed(["send", "discord"], { input: "waiting" });
    await gateway.succeed(["schedule", "add", "discord", "--cron", "0 9 1 1 *"], { input: "yearly" });
    spoil(gateway, statement);
    await gateway.serve();
    await expectReported(gateway, table, key);
    expect((await gateway.status()).connections[0].error).toContain(`The row "${key}"`);
    expect(discord.calls).toEqual([]);
    // This makes the server take up stored receipts, on every platform.
    await gateway.succeed(["schedule", "remove", "1"]);
    await configure();
    expect((await discord.nextSent()).text).toBe("waiting");
    expect((await gateway.status()).unreadable).toEqual([]);
  });
});
