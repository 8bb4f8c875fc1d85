/** The gateway names no platform, and imports point one way and form no circle. The linter judges imports by package name. */
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { tempFolder } from "./example.ts";
import { againstOrder, circlesIn, sourcesIn } from "./import-graph.ts";

const REPOSITORY = join(import.meta.dirname, "..");
const NOT_ADAPTERS = ["gateway", "server-integration"];
/** The only files outside its own package that a source file may import. */
const SHARED_FILES = ["package.json", "bin/cache-folder.js"];

const ORDERS = {
  gateway: [
    "testing",
    ["gateway.ts", "adapter-runtime.ts", "host-config.ts", "promise-adapter.ts"],
    "intake",
    "receipts",
    "turn",
    "catch-up",
    "delivery",
    "triggers",
    "connection",
    "text",
    "store",
    "support",
    "*",
  ],
  "server-integration": ["main.ts", "cli", "library", "api", "operations", "account", "config", "*"],
};

const orderBreaches = (sources) =>
  Object.entries(ORDERS).flatMap(([home, order]) => againstOrder(sources, home, order));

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
  return sources.flatMap(({ path, home, text, imports }) => [
    ...platforms
      .filter((name) => home === "gateway" && `${path}\n${text}`.toLowerCase().includes(name))
      .map((name) => `${path} names ${name}`),
    ...imports
      .filter(({ target, isRelative }) => isRelative && !target.startsWith(`packages/${home}/`))
      .filter(({ target }) => !SHARED_FILES.includes(target))
      .map(({ target }) => `${path} imports ${target}`),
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

it("has no import circle", () => {
  expect(circlesIn(sourcesIn(REPOSITORY))).toEqual([]);
});

it("has no import against the order of the folders", () => {
  expect(orderBreaches(sourcesIn(REPOSITORY))).toEqual([]);
});

it.each([
  'import "./a.ts";',
  'import type { A } from "./a.ts";',
  'export type { A } from "./a.ts";',
  'export * as A from "@crumble/pigeon/a";',
  'export const load = () => import("./a.ts");',
  "export const load = () => import(`./a.ts`);",
  'export type A = import("./a.ts").A;',
])("finds a circle that is closed by %s", (closing) => {
  const root = repositoryOf({
    "pigeon/src/a.ts": 'import "./b.ts"; import "./c.ts";',
    "pigeon/src/b.ts": `import "./c.ts"; ${closing}`,
    "pigeon/src/c.ts": `// import "./a.ts";\nconst text = 'import "./a.ts"';`,
  });
  expect(circlesIn(sourcesIn(root))).toEqual([
    "packages/pigeon/src/a.ts -> packages/pigeon/src/b.ts -> packages/pigeon/src/a.ts",
  ]);
});

it("finds an import against the order, and a folder that the order leaves out", () => {
  const root = repositoryOf({
    "gateway/src/gateway.ts":
      'import "./adapter-runtime.ts"; import "./intake/a.ts"; import "./testing/a.ts";',
    "gateway/src/testing/a.ts": 'import "../gateway.ts";',
    "gateway/src/intake/a.ts": 'import "./b.ts"; import "../store/a.ts"; import "../adapter.ts";',
    "gateway/src/store/deep/a.ts": 'import type { A } from "../../intake/a.ts";',
    "gateway/src/adapter.ts": 'import "./support/time.ts";',
    "gateway/src/extras/a.ts": "",
    "server-integration/src/account/a.ts": 'await import("../api/app.ts");',
  });
  expect(orderBreaches(sourcesIn(root))).toEqual([
    "packages/gateway/src/adapter.ts imports packages/gateway/src/support/time.ts",
    "packages/gateway/src/extras/a.ts is in a folder that has no place in the order",
    "packages/gateway/src/gateway.ts imports packages/gateway/src/testing/a.ts",
    "packages/gateway/src/store/deep/a.ts imports packages/gateway/src/intake/a.ts",
    "packages/server-integration/src/account/a.ts imports packages/server-integration/src/api/app.ts",
  ]);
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
