/** Configures a bot that runs the scripted agent. */
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { AcpConfig } from "../bot-config.ts";
import type { Script } from "./scripted-agent.ts";

const PROGRAM = fileURLToPath(new URL("scripted-agent.ts", import.meta.url));

export const agentBot = (cwd: string, script: Script = {}): AcpConfig => ({
  id: "coder",
  kind: "acp",
  command: [process.execPath, PROGRAM],
  cwd,
  env: { SCRIPT: JSON.stringify(script) },
});

/** Which of the IDs that the `pids` step gave still run. A process that has ended and is not yet reaped does not. */
export const stillRunning = (pids: string): ReadonlyArray<string> =>
  pids.split(" ").filter((pid) => {
    const { stdout } = spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" });
    return /^\s*[^Z\s]/.test(stdout);
  });
