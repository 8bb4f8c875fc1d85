/** A real PostgreSQL on loopback, in a temporary folder, for the tests and the benchmarks. */
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { freePort } from "./free-port.ts";
import { postgresPrograms, serverUser } from "./postgres-programs.ts";

const USER = "postgres";
const KEPT_OUTPUT = 20_000;

/** An immediate shutdown writes no checkpoint, so the next start recovers as from a crash. */
const SHUTDOWNS = { fast: "SIGINT", immediate: "SIGQUIT" } as const;
export type Shutdown = keyof typeof SHUTDOWNS;

type Settings = Readonly<Record<string, string | number>>;

export class PostgresServer {
  /** A superuser's, with a password. */
  readonly url: string;
  /** The same by Unix socket, which needs no password. */
  readonly socketUrl: string;
  readonly password = randomBytes(12).toString("hex");
  /** The end of the server's log since it last started. */
  output = "";
  readonly #folder = mkdtempSync(join(tmpdir(), "crumble-postgres-"));
  // Nothing is inherited: a PGHOST or a PGDATA would name somebody's real server.
  readonly #launch = { cwd: this.#folder, env: { PATH: "/usr/bin:/bin" }, ...serverUser };
  readonly #settings: Settings;
  #running: { readonly process: ChildProcess; readonly ended: Promise<unknown> } | undefined;

  /** Whatever `settings` leaves out has PostgreSQL's default, so commits are synced. */
  static async start(settings: Settings = {}): Promise<PostgresServer> {
    const server = new PostgresServer(await freePort(), settings);
    await server.#create();
    await server.resume();
    return server;
  }

  private constructor(port: number, settings: Settings) {
    this.url = `postgresql://${USER}:${this.password}@127.0.0.1:${port}/postgres`;
    this.socketUrl = `postgresql://${USER}@localhost:${port}/postgres?host=${encodeURIComponent(this.#folder)}`;
    this.#settings = {
      ...settings,
      port,
      listen_addresses: "127.0.0.1",
      unix_socket_directories: this.#folder,
    };
    process.on("exit", this.#discard);
  }

  get pid(): number {
    return this.#running?.process.pid ?? NaN;
  }

  /** Starts it again after `shutDown`, with the same data and port. */
  async resume(): Promise<void> {
    const flags = Object.entries(this.#settings).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(join(postgresPrograms().folder, "postgres"), ["-D", "data", ...flags], {
      ...this.#launch,
      stdio: ["ignore", "ignore", "pipe"],
    });
    const ended = once(child, "close");
    this.#running = { process: child, ended };
    this.output = "";
    await new Promise<void>((resolve, reject) => {
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        this.output = (this.output + text).slice(-KEPT_OUTPUT);
        if (this.output.includes("ready to accept connections")) resolve();
      });
      ended.then(() => reject(new Error(`PostgreSQL did not start:\n${this.output}`)), reject);
    });
  }

  async shutDown(how: Shutdown): Promise<void> {
    this.#running?.process.kill(SHUTDOWNS[how]);
    await this.#running?.ended;
    this.#running = undefined;
  }

  /** Ends it for good, and deletes its data. */
  async stop(): Promise<void> {
    await this.shutDown("immediate");
    process.off("exit", this.#discard);
    this.#discard();
  }

  /** All its tables and rows, as SQL. */
  dump(): Promise<string> {
    return this.#run("pg_dump", [this.socketUrl]);
  }

  /** One line for each row, with `|` between the columns. */
  async query(sql: string): Promise<string> {
    return (await this.#run("psql", ["--no-psqlrc", "-At", "--command", sql, this.socketUrl])).trim();
  }

  async #create(): Promise<void> {
    writeFileSync(join(this.#folder, "password"), this.password);
    for (const path of [this.#folder, join(this.#folder, "password")])
      if (serverUser) chownSync(path, serverUser.uid, serverUser.gid);
    await this.#run("initdb", [
      "--pgdata=data",
      `--username=${USER}`,
      "--pwfile=password",
      "--auth-local=trust",
      "--auth-host=scram-sha-256",
      "--encoding=UTF8",
      "--no-locale",
      "--no-sync",
    ]);
  }

  async #run(name: string, args: ReadonlyArray<string>): Promise<string> {
    const program = join(postgresPrograms().folder, name);
    return (await promisify(execFile)(program, args, { ...this.#launch, maxBuffer: Infinity })).stdout;
  }

  readonly #discard = (): void => {
    this.#running?.process.kill(SHUTDOWNS.immediate);
    // The folder cannot go while the server still writes to it, and a process that is exiting cannot await.
    for (let tries = 0; tries < 100 && existsSync(join(this.#folder, "data/postmaster.pid")); tries++)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    rmSync(this.#folder, { recursive: true, force: true, maxRetries: 5 });
  };
}
