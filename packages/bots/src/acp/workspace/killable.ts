/**
 * Runs a program inside a fence without a keeper, which takes longer to start than most Git commands take to run.
 * The fence ends all that is in it when bubblewrap or the gateway is killed. Only the time to tidy up is lost.
 */
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { Deferred, Effect, Option, type Scope } from "effect";
import { type Child, firstLine, spawnChild, tailOf } from "../child.ts";
import type { Fence } from "../fence.ts";
import type { Ending, Launch } from "../keeper.ts";

/** Bubblewrap exits with 1 when it fails, as Git does when it finds nothing, so only its words tell the two apart. */
const endingOf = (status: string, said: string): Ending => {
  if (status !== "1" || !/^bwrap: /m.test(said)) return { status, said };
  return /^bwrap: execvp .*No such file/.test(said)
    ? { spawnError: "ENOENT" }
    : { fenceError: firstLine(said) };
};

const asChild = (bubblewrap: ChildProcessWithoutNullStreams): Child => {
  const { stdin, stdout, stderr } = bubblewrap;
  const ended = Deferred.makeUnsafe<Ending>();
  const said = tailOf(stderr);
  bubblewrap.on("close", (code, signal) =>
    Deferred.doneUnsafe(ended, Effect.succeed(endingOf(String(signal ?? code), said()))),
  );
  const kill = Effect.sync(() => {
    bubblewrap.kill("SIGKILL");
    // "close" waits for these, and nobody may be reading them any more.
    for (const stream of [stdout, stderr]) stream.destroy();
  });
  return { stdin, stdout, ended, stop: Effect.andThen(kill, Deferred.await(ended)) };
};

/** A failure to start is thrown, or leaves the process without an ID. */
const start = Option.liftThrowable((launch: Launch, [wrapper = "", ...options]: ReadonlyArray<string>) => {
  const args = [...options, launch.program, ...launch.args];
  return spawn(wrapper, args, { env: launch.env, detached: true }).on("error", () => {});
});

/** It runs in `/`, whatever `launch` says. Without a fence, or to say why it cannot be started, a keeper takes over. */
export const spawnKillable = (launch: Launch, fence: Fence): Effect.Effect<Child, never, Scope.Scope> =>
  Effect.suspend(() => {
    const started = fence._tag === "Built" ? Option.getOrUndefined(start(launch, fence.wrapper)) : undefined;
    return started?.pid === undefined
      ? spawnChild(launch, fence)
      : Effect.acquireRelease(Effect.succeed(asChild(started)), (child) => child.stop);
  }).pipe(Effect.uninterruptible);
