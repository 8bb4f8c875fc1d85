/** A throw-away copy of the launcher and scripts, with fake installers as the only programs on its PATH. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const repository = join(import.meta.dirname, "..");

/** Shell lines that put a stand-in for the pinned Node at `path`. */
export const fakeNode = (path, version = "v24.16.0") => `
  node="${path}"; /bin/mkdir -p "\${node%/*}"
  echo '#!/bin/sh
  [ "$1" = --version ] && echo ${version} && exit
  PINNED=yes exec "${process.execPath}" "$@"' > "$node"; /bin/chmod +x "$node"`;

export const makeClone = () => {
  const root = fs.mkdtempSync(join(tmpdir(), "crumble clone "));
  onTestFinished(() => fs.rmSync(root, { recursive: true, force: true }));
  for (const name of ["bin", "scripts", "rolldown.config.js", "package.json", "tsconfig.json"]) {
    fs.cpSync(join(repository, name), join(root, name), { recursive: true });
  }

  const write = (path, content) => {
    fs.mkdirSync(dirname(join(root, path)), { recursive: true });
    fs.writeFileSync(join(root, path), content, { mode: 0o755 });
  };
  write("calls", "");

  /** Adds a program that records its call, talks on standard output and swallows any input it is given. */
  const installer = (name, script) =>
    write(
      `path/${name}`,
      `#!/bin/sh\necho "${name} $*" >> "${root}/calls"; echo chatter; /bin/cat > /dev/null\n${script}\n`,
    );

  const start = (script, { node = process.versions.node, args = [], input = "" } = {}) => {
    const pretend = `data:text/javascript,Object.defineProperty(process.versions,"node",{value:"${node}"})`;
    const child = spawn(process.execPath, ["--import", pretend, join(root, script), ...args], {
      env: { PATH: join(root, "path"), XDG_CACHE_HOME: join(root, "cache") },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    child.stdin.on("error", () => {}).end(input);
    let stdout = "";
    child.stdout.on("data", (chunk) => (stdout += chunk));
    // "close" waits for every process that shares the pipes, so it also shows that none is left.
    const ended = Promise.all([once(child, "close"), text(child.stderr)]).then(
      ([[code, signal], stderr]) => ({
        code,
        signal,
        stdout,
        stderr,
      }),
    );
    return { child, ended };
  };

  return {
    root,
    write,
    installer,
    start,
    calls: () => fs.readFileSync(join(root, "calls"), "utf8").split("\n").slice(0, -1),
    installs: () => fs.globSync(join(root, "cache/crumble-gateway/node-*-*-*-*")),
  };
};
