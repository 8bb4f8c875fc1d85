/** An agent's process, as a scoped resource. */
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { Deferred, Effect, Record, Redacted, type Scope } from "effect";
import type { AgentSettings } from "../agent-keys.ts";
import type { TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import * as Faults from "./faults.ts";
import type { Fence } from "./fence.ts";
import { type Ending, KEEPER, KILL_AFTER_MS, type Launch, type Output, STDERR_KEPT } from "./keeper.ts";
import { safetyVariables } from "./known-agents.ts";

/** A thread's worktree, as Git described it. */
export interface Worktree {
  /** The real path that corresponds to the bot's working folder. */
  readonly folder: string;
  readonly top: string;
  /** Git's folder for this worktree alone. */
  readonly ownFolder: string;
  /** Of the files that tie it to its repository. Git would say the same for as long as they are unchanged. */
  readonly stamp: string;
}

/** Where an agent runs. */
export interface Workspace {
  /** The real path of its working folder. */
  readonly folder: string;
  readonly fence: Fence;
  /** For a thread's worktree: the bot's own folder. */
  readonly base?: Workspace;
  readonly worktree?: Worktree;
}

export interface Child {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly ended: Deferred.Deferred<Ending>;
  /** Completes when it and all that it started have been ended. Safe to repeat. */
  readonly stop: Effect.Effect<Ending>;
}

/** A shorter value is unlikely to be a secret, and could appear in other variables by chance. */
const SHORTEST_SECRET = 12;

const isOurs = (name: string): boolean => /^CRUMBLE_/i.test(name);

/** Our environment, less our own variables and any that repeats one of their values. */
const inherited = (): Record<string, string> => {
  const all = Object.entries(process.env).map(([name, value = ""]) => [name, value] as const);
  const secrets = all
    .flatMap(([name, value]) => (isOurs(name) ? [value.trim()] : []))
    .filter((value) => value.length >= SHORTEST_SECRET);
  return Object.fromEntries(
    all.filter(([name, value]) => !isOurs(name) && !secrets.some((secret) => value.includes(secret))),
  );
};

const expandHome = (path: string): string => path.replace(/^~(?=$|[\\/])/, homedir);

/** The real path of the working folder, which is the same by whichever link it is reached. */
export const folderOf = ({ cwd }: AcpConfig): Effect.Effect<string, TurnError> =>
  Effect.tryPromise({
    try: async () => {
      const path = await realpath(expandHome(cwd));
      if (!(await stat(path)).isDirectory()) throw new Error("not a folder");
      return path;
    },
    catch: () => Faults.noFolder(cwd),
  });

/** Equal for bots that run the same program in the same folder. */
export const originOf = ({ command }: AcpConfig, folder: string): string => JSON.stringify([command, folder]);

export const launchOf = (config: AgentSettings, folder: string): Launch => {
  const env = {
    ...inherited(),
    PWD: folder,
    ...config.env,
    ...Record.map(config.keys ?? {}, Redacted.value),
  };
  return {
    program: expandHome(config.command[0] ?? ""),
    args: config.command.slice(1),
    cwd: folder,
    env: { ...env, ...safetyVariables(env) },
  };
};

/** Gives a function that returns the end of what the stream has carried so far. */
export const tailOf = (stream: Readable | undefined): (() => string) => {
  let said = "";
  stream?.setEncoding("utf8").on("data", (more) => (said = (said + more).slice(-STDERR_KEPT)));
  return () => said;
};

export const firstLine = (said: string): string => said.trim().split("\n")[0] ?? "";

const start = (launch: Launch, fence: Fence): Child => {
  const wrapper = fence._tag === "Built" ? fence.wrapper : [];
  const [program = "", ...args] = [...wrapper, process.execPath, "--input-type=commonjs", "--eval", KEEPER];
  const keeper = spawn(program, args, {
    env: { ...inherited(), NODE_OPTIONS: "" },
    stdio: ["pipe", "pipe", "pipe", "ipc"],
    // Windows has no process groups, and ends a child with its parent unless it is detached.
    detached: process.platform !== "win32",
    windowsHide: true,
  }) as ChildProcessByStdio<Writable, Readable, Readable>;
  const ended = Deferred.makeUnsafe<Ending>();
  const said = tailOf(keeper.stderr);
  let ending: Ending | undefined;
  // A keeper that has run reports by a message, so words without one come from the fence.
  const unreported = (): Ending => (fence._tag === "Built" ? { fenceError: firstLine(said()) } : {});
  const end = (): void => void Deferred.doneUnsafe(ended, Effect.succeed(ending ?? unreported()));
  keeper.once("message", (message: Ending) => (ending = message));
  keeper.on("error", ({ code = "unknown" }: NodeJS.ErrnoException) => {
    ending = fence._tag === "Built" ? { fenceError: `${program}: ${code}` } : { spawnError: code };
    end();
  });
  keeper.on("exit", () => {
    try {
      // If the keeper was killed, it could not end its process group, so we do.
      if (keeper.pid) process.kill(-keeper.pid, "SIGKILL");
    } catch {
      // The group is already empty.
    }
    // Its last message may be still unread, and so may the fence's words, which come with exit code 1.
    const unread = [
      keeper.connected && once(keeper, "disconnect"),
      !ending &&
        keeper.exitCode === 1 &&
        finished(keeper.stderr, { signal: AbortSignal.timeout(KILL_AFTER_MS) }),
    ];
    void Promise.allSettled(unread).then(end);
  });
  keeper.send({ ...launch, tag: randomUUID() }, () => {});
  const askToStop = (): void => {
    // A signal would reach only the fence, which would end at once and leave the agent no time to save its session.
    keeper.send("stop", () => {});
    setTimeout(() => keeper.kill("SIGKILL"), 5 * KILL_AFTER_MS).unref();
  };
  return {
    stdin: keeper.stdin,
    stdout: keeper.stdout,
    ended,
    stop: Effect.andThen(Effect.sync(askToStop), Deferred.await(ended)),
  };
};

export const spawnChild = (launch: Launch, fence: Fence): Effect.Effect<Child, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => start(launch, fence)),
    (child) => child.stop,
  );

/** Runs a program to its end. */
export const outputOf = Effect.fnUntraced(function* (
  launch: Launch,
  fence: Fence,
): Effect.fn.Return<Output, never, Scope.Scope> {
  const { stdin, stdout, ended } = yield* spawnChild(launch, fence);
  stdin.destroy();
  return { text: yield* Effect.promise(() => text(stdout)), status: (yield* Deferred.await(ended)).status };
}, Effect.scoped);
