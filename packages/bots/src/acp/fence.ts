/** Fences an agent in with bubblewrap: it sees only its own processes, and cannot touch the host's guarded paths. */
import { execFile } from "node:child_process";
import { realpath } from "node:fs/promises";
import { homedir } from "node:os";
import { basename } from "node:path";
import { Data, Effect } from "effect";
import type { TurnError } from "../backend.ts";
import type { AcpConfig } from "../bot-config.ts";
import * as Faults from "./faults.ts";
import { type Mount, mountAt, mountsFor } from "./fence-mounts.ts";
import { GuardedPaths } from "./guarded-paths.ts";
import { inboxOf } from "./inbox.ts";

export type Fence = Data.TaggedEnum<{
  /** `wrapper` goes before a command, to run it inside. */
  Built: { readonly wrapper: ReadonlyArray<string> };
  SwitchedOff: {};
  /** `reason` is a few sentences for the owner: why, and how to get one. */
  Impossible: { readonly reason: string };
}>;
export const Fence: Data.TaggedEnum.Constructor<Fence> = Data.taggedEnum<Fence>();

/** Root could undo the mounts or open the disks' devices, so it becomes an ordinary user with a minimal /dev. */
const FOR_ROOT = ["--unshare-user", "--uid", "1000", "--gid", "1000", "--dev", "/dev"];

/**
 * From a namespace of its own, a process can rename a folder that is a mount point only in ours, and so move a guarded
 * one aside. Codex has to be allowed namespaces, since it makes one for each command that it runs without asking.
 */
const namespaceOptions = ({ userNamespaces, command }: AcpConfig): ReadonlyArray<string> =>
  (userNamespaces ?? command.some((word) => /^codex-acp(@|$)/.test(basename(word))))
    ? []
    : ["--unshare-user", "--disable-userns"];

const optionsOf = ({ path, access }: Mount): ReadonlyArray<string> =>
  access === "hidden" ? ["--tmpfs", path] : [access === "open" ? "--dev-bind-try" : "--ro-bind", path, path];

const wrapperOf = (config: AcpConfig, mounts: ReadonlyArray<Mount>): ReadonlyArray<string> =>
  [
    ["bwrap", ...mounts.flatMap(optionsOf)],
    namespaceOptions(config),
    process.getuid?.() === 0 ? FOR_ROOT : [],
    ["--unshare-pid", "--proc", "/proc", "--die-with-parent", "--new-session", "--chdir", "/", "--"],
  ].flat();

/** Runs `node --version` inside the wrapper. Gives the first line of the complaint, or nothing if it works. */
const testWrapper = ([program = "", ...args]: ReadonlyArray<string>): Effect.Effect<string | null> =>
  Effect.callback((resume, signal) => {
    const env = { PATH: process.env.PATH };
    execFile(program, [...args, process.execPath, "--version"], { env, signal }, (error, _output, said) =>
      resume(Effect.succeed(error && (said.trim().split("\n")[0] || String(error.code ?? error.signal)))),
    );
  });

/** Tests with no guarded paths, so that a bad path is not mistaken for a machine that cannot build a fence. */
const whyNoFence = Effect.fnUntraced(function* (config: AcpConfig): Effect.fn.Return<string | undefined> {
  if (process.platform !== "linux") {
    return "A fence needs Linux. To get one, run the gateway in a Linux virtual machine.";
  }
  const failure = yield* testWrapper(wrapperOf(config, [{ path: "/", access: "open" }]));
  if (!failure) return undefined;
  return failure === "ENOENT"
    ? "`bwrap` is not on the gateway's PATH. To get a fence, install bubblewrap, as with `sudo apt install bubblewrap`."
    : `bubblewrap cannot work here (${failure}). To get a fence, use version 0.8 or later, and let it make user namespaces: a container, a systemd unit or AppArmor may forbid them. See "Getting a fence" in docs/agents.md.`;
});

/**
 * `folder` is the real path of the working folder. The mounts are worked out afresh each time, since paths come and go.
 * If they cannot be made, bubblewrap runs nothing, and whoever started it gets a `fenceError`.
 * `fenceable` collects the bots for which the test has passed. If bubblewrap stops working later, they fail to start.
 */
export const fenceFor = Effect.fnUntraced(function* (
  config: AcpConfig,
  folder: string,
  fenceable: Set<string> = new Set(),
): Effect.fn.Return<Fence, TurnError> {
  if (config.fence === false) return Fence.SwitchedOff();
  const reason = fenceable.has(config.id) ? undefined : yield* whyNoFence(config);
  if (reason !== undefined) return Fence.Impossible({ reason });
  fenceable.add(config.id);

  const { hidden, readOnly } = yield* yield* GuardedPaths;
  const mounts = mountsFor({ hidden, readOnly: [...readOnly, yield* inboxOf(config.id)] });
  const folderMount = mountAt(mounts, folder);
  if (folderMount?.access === "hidden") return yield* Faults.folderHidden(folderMount.path);
  if (folderMount?.access === "readOnly") return yield* Faults.folderReadOnly(folderMount.path);
  const home = config.env?.HOME ?? homedir();
  const homeMount = mountAt(mounts, yield* Effect.promise(() => realpath(home).catch(() => home)));
  if (homeMount?.access === "hidden") return yield* Faults.homeHidden(homeMount.path);
  return Fence.Built({ wrapper: wrapperOf(config, mounts) });
});

/** For a check that tells a fault of the fence from one of the agent's command. */
export const testFence = (fence: Fence): Effect.Effect<void, TurnError> =>
  fence._tag === "Built"
    ? Effect.flatMap(testWrapper(fence.wrapper), (failure) =>
        failure ? Faults.fenceFailed(failure) : Effect.void,
      )
    : Effect.void;
