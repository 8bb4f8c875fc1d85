// Child processes for the launcher and the set-up scripts.
import { spawn } from "node:child_process";
import { constants } from "node:os";

/** @typedef {{ code: number | null, signal: NodeJS.Signals | null, error?: Error, stoppedBy?: NodeJS.Signals }} Ending */

/** @type {ReadonlyArray<NodeJS.Signals>} */
const PASSED_ON = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Runs a command to its end, passing on the signals that ask this process to stop.
 * @param {string} command
 * @param {ReadonlyArray<string>} args
 * @param {import("node:child_process").SpawnOptions} options
 * @returns {Promise<Ending>}
 */
export const run = (command, args, options) =>
  new Promise((resolve) => {
    /** @type {NodeJS.Signals | undefined} */
    let stoppedBy;
    /** @param {NodeJS.Signals} signal */
    const passOn = (signal) => child.kill((stoppedBy = signal));
    /** @param {Ending} ending */
    const end = (ending) => {
      for (const signal of PASSED_ON) process.off(signal, passOn);
      resolve({ ...ending, stoppedBy });
    };
    for (const signal of PASSED_ON) process.on(signal, passOn);
    const child = spawn(command, args, options);
    child.once("error", (error) => end({ code: 1, signal: null, error }));
    child.once("exit", (code, signal) => end({ code, signal }));
  });

/**
 * Runs a set-up step. Standard input and output belong to the user's conversation, so it gets neither.
 * @param {string} command
 * @param {ReadonlyArray<string>} args
 * @param {string} cwd
 * @returns {Promise<Ending>}
 */
export const runInstaller = async (command, args, cwd) => {
  const ending = await run(command, args, { cwd, stdio: ["ignore", 2, 2] });
  // An installer that was told to stop may exit with any code; the user still meant to stop.
  return ending.stoppedBy === undefined ? ending : { code: null, signal: ending.stoppedBy };
};

/**
 * @param {ReadonlyArray<string>} args Fixed words only, since Windows passes them through its shell.
 * @param {string} cwd
 * @returns {Promise<Ending>}
 */
export const runNpm = (args, cwd) => {
  const quietly = [...args, "--no-audit", "--no-fund", "--loglevel=error"];
  return process.platform === "win32"
    ? runInstaller("cmd.exe", ["/d", "/c", "npm", ...quietly], cwd)
    : runInstaller("npm", quietly, cwd);
};

/**
 * @param {string} message
 * @returns {void}
 */
export const say = (message) => console.error(`crumble-gateway: ${message}`);

/**
 * Ends this process the way a child ended.
 * @param {Ending} ending
 * @returns {never}
 */
export const exitLike = ({ code, signal, error }) => {
  if (error !== undefined) say(error.message);
  if (signal === null) process.exit(code);
  process.kill(process.pid, signal);
  // Node ignores some signals, such as SIGPIPE.
  process.exit(128 + constants.signals[signal]);
};
