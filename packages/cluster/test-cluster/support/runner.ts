/** A runner as a whole process, which ends with the test. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFailed, onTestFinished } from "vitest";

export class Runner {
  readonly port: number;
  readonly process: ChildProcess;
  readonly ended: Promise<unknown>;
  /** All that it has printed, on either stream. */
  output = "";

  /** `script` takes the arguments and the environment of scratchpad/cluster.ts. */
  constructor(script: string, accountsFile: string, port: number, databaseUrl: string) {
    this.port = port;
    this.process = spawn(process.execPath, [script, accountsFile, String(port)], {
      env: { DATABASE_URL: databaseUrl },
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    for (const stream of [this.process.stdout, this.process.stderr])
      stream?.setEncoding("utf8").on("data", (text: string) => (this.output += text));
    this.ended = once(this.process, "close");
    onTestFailed(() => console.error(`The runner on ${this.address} printed:\n${this.output.slice(-5000)}`));
    onTestFinished(() => this.stop("SIGKILL"));
  }

  get address(): string {
    return `127.0.0.1:${this.port}`;
  }

  get isRunning(): boolean {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.signal(signal);
    await this.ended;
  }
}
