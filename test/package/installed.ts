/** Packs the project and uses the tarball outside the checkout, as a command and as a library. */
import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { freePort } from "../../packages/cluster/test-cluster/support/free-port.ts";
import { expectExampleToAnswer, simulatedDiscord, startServer, tempFolder } from "../example.ts";

const repository = join(import.meta.dirname, "../..");
const manifest = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));
const packed = mkdtempSync(join(tmpdir(), "crumble-tarball-"));

/** The Node that ran npm comes first again, old as it may be, and the developer's own tokens stay out. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("CRUMBLE_"))),
  PATH: `${dirname(process.env.npm_node_execpath ?? process.execPath)}${delimiter}${process.env.PATH}`,
};

const run = (cwd, command, args, input = "") =>
  new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
    ).stdin.end(input);
  });

const install = async (...others) => {
  const folder = tempFolder();
  writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));
  const tarball = join(packed, readdirSync(packed)[0]);
  const pinned = others.map((name) => `${name}@${manifest.devDependencies[name]}`);
  await run(folder, "npm", ["install", "--prefix", ".", "--no-audit", "--no-fund", tarball, ...pinned]);
  return folder;
};

const typeCheck = (folder) => {
  // Without skipLibCheck, so that a declaration which names something absent is an error.
  const compilerOptions = { strict: true, module: "nodenext", types: ["node"], noEmit: true };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  return run(folder, process.execPath, [join(repository, "node_modules/typescript/lib/tsc.js"), "-p", "."]);
};

beforeAll(() => run(repository, "npm", ["pack", "--loglevel=error", "--pack-destination", packed]));
afterAll(() => rmSync(packed, { recursive: true, force: true }));

it("installs a command that needs no other package, answers a DM and serves its page", async () => {
  const folder = await install();
  const modules = join(folder, "node_modules");
  expect(readdirSync(modules).filter((name) => /^\w/.test(name))).toEqual(["crumble-gateway"]);

  const bin = join(modules, ".bin/crumble-gateway");
  const command = (args, input) => run(folder, bin, [...args, "--data-dir", "data"], input);
  expect(await command(["--port", "0"], "hello\n")).toContain("hello");

  const discord = await simulatedDiscord();
  const config = {
    adapters: { discord: { enabled: true, ownerId: discord.ids.owner, allowDirectMessages: true } },
    settings: { "discord:apiUrl": discord.apiUrl },
  };
  writeFileSync(join(folder, "config.json"), JSON.stringify(config));
  await command(["config", "apply", "config.json"]);
  await command(["secret", "set", "discord:token"], discord.token);
  const server = startServer(bin, ["serve", "--port", "0", "--data-dir", "data"], { cwd: folder, env });
  await server.whileRunning(discord.connected());
  const question = discord.say("anyone there?");
  expect(await server.whileRunning(discord.nextSent())).toMatchObject({
    text: "anyone there?",
    replyTo: question.id,
  });

  const url = await vi.waitUntil(() => /Listening on (\S+),/.exec(server.output())?.[1], 30_000);
  const html = await (await fetch(url)).text();
  const files = Array.from(html.matchAll(/(?:src|href)="([^"]+)"/g), ([, path]) => path);
  expect(files).toContainEqual(expect.stringMatching(/\.js$/));
  for (const path of files) {
    const built = readFileSync(join(modules, "crumble-gateway/dist/web", path), "utf8");
    expect(await (await fetch(new URL(path, url))).text(), path).toBe(built);
  }
});

it("installs a library that type-checks and runs on the consumer's own Effect", async () => {
  // Those for PostgreSQL and the cluster are left out, since nothing else may need them.
  const folder = await install("effect", "@effect/sql-sqlite-node", "@types/node");
  copyFileSync(join(repository, "scratchpad/embed.ts"), join(folder, "embed.ts"));
  copyFileSync(join(import.meta.dirname, "consumer.ts"), join(folder, "consumer.ts"));
  await typeCheck(folder);

  expect(await run(folder, process.execPath, ["consumer.ts"])).toContain(
    "ada heard: hello\nThe build is done.\n",
  );
  await expectExampleToAnswer(join(folder, "embed.ts"));
});

it("installs a cluster's runner that type-checks, and gets as far as its database", async () => {
  const folder = await install(...Object.keys(manifest.peerDependencies), "@types/node");
  copyFileSync(join(repository, "scratchpad/cluster.ts"), join(folder, "cluster.ts"));
  writeFileSync(join(folder, "accounts.json"), "[]");
  await typeCheck(folder);
  const url = `DATABASE_URL=postgres://me@127.0.0.1:${await freePort()}/none`;
  await expect(
    run(folder, "env", [url, process.execPath, "cluster.ts", "accounts.json", "1"]),
  ).rejects.toThrow("PostgreSQL cannot be reached");
});
