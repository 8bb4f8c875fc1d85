/** Two runners on one PostgreSQL, with a simulated Discord for each account. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Simulator, startSimulator } from "@crumble/discord/testing/simulator";
import { Child } from "../harness/child.ts";
import { freePort, PostgresServer } from "../harness/postgres.ts";
import { Questions } from "../harness/questions.ts";
import { BenchError, range, sum } from "../harness/report.ts";
import { accountsLine, runner, type RunnerSettings } from "../harness/runner.ts";
import { type Usage, usageOf } from "../harness/usage.ts";

export type Side = 0 | 1;
export const SIDES: ReadonlyArray<Side> = [0, 1];

export class Fleet {
  readonly postgres: PostgresServer;
  readonly discords: ReadonlyArray<Simulator>;
  readonly #questions = new Questions();
  readonly #settings: (side: Side) => RunnerSettings;
  readonly #runners = new Map<Side, Child>();

  static async open(accounts: number, startsPerSecond: number): Promise<Fleet> {
    const postgres = await PostgresServer.start();
    const discords = await Promise.all(range(accounts).map(() => startSimulator({ channels: 1 })));
    const ports = [await freePort(), await freePort()] as const;
    const token = discords[0]?.token ?? "";
    return new Fleet(postgres, discords, (side) => ({
      url: postgres.url,
      port: ports[side],
      token,
      startsPerSecond,
    }));
  }

  private constructor(
    postgres: PostgresServer,
    discords: ReadonlyArray<Simulator>,
    settings: (side: Side) => RunnerSettings,
  ) {
    this.postgres = postgres;
    this.discords = discords;
    this.#settings = settings;
    for (const discord of discords) discord.onSent = ({ text }) => this.#questions.hear(text);
  }

  runner(side: Side): Child {
    const child = this.#runners.get(side);
    if (!child) throw new BenchError("That runner is not running.");
    return child;
  }

  /** The probe watches only SQLite, so it costs a runner nothing. */
  async start(side: Side): Promise<void> {
    this.#runners.set(side, new Child({ ...runner(this.#settings(side)), probed: true }));
    await this.runner(side).printed(/^ready$/m);
  }

  async stop(side: Side, signal?: NodeJS.Signals): Promise<void> {
    const child = this.#runners.get(side);
    this.#runners.delete(side);
    await child?.stop(signal);
  }

  saveAccounts(): void {
    this.runner(0).process.stdin.write(accountsLine(this.discords));
  }

  /** Fails if a runner ends first, or after three minutes. */
  expect<A>(what: string, promise: Promise<A>): Promise<A> {
    return [...this.#runners.values()].reduce((guarded, child) => child.expect(what, guarded), promise);
  }

  /** Gives the time of the answer, on the clock of `performance.now`. */
  ask(discord: Simulator): Promise<number> {
    return this.#questions.ask((text) => discord.say(text));
  }

  /** Asks each account once it has connected. Gives the time of the last answer. */
  async allAnswer(): Promise<number> {
    const answers = this.discords.map((discord) => discord.connected().then(() => this.ask(discord)));
    return Math.max(...(await this.expect("answer for every account", Promise.all(answers))));
  }

  /** Waits until no account has moved for this long, and each answers. */
  async settle(seconds: number): Promise<void> {
    const identifies = (): number => sum(this.discords.map(({ counts }) => counts.identifies));
    let before;
    do {
      before = identifies();
      await this.allAnswer();
      await sleep(seconds * 1000);
    } while (identifies() > before);
  }

  usage(): { readonly runners: ReadonlyArray<Usage>; readonly postgres: Usage } {
    return {
      runners: SIDES.map((side) => usageOf([this.runner(side).pid])),
      postgres: usageOf([this.postgres.pid]),
    };
  }

  async close(): Promise<void> {
    await Promise.all(SIDES.map((side) => this.stop(side)));
    await Promise.all([this.postgres.stop(), ...this.discords.map((discord) => discord.stop())]);
  }
}
