import { once } from "node:events";
import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fakeNode, makeClone } from "./clone.ts";

const REPORT = `
  import { readFileSync } from "node:fs";
  const { PINNED, CRUMBLE_HANDED_OVER } = process.env;
  console.log(JSON.stringify({ pid: process.pid, args: process.argv.slice(2), input: readFileSync(0, "utf8"), PINNED, CRUMBLE_HANDED_OVER }));`;
const SERVE = `setInterval(() => {}, 1000); console.log("ready");`;
const MICROMAMBA = fakeNode("$5/bin/node");
const NPM = fakeNode("node_modules/node/bin/node");

const setUp = (installers, bundle = REPORT) => {
  const clone = makeClone();
  clone.write("dist/main.js", bundle);
  for (const [name, script] of Object.entries(installers)) clone.installer(name, script);
  const launch = (options) => clone.start("bin/crumble-gateway.js", { node: "20.20.2", ...options });
  return { ...clone, launch, used: () => clone.calls().map((call) => call.split(" ")[0]) };
};

describe.skipIf(process.platform === "win32")("the launcher", () => {
  it.each(["22.19.0", "24.0.0", "26.1.0"])("stays in its process, silently, on Node %s", async (node) => {
    const { launch, used } = setUp({ micromamba: MICROMAMBA });
    const { child, ended } = launch({ node });
    const { stdout, stderr } = await ended;
    expect([JSON.parse(stdout).pid, stderr, used()]).toEqual([child.pid, "", []]);
  });

  it.each(["20.20.2", "22.18.0", "23.11.0"])("hands arguments and input over from Node %s", async (node) => {
    const { launch } = setUp({ micromamba: MICROMAMBA });
    const { code, stdout, stderr } = await launch({ node, args: ["a b", "--c"], input: "hello" }).ended;
    expect(JSON.parse(stdout)).toEqual({
      pid: expect.any(Number),
      args: ["a b", "--c"],
      input: "hello",
      PINNED: "yes",
    });
    expect(stderr).toContain(`Node ${node} is not supported`);
    expect(code).toBe(0);
  });

  it.each([
    ["micromamba where there is one", { micromamba: MICROMAMBA, npm: NPM }, ["micromamba"]],
    ["npm otherwise", { npm: NPM }, ["npm"]],
    ["npm when micromamba fails", { micromamba: `${MICROMAMBA}; exit 1`, npm: NPM }, ["micromamba", "npm"]],
  ])("installs once, with %s", async (_, installers, expected) => {
    const { launch, used, installs } = setUp(installers);
    await launch().ended;
    const { stdout, stderr } = await launch().ended;
    expect(JSON.parse(stdout).PINNED).toBe("yes");
    expect(stderr.trim().split("\n")).toHaveLength(1);
    expect([used(), installs().length]).toEqual([expected, 1]);
  });

  it.each([
    ["there is no installer", {}],
    ["the installer fails half-way", { npm: `${NPM}; exit 1` }],
    ["the installer brings another version", { npm: fakeNode("node_modules/node/bin/node", "v18.0.0") }],
  ])("says what to do and keeps nothing when %s", async (_, installers) => {
    const { launch, installs } = setUp(installers);
    const { code, stdout, stderr } = await launch().ended;
    expect([code, stdout, installs()]).toEqual([1, "", []]);
    expect(stderr).toContain("install Node 24");
  });

  it("keeps one copy when several starts install at once", async () => {
    const meet = `until [ $(/usr/bin/wc -l < ../../../calls) -ge 3 ]; do /bin/sleep 0.02; done`;
    const { launch, installs } = setUp({ micromamba: `${meet}\n${MICROMAMBA}` });
    const endings = await Promise.all([1, 2, 3].map(() => launch().ended));
    expect(endings.map(({ stdout }) => JSON.parse(stdout).PINNED)).toEqual(["yes", "yes", "yes"]);
    expect(installs()).toHaveLength(1);
  });

  it("installs again when the cached copy is gone", async () => {
    const { launch, installs, used } = setUp({ npm: NPM });
    await launch().ended;
    rmSync(installs()[0], { recursive: true });
    expect([(await launch().ended).code, used()]).toEqual([0, ["npm", "npm"]]);
  });

  it.each([
    ["dies of it", `echo waiting; exec /bin/sleep 100`],
    ["turns it into a failure", `trap 'exit 1' TERM; echo waiting; while :; do /bin/sleep 0.02; done`],
  ])("stops installing on a signal, when the installer %s", async (_, micromamba) => {
    const { launch, installs, used } = setUp({ micromamba, npm: NPM });
    const { child, ended } = launch();
    child.stderr.on("data", (chunk) => String(chunk).includes("waiting") && child.kill("SIGTERM"));
    expect([(await ended).signal, installs(), used()]).toEqual(["SIGTERM", [], ["micromamba"]]);
  });

  it.each(["SIGINT", "SIGTERM", "SIGHUP"])("passes %s on and exits with the child's code", async (signal) => {
    const { child, ended } = setUp(
      { npm: NPM },
      `process.on("${signal}", () => process.exit(7)); ${SERVE}`,
    ).launch();
    await once(child.stdout, "data");
    child.kill(signal);
    expect((await ended).code).toBe(7);
  });

  it.each(["SIGTERM", "SIGKILL"])("dies of %s together with the child", async (signal) => {
    const { child, ended } = setUp({ npm: NPM }, SERVE).launch();
    await once(child.stdout, "data");
    child.kill(signal);
    expect((await ended).signal).toBe(signal);
  });
});
