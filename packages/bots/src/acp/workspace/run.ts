/** Runs a short-lived program inside a workspace's fence, with a deadline and a bound on its output. */
import type { Readable } from "node:stream";
import { timeoutAwake } from "@crumble/gateway/support/time";
import { Deferred, Effect, Record } from "effect";
import type { TurnError } from "../../backend.ts";
import { launchOf, spawnChild, type Workspace } from "../child.ts";
import type { Ending, Environment } from "../keeper.ts";
import * as Faults from "./faults.ts";
import { spawnKillable } from "./killable.ts";
import { onDisk } from "./paths.ts";

export interface RunOptions {
  readonly env?: Environment;
  readonly input?: Uint8Array;
  readonly maxBytes?: number;
  readonly seconds?: number;
  /** It needs no time to tidy up, which lets it start much sooner. */
  readonly isSafeToKill?: boolean;
}

export interface Output {
  readonly bytes: Buffer;
  /** There was more than `maxBytes`, and the program was stopped. */
  readonly isCut: boolean;
}

const MAX_BYTES = 64 * 1024 * 1024;
const SECONDS = 60;

/** Git's other variables can point it at another repository, or make it run a program. */
const isInherited = (name: string): boolean =>
  !/^(GIT_|NODE_OPTIONS$)/i.test(name) || /^GIT_(EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))$/.test(name);

const read = async (stream: Readable, maxBytes: number): Promise<Output> => {
  const chunks: Array<Buffer> = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > maxBytes) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, maxBytes)), isCut: size > maxBytes };
};

export const run = (
  { folder, fence }: Workspace,
  command: readonly [string, ...Array<string>],
  { env, input, maxBytes = MAX_BYTES, seconds = SECONDS, isSafeToKill }: RunOptions = {},
): Effect.Effect<Output & Ending, TurnError> =>
  Effect.gen(function* () {
    // It starts outside the working folder, so that no program there can be found in its place.
    const launch = launchOf({ id: "git", kind: "acp", command, cwd: "/" }, "/");
    const inherited = Record.filter(launch.env, (_, name) => isInherited(name));
    const child = yield* (isSafeToKill ? spawnKillable : spawnChild)(
      { ...launch, env: { ...inherited, ...env } },
      fence,
    );
    child.stdin.on("error", () => {}).end(input);
    const output = yield* onDisk(folder, () => read(child.stdout, maxBytes));
    return { ...output, ...(yield* output.isCut ? child.stop : Deferred.await(child.ended)) };
  }).pipe(
    Effect.scoped,
    timeoutAwake(seconds * 1000, () => Effect.fail(Faults.tooSlow(folder, seconds))),
  );
