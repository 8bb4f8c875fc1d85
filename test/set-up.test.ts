import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { makeClone } from "./clone.ts";

const MAIN = "packages/server-integration/src/main.ts";
const lockfile = (version) =>
  JSON.stringify({
    packages: { "": {}, "node_modules/a": { version }, "node_modules/b": { optional: true } },
  });

const setUp = () => {
  const clone = makeClone();
  clone.write("package-lock.json", lockfile("1.0.0"));
  clone.write(MAIN, `console.log("first" as string, ...process.argv.slice(2));`);
  const rolldown = `export * from "${import.meta.resolve("rolldown")}";`;
  clone.write("fetched/rolldown/index.js", rolldown);
  clone.write("fetched/vitest/vitest.mjs", `console.log("vitest", ...process.argv.slice(2));`);
  clone.installer(
    "npm",
    `/bin/mkdir -p node_modules; /bin/cp -R fetched/* node_modules; /bin/cp package-lock.json node_modules/.package-lock.json`,
  );
  const run = (script, ...args) => clone.start(`scripts/${script}.js`, { args }).ended;
  return { ...clone, run, commands: () => clone.calls().map((call) => call.split(" ")[1]) };
};

describe.skipIf(process.platform === "win32")("a bare clone", () => {
  it("installs and builds on the first start only", async () => {
    const { run, commands } = setUp();
    expect(await run("start", "serve")).toMatchObject({ code: 0, stdout: "first serve\n" });
    expect(await run("start")).toMatchObject({ code: 0, stdout: "first\n", stderr: "" });
    expect(commands()).toEqual(["ci"]);
  });

  it("builds again after an edit, and updates in place after the lockfile changes", async () => {
    const { run, write, commands } = setUp();
    await run("start");
    write(MAIN, `console.log("second");`);
    expect((await run("start")).stdout).toBe("second\n");
    write("package-lock.json", lockfile("2.0.0"));
    await run("start");
    expect(commands()).toEqual(["ci", "install"]);
  });

  it("does not run an old bundle when the build fails", async () => {
    const { run, write } = setUp();
    await run("start");
    write(MAIN, `import "not-installed";`);
    expect(await run("start")).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("not-installed"),
    });
  });

  it("stops when the install fails", async () => {
    const { run, installer } = setUp();
    installer("npm", "exit 3");
    expect(await run("start")).toMatchObject({
      code: 3,
      stdout: "",
      stderr: expect.stringContaining("try again"),
    });
  });

  it("stops when npm start is told to", async () => {
    const { root, run, write } = setUp();
    write(
      MAIN,
      `process.on("SIGTERM", () => process.exit(7)); console.log("up"); setTimeout(() => {}, 30_000);`,
    );
    await run("build");
    const npm = spawn("npm", ["--silent", "start"], { cwd: root, stdio: ["ignore", "pipe", "ignore"] });
    await once(npm.stdout, "data");
    npm.kill("SIGTERM");
    expect(await once(npm, "exit")).toEqual([7, null]);
  });

  it("passes the arguments of npm test to vitest", async () => {
    expect((await setUp().run("test", "split", "-t", "emoji")).stdout).toBe("vitest run split -t emoji\n");
  });
});

it("has a lockfile that names no registry", () => {
  const { packages } = JSON.parse(readFileSync(new URL("../package-lock.json", import.meta.url), "utf8"));
  expect(Object.values(packages).filter(({ resolved }) => resolved?.includes("://"))).toEqual([]);
});
