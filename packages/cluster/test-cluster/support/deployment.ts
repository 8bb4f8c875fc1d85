/** Accounts, the runners that serve them, and a PostgreSQL of their own that syncs its commits. */
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Account } from "./account.ts";
import { freePort } from "./free-port.ts";
import { PostgresServer } from "./postgres-server.ts";
import { Runner } from "./runner.ts";

const EXAMPLE = join(import.meta.dirname, "../../../../scratchpad/cluster.ts");

/** With this many, the chance that one of two runners gets none is two in a million. */
const ACCOUNTS = 20;

export interface DeploymentOptions {
  /** Default: scratchpad/cluster.ts. */
  readonly script?: string;
  /** Default: 0, so that Discord hides no repeat. */
  readonly nonceMemoryMs?: number;
}

export class Deployment {
  readonly postgres: PostgresServer;
  readonly accounts: ReadonlyArray<Account>;
  /** Those that have ended too. */
  readonly runners: Array<Runner> = [];
  readonly #script: string;
  readonly #file: string;

  static async open({ script = EXAMPLE, nonceMemoryMs = 0 }: DeploymentOptions = {}): Promise<Deployment> {
    const postgres = await PostgresServer.start();
    onTestFinished(() => postgres.stop());
    const opening = Array.from({ length: ACCOUNTS }, (_, n) => Account.open(`account-${n}`, nonceMemoryMs));
    return new Deployment(postgres, await Promise.all(opening), script);
  }

  private constructor(postgres: PostgresServer, accounts: ReadonlyArray<Account>, script: string) {
    const folder = mkdtempSync(join(tmpdir(), "crumble-cluster-"));
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    this.postgres = postgres;
    this.accounts = accounts;
    this.#script = script;
    this.#file = join(folder, "accounts.json");
    this.writeAccounts();
  }

  /** A runner may be reading the file, so it is replaced whole. */
  writeAccounts(): void {
    writeFileSync(`${this.#file}.new`, JSON.stringify(this.accounts.map(({ entry }) => entry)));
    renameSync(`${this.#file}.new`, this.#file);
  }

  async launch(port?: number): Promise<Runner> {
    const runner = new Runner(this.#script, this.#file, port ?? (await freePort()), this.postgres.url);
    this.runners.push(runner);
    return runner;
  }

  /** Adds a runner to a cluster that is at rest, and gives the first account that moves to it. */
  async join(port?: number): Promise<{ runner: Runner; account: Account }> {
    const before = this.accounts.map(({ discord }) => discord.counts.identifies);
    const moved = (): Account | undefined =>
      this.accounts.find(({ discord }, index) => discord.counts.identifies > before[index]);
    const runner = await this.launch(port);
    await expect.poll(moved, { message: "An account moves to the new runner" }).toBeDefined();
    return { runner, account: moved()! };
  }

  async expectOneSessionEach(): Promise<void> {
    const sessions = (): Array<number> => this.accounts.map(({ discord }) => discord.live());
    await expect.poll(sessions, { message: "Live sessions" }).toEqual(this.accounts.map(() => 1));
  }

  /** Asks a new question in each of every account's two chats, and waits for the answers. */
  async expectAnswers(): Promise<void> {
    const asked = this.accounts.flatMap((account) =>
      [account.ask(), account.ask()].map((question) => ({ account, question })),
    );
    const open = (): Array<string> =>
      asked.filter(({ account, question }) => !account.hasAnswered(question)).map(({ question }) => question);
    await expect.poll(open, { message: "Unanswered questions" }).toEqual([]);
  }

  /** Has the owners write in turn, whether or not they are answered. Gives the way to stop them. */
  startLoad(): () => void {
    let turn = 0;
    const timer = setInterval(() => this.accounts[turn++ % this.accounts.length].ask(), 10);
    onTestFinished(() => clearInterval(timer));
    return () => clearInterval(timer);
  }

  async stopRunners(): Promise<void> {
    await Promise.all(this.runners.map((runner) => runner.stop()));
  }
}
