/** The gateway names no platform, and imports point one way. The linter judges imports by package name. */
import { spawnSync } from "node:child_process";
import { copyFileSync, globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { expect, it } from "vitest";
import { tempFolder } from "./example.ts";

const REPOSITORY = join(import.meta.dirname, "..");
const NOT_ADAPTERS = ["gateway", "server-integration"];
const RELATIVE_IMPORT = /\b(?:from|import)\s*\(?\s*["'`](\.[^"'`]*)/g;

const sourcesIn = (root) =>
  globSync("packages/*/src/**/*.*", { cwd: root })
    .map((path) => path.replaceAll("\\", "/"))
    .map((path) => ({ path, home: path.split("/")[1], text: readFileSync(join(root, path), "utf8") }));

const platformsOf = (sources) =>
  new Set([
    "telegram",
    ...sources
      .filter(({ home, text }) => !NOT_ADAPTERS.includes(home) && text.includes("chatAdapters"))
      .map(({ home }) => home),
  ]);

const breaches = (root) => {
  const sources = sourcesIn(root);
  const platforms = [...platformsOf(sources)];
  return sources.flatMap(({ path, home, text }) => [
    ...platforms
      .filter((name) => home === "gateway" && `${path}\n${text}`.toLowerCase().includes(name))
      .map((name) => `${path} names ${name}`),
    ...Array.from(text.matchAll(RELATIVE_IMPORT), ([, target]) => posix.join(posix.dirname(path), target))
      .filter((target) => target !== "package.json" && !target.startsWith(`packages/${home}/`))
      .map((target) => `${path} imports ${target}`),
  ]);
};

const repositoryOf = (files) => {
  const root = tempFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, "packages", path)), { recursive: true });
    writeFileSync(join(root, "packages", path), text);
  }
  return root;
};

it("holds in this repository", () => {
  expect(platformsOf(sourcesIn(REPOSITORY))).toContain("discord");
  expect(breaches(REPOSITORY)).toEqual([]);
});

it("finds a platform's name in the gateway, and a relative import that leaves its package", () => {
  const root = repositoryOf({
    "pigeon/src/plugin.ts": "export const plugin = { chatAdapters: [] };",
    "pigeon/src/deep/a.ts": 'import "../plugin.ts"; await import("../../../bots/src/a.ts");',
    "bots/src/a.ts": "// Pigeon",
    "gateway/src/a.ts": "// As on Telegram, bots are ignored.",
    "gateway/src/b.ts": "const isPigeonRoom = true;",
    "gateway/src/pigeon.ts": "",
    "gateway/src/c.ts": 'export type { A } from "../../server-integration/src/a.ts";',
  });
  expect(breaches(root).toSorted()).toEqual([
    "packages/gateway/src/a.ts names telegram",
    "packages/gateway/src/b.ts names pigeon",
    "packages/gateway/src/c.ts imports packages/server-integration/src/a.ts",
    "packages/gateway/src/pigeon.ts names pigeon",
    "packages/pigeon/src/deep/a.ts imports packages/bots/src/a.ts",
  ]);
});

it("has a linter that refuses each import against the direction, also in a new package", () => {
  const imports = (name) => `export * from "${name}";\n`;
  const wrong = {
    "gateway/src/adapter.ts": imports("@crumble/pigeon/plugin"),
    "gateway/src/host.ts": imports("crumble-gateway"),
    "gateway/src/sdk.ts": imports("grammy"),
    "gateway/src/lazy.ts": 'await import("discord.js");\n',
    "pigeon/src/sibling.ts": imports("@crumble/bots/echo"),
    "pigeon/src/host.ts": imports("@crumble/server-integration/terminal"),
    "pigeon/src/library.ts": imports("crumble-gateway/testing"),
  };
  const root = repositoryOf({
    ...wrong,
    "gateway/src/right.ts": imports("effect"),
    "pigeon/src/right.ts": imports("@crumble/gateway/adapter"),
    "server-integration/src/right.ts": imports("@crumble/pigeon/plugin"),
  });
  copyFileSync(join(REPOSITORY, ".oxlintrc.json"), join(root, ".oxlintrc.json"));
  const oxlint = join(REPOSITORY, "node_modules/oxlint/bin/oxlint");
  const { stdout } = spawnSync(process.execPath, [oxlint, "--format=json"], { cwd: root, encoding: "utf8" });
  const refused = JSON.parse(stdout).diagnostics.filter(({ code }) => code.includes("no-restricted-imports"));
  expect(refused.map(({ filename }) => filename).toSorted()).toEqual(
    Object.keys(wrong)
      .map((path) => `packages/${path}`)
      .toSorted(),
  );
});
