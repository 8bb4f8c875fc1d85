import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { libraryEntries } from "../rolldown.config.js";
import { makeClone } from "./clone.ts";

const MAIN = "packages/server-integration/src/main.ts";
const WEB = "packages/server-integration/web";
const lockfile = (version) =>
  JSON.stringify({
    packages: { "": {}, "node_modules/a": { version }, "node_modules/b": { optional: true } },
  });

const setUp = () => {
  const clone = makeClone();
  clone.write("package-lock.json", lockfile("1.0.0"));
  clone.write(MAIN, `console.log("first" as string, ...process.argv.slice(2));`);
  clone.write(`${WEB}/page.js`, `console.log("plain");`);
  clone.write(
    `${WEB}/build.js`,
    `export default [{ input: "${WEB}/page.js", output: { dir: "dist/web", entryFileNames: "index.html" } }];`,
  );
  for (const path of Object.values(libraryEntries)) clone.write(path, "export const one: number = 1;");
  clone.write("fetched/@types/node/index.d.ts", "");
  clone.write(
    "fetched/typescript/lib/tsc.js",
    `import("${new URL("../node_modules/typescript/lib/tsc.js", import.meta.url)}");`,
  );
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

  it("builds the page again after an edit, and leaves the library to the full build", async () => {
    const { root, run, write } = setUp();
    await run("start");
    write(`${WEB}/page.js`, `console.log("fancy");`);
    await run("start");
    expect(readFileSync(join(root, "dist/web/index.html"), "utf8")).toContain("fancy");
    expect(existsSync(join(root, "dist/library"))).toBe(false);
  });

  it("keeps an old chunk for a running server, but out of the package and not for good", async () => {
    const { root, run, write } = setUp();
    const old = join(root, "dist/old.js");
    write("dist/old.js", "");
    await run("build");
    expect(existsSync(old)).toBe(true);
    const packed = execFileSync("npm", ["pack", "--dry-run", "--json", "--ignore-scripts"], { cwd: root });
    const paths = JSON.parse(packed)[0].files.map(({ path }) => path);
    expect(paths).toEqual(expect.arrayContaining(["dist/main.js", "dist/library/index.d.ts"]));
    expect(paths).not.toContain("dist/old.js");
    utimesSync(old, 0, 0);
    await run("build");
    expect(existsSync(old)).toBe(false);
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
