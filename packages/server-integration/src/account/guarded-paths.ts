/** What the fence keeps from agents: this installation's data, and whatever decides what code runs as the gateway. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve, sep } from "node:path";
import { type Guarded, GuardedPaths } from "@crumble/bots/acp/guarded-paths";
import { InboxRoot } from "@crumble/bots/acp/inbox";
import { Context, Effect, Layer } from "effect";
import { cacheFolder } from "../../../../bin/cache-folder.js";
import { DataFolder } from "./data-folder.ts";

/** The bundle is in the package's `dist`. */
export const INSTALL_FOLDER: string = join(import.meta.dirname, "..");

const pathsIn = (variable: string): ReadonlyArray<string> =>
  (process.env[variable] ?? "").split(delimiter).filter(isAbsolute);

const under = (folders: ReadonlyArray<string>, ...names: ReadonlyArray<string>): ReadonlyArray<string> =>
  folders.flatMap((folder) => names.map((name) => join(folder, name)));

/** Where systemd looks for units and their variables. The ones under /run are hidden. */
const unitPaths = (): ReadonlyArray<string> => {
  const settings = [join(homedir(), ".config"), ...pathsIn("XDG_CONFIG_HOME")];
  const personal = [...settings, join(homedir(), ".local", "share"), ...pathsIn("XDG_DATA_HOME")];
  const shared = ["/etc", "/etc/xdg", "/usr/lib", "/usr/share", "/usr/local/lib", "/usr/local/share"];
  const folders = under(
    [...personal, ...shared, ...pathsIn("XDG_CONFIG_DIRS"), ...pathsIn("XDG_DATA_DIRS")],
    "systemd",
  );
  // The unit itself may be a link that leads out of them.
  const units = under(under(folders, "user", "system"), "crumble-gateway.service").filter(existsSync);
  return [...folders, ...units, ...under(settings, "environment.d")];
};

/** `node` and `bwrap` are found on the PATH, so a program put there could take the place of either. */
const programPaths = (): ReadonlyArray<string> => {
  const onPath = pathsIn("PATH");
  // A PATH often names `~/bin` before it exists, so that is guarded too. npm's `node_modules` entries are not.
  const inHome = onPath.filter((path) => path.startsWith(homedir() + sep) && !path.includes("node_modules"));
  const node = [process.execPath, join(process.execPath, "../../lib")];
  const command = process.argv.slice(1, 2);
  return [
    ...inHome,
    ...[...node, ...command, ...onPath, ...under(onPath, "node", "bwrap")].filter(existsSync),
  ];
};

/** What must still show within the hidden folders: name look-ups, signing, and the links of a Node version manager. */
const exceptions = (runtime: ReadonlyArray<string>): ReadonlyArray<string> =>
  [
    ...under(["/run/systemd"], "resolve", "userdb"),
    ...under(runtime, "gnupg", "fnm_multishells"),
    ...pathsIn("SSH_AUTH_SOCK").filter((path) =>
      runtime.some((folder) => path.startsWith(join(folder, sep))),
    ),
  ].filter(existsSync);

const guardedPaths = ({ path, runFolder }: DataFolder["Service"]): Guarded => {
  const runtime = pathsIn("XDG_RUNTIME_DIR");
  // Through /sys, a user can kill or freeze the processes of its own services.
  const code = [INSTALL_FOLDER, resolve(cacheFolder()), ...pathsIn("NODE_COMPILE_CACHE"), "/sys"];
  return {
    // The data, and then the folders that hold the service managers' sockets and buses.
    hidden: [path, runFolder, ...runtime, "/run/user", "/run/systemd", "/run/dbus"],
    readOnly: [...code, ...programPaths(), ...unitPaths(), ...exceptions(runtime)],
  };
};

/** The data folder, with what keeps agents out of it, but for the files that were sent to each. */
export const guardedDataFolder = (path: string): ReturnType<typeof DataFolder.layer> =>
  Layer.provideMerge(
    Layer.effectContext(
      Effect.map(DataFolder, (folder) =>
        Context.make(
          GuardedPaths,
          Effect.sync(() => guardedPaths(folder)),
        ).pipe(Context.add(InboxRoot, join(folder.path, "agent-files"))),
      ),
    ),
    DataFolder.layer(path),
  );
