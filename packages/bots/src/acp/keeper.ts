/**
 * The gateway cannot stop its agents if it is killed. So each agent runs under a keeper: a small Node program that
 * ends the agent, and all that it has started, as soon as the keeper's channel to the gateway closes.
 */

export type Environment = Readonly<Record<string, string>>;

export interface Launch {
  readonly program: string;
  readonly args: ReadonlyArray<string>;
  readonly cwd: string;
  readonly env: Environment;
}

export interface Ending {
  /** The system's error code, if the program never started. */
  readonly spawnError?: string;
  /** What bubblewrap said, if it could not put up the fence. Nothing has run then. */
  readonly fenceError?: string;
  /** Its exit code or signal. */
  readonly status?: string;
  /** The end of its standard error. */
  readonly said?: string;
}

/** Of a program that has run to its end. */
export interface Output {
  readonly text: string;
  readonly status: Ending["status"];
}

export const STDERR_KEPT = 400;
export const KILL_AFTER_MS = 2000;

/**
 * Finds what has left the keeper's process group: its descendants, and orphans that still carry its tag in their
 * environment. Inside a fence, whatever this misses ends with the fence.
 */
const FIND_STRAYS = `
let tag;
const strays = new Set();
const listProcesses = () => {
  if (process.platform !== "linux") {
    const lines = spawnSync("ps", ["-axEww", "-o", "pid=,ppid=,command="], { encoding: "utf8", maxBuffer: Infinity });
    return (lines.stdout ?? "").split("\\n").map((line) => [...line.trim().split(/\\s+/, 2), line]);
  }
  const read = (pid, file) => { try { return fs.readFileSync("/proc/" + pid + "/" + file, "latin1"); } catch { return ""; } };
  return fs.readdirSync("/proc").filter(Number).map((pid) => [pid, /^PPid:\\s*(\\d+)/m.exec(read(pid, "status"))?.[1], read(pid, "environ")]);
};
const findStrays = () => {
  const all = listProcesses();
  for (let known = -1; known < strays.size; ) {
    known = strays.size;
    for (const [pid, parent, env] of all) {
      if (+parent === process.pid || strays.has(+parent) || (tag && env?.includes(tag))) strays.add(+pid);
    }
  }
  return strays;
};`;

/**
 * It is sent a `Launch` with a unique `tag`, later "stop", and replies with an `Ending`. The tag is made for it, since
 * each module that it loads delays the agent's start. It is text so that it survives any bundler, and it must be
 * started in a process group of its own, because it signals that whole group (as process ID 0).
 * It waits for "close", not "exit", so that an agent started by a wrapper script has time to tidy up.
 */
export const KEEPER = `
const fs = require("node:fs");
const { spawn, spawnSync } = require("node:child_process");
${FIND_STRAYS}
let agent, timer;
const ending = { said: "" };
const signal = (name) => {
  if (process.platform === "win32") {
    if (agent?.exitCode === null) spawnSync("taskkill", ["/T", "/F", "/PID", String(agent.pid)], { windowsHide: true });
    return;
  }
  for (const pid of [...findStrays(), 0]) try { process.kill(pid, name); } catch {}
};
const die = () => { signal("SIGKILL"); process.exit(); };
const finish = () => process.connected ? process.send(ending, die) : die();
const stop = () => {
  if (!agent) die();
  if (timer) return;
  timer = setTimeout(finish, ${KILL_AFTER_MS});
  signal("SIGTERM");
};
const start = ({ program, args, cwd, env, ...more }) => {
  tag = more.tag;
  const fail = (error) => { ending.spawnError = String(error.code); finish(); };
  try {
    agent = spawn(program, args, { cwd, env: { ...env, AGENT_PROCESS_TAG: tag }, stdio: [0, 1, "pipe"], windowsHide: true });
  } catch (error) {
    return fail(error);
  }
  agent.on("error", fail).on("close", finish);
  agent.on("exit", (code, name) => { ending.status = String(name ?? code); stop(); });
  agent.stderr?.setEncoding("utf8").on("data", (text) => { ending.said = (ending.said + text).slice(-${STDERR_KEPT}); });
};
process.on("disconnect", stop).on("SIGTERM", stop).on("message", (message) => message === "stop" ? stop() : start(message));`;
