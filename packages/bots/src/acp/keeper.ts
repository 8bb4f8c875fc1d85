/**
 * A killed process can clean up nothing, so each agent runs under a keeper: a small Node program that leads the
 * agent's process group, and ends that group when its channel to us closes, whatever closed it.
 */

export interface Launch {
  readonly program: string;
  readonly args: ReadonlyArray<string>;
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
}

export interface Ending {
  /** The system's error code, if the program never started. */
  readonly spawnError?: string;
  /** Its exit code or signal. */
  readonly status?: string;
  /** The end of its standard error. */
  readonly said?: string;
}

const STDERR_KEPT = 400;
const KILL_AFTER_MS = 2000;

/**
 * It is sent a `Launch` and replies with an `Ending`. It is text so that it survives any bundler.
 * "close" comes when all that share the agent's standard error have gone, which lets those behind a wrapper tidy up.
 */
export const KEEPER = `
let agent, timer;
const ending = { said: "" };
const signal = (name) => process.platform === "win32" ? agent?.kill(name) : process.kill(-process.pid, name);
const die = () => { signal("SIGKILL"); process.exit(); };
const finish = () => process.connected ? process.send(ending, die) : die();
const stop = () => {
  if (!agent) die();
  if (timer) return;
  timer = setTimeout(finish, ${KILL_AFTER_MS});
  signal("SIGTERM");
};
process.on("disconnect", stop).on("SIGTERM", stop).once("message", ({ program, args, cwd, env }) => {
  const fail = (error) => { ending.spawnError = String(error.code); finish(); };
  try {
    agent = require("node:child_process").spawn(program, args, { cwd, env, stdio: [0, 1, "pipe"], windowsHide: true });
  } catch (error) {
    return fail(error);
  }
  agent.on("error", fail).on("close", finish);
  agent.on("exit", (code, name) => { ending.status = String(name ?? code); stop(); });
  agent.stderr?.setEncoding("utf8").on("data", (text) => { ending.said = (ending.said + text).slice(-${STDERR_KEPT}); });
});`;
