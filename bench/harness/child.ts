/** Child processes and temporary folders, none of which outlives the benchmark. */
import { type ChildProcessWithoutNullStreams, spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BenchError } from "./report.ts";

export interface Launch extends Pick<SpawnOptions, "cwd" | "env"> {
  /** Default: this Node. */
  readonly command?: string;
  readonly args: ReadonlyArray<string>;
  /** Loads probe.js into it. */
  readonly probed?: boolean;
}

const DEADLINE_MS = 180_000;
const STOP_DEADLINE_MS = 20_000;
const KEPT_OUTPUT = 20_000;
const PROBE = new URL("probe.js", import.meta.url).href;

const running = new Set<Child>();
const scratch = mkdtempSync(join(tmpdir(), "crumble-bench-"));

export const removeFolder = (path: string): void =>
  rmSync(path, { recursive: true, force: true, maxRetries: 5 });
export const newFolder = (): string => mkdtempSync(join(scratch, "run-"));

process.on("exit", () => {
  for (const child of running) child.signal("SIGKILL");
  removeFolder(scratch);
});

/** Gives undefined if `promise` takes longer. */
export const within = <A>(ms: number, promise: Promise<A>): Promise<A | undefined> => {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), ms)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
};

export const timed = async (work: () => unknown): Promise<number> => {
  const began = performance.now();
  await work();
  return performance.now() - began;
};

export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  readonly pid: number;
  readonly exitCode: Promise<number | null>;
  /** The end of what it has printed, on either stream. */
  output = "";
  readonly #waiters = new Set<(error: Error) => void>();

  constructor({ command = process.execPath, args, probed, env, ...options }: Launch) {
    const probe = probed ? ["--expose-gc", "--import", PROBE] : [];
    this.process = spawn(command, [...probe, ...args], {
      ...options,
      // Nothing is inherited: a real token or a proxy must not reach it.
      env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: scratch, ...env },
      stdio: ["pipe", "pipe", "pipe", probed ? "ipc" : "ignore"],
      detached: true,
    }) as ChildProcessWithoutNullStreams;
    this.pid = this.process.pid ?? NaN;
    running.add(this);
    this.process.stdin.on("error", () => {});
    for (const stream of [this.process.stdout, this.process.stderr])
      stream
        .setEncoding("utf8")
        .on("data", (text) => (this.output = (this.output + text).slice(-KEPT_OUTPUT)));
    this.exitCode = once(this.process, "close").then(([code]) => {
      running.delete(this);
      for (const reject of this.#waiters) reject(this.failure(`ended with ${code}`));
      return code;
    });
  }

  failure(what: string): BenchError {
    const command = this.process.spawnargs.join(" ").slice(0, 200);
    return new BenchError(`"${command}" ${what}. It last printed:\n${this.output.slice(-3000)}`);
  }

  /** Fails if the process ends first, or after three minutes. */
  async expect<A>(what: string, promise: Promise<A>): Promise<A> {
    if (!running.has(this)) throw this.failure("has ended");
    const { promise: ended, reject } = Promise.withResolvers<never>();
    this.#waiters.add(reject);
    const done = await within(DEADLINE_MS, Promise.race([promise.then((value) => ({ value })), ended]));
    this.#waiters.delete(reject);
    if (!done) throw this.failure(`did not ${what} in time`);
    return done.value;
  }

  /** For steps that are not timed. */
  async printed(pattern: RegExp): Promise<string> {
    const deadline = performance.now() + DEADLINE_MS;
    while (performance.now() < deadline) {
      const [found] = pattern.exec(this.output) ?? [];
      if (found) return found;
      await this.expect("go on", sleep(20));
    }
    throw this.failure(`never printed ${pattern}`);
  }

  /** Calls a function of probe.js. */
  async probe(name: "statementCount" | "liveMegabytes" | "skipReconnectWait"): Promise<number> {
    this.process.send(name);
    return (await this.expect("answer the probe", once(this.process, "message")))[0];
  }

  signal(signal: NodeJS.Signals): void {
    try {
      if (running.has(this)) process.kill(-this.pid, signal);
    } catch {
      // It has only just ended.
    }
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.process.kill(signal);
    await within(STOP_DEADLINE_MS, this.exitCode);
    this.signal("SIGKILL");
    await this.exitCode;
  }
}

/** Runs a command that must succeed, and gives the end of its standard output. */
export const runToEnd = async (launch: Launch, input = ""): Promise<string> => {
  const child = new Child(launch);
  let result = "";
  child.process.stdout.on("data", (text) => (result = (result + text).slice(-KEPT_OUTPUT)));
  child.process.stdin.end(input);
  if ((await within(DEADLINE_MS, child.exitCode)) !== 0) throw child.failure("failed");
  return result.trim();
};
