/** One bot, as a whole process, between a simulated Discord and an instant model. */
import { type ModelServer, startModelServer } from "@crumble/bots/testing/model-server";
import { type Simulator, type SimulatorOptions, startSimulator } from "@crumble/discord/testing/simulator";
import { Child, type Launch, newFolder, removeFolder, within } from "./child.ts";
import { type Link, type LinkOptions, openLink } from "./link.ts";
import type { PostgresServer } from "./postgres.ts";
import { answerTo, collect, Questions } from "./questions.ts";
import { BenchError, range } from "./report.ts";
import { type Usage, usageOf } from "./usage.ts";

export const CHANNELS = 100;

export interface Surroundings {
  readonly folder: string;
  readonly discord: Simulator;
  readonly model: ModelServer;
}

export interface Prepared {
  readonly launch: Launch;
  /** A server that it needs. What that uses is counted too. */
  readonly database?: PostgresServer;
}

/** Sets a bot up to answer the owner in every channel. It keeps to Discord's limits if `discord.rateLimits`. */
export type Prepare = (surroundings: Surroundings) => Promise<Prepared>;

export interface StageOptions extends SimulatorOptions {
  /** Between the bot and Discord, for requests and the socket alike. */
  readonly link?: LinkOptions;
}

export class Stage implements Surroundings {
  readonly folder: string;
  readonly discord: Simulator;
  readonly model: ModelServer;
  readonly questions = new Questions();
  readonly #prepared: Prepared;
  readonly #link: Link | undefined;
  #child: Child | undefined;

  static async open(prepare: Prepare, { link: distance, ...options }: StageOptions = {}): Promise<Stage> {
    let link: Link | undefined;
    const relay = distance && (async (port: number) => (link = await openLink(port, distance)).address);
    const surroundings = {
      folder: newFolder(),
      discord: await startSimulator({ channels: CHANNELS, ...options, ...(relay && { relay }) }),
      model: await startModelServer({ reply: answerTo, record: false }),
    };
    return new Stage(surroundings, await prepare(surroundings), link);
  }

  private constructor({ folder, discord, model }: Surroundings, prepared: Prepared, link: Link | undefined) {
    this.#link = link;
    this.folder = folder;
    this.discord = discord;
    this.model = model;
    this.#prepared = prepared;
    discord.onSent = ({ text }) => this.questions.hear(text);
    // A slow bot may put its answer into a message that it sent earlier.
    const { fault } = discord;
    discord.fault = (call) => {
      if (call.method === "PATCH") this.questions.hear(call.body.content ?? "");
      return fault?.(call);
    };
  }

  get child(): Child {
    if (!this.#child) throw new BenchError("The bot has not been started.");
    return this.#child;
  }

  /** It is kept for the questions of `start`. */
  get #lastChannel(): number {
    return this.discord.ids.channels.length - 1;
  }

  usage(): Usage {
    return usageOf([this.child, this.#prepared.database].flatMap((child) => child?.pid ?? []));
  }

  ask(channel: number, more = "", deliver = true): Promise<number> {
    const channelId = this.discord.ids.channels[channel];
    return this.questions.ask((text) => this.discord.say(text + more, { channelId, deliver }));
  }

  /** Milliseconds from a question to its answer. */
  async latency(channel: number, more = ""): Promise<number> {
    const began = performance.now();
    return (await this.child.expect("answer", this.ask(channel, more))) - began;
  }

  /** Asks all at once, across the channels. Gives the milliseconds until each answer that came. */
  async burst(size: number, patienceMs = 30_000, firstChannel = 0): Promise<Array<number>> {
    const began = performance.now();
    const answers = range(size).map((index) => this.ask((firstChannel + index) % this.#lastChannel));
    return (await collect(answers, patienceMs)).map((at) => at - began);
  }

  async connect(changes: Partial<Launch> = {}): Promise<void> {
    this.#child = new Child({ ...this.#prepared.launch, ...changes });
    await this.#child.expect("connect", this.discord.connected());
  }

  /** Gives the milliseconds until its first answer. */
  async start(changes: Partial<Launch> = {}): Promise<number> {
    const began = performance.now();
    await this.connect(changes);
    // A bot may drop what comes before it is ready, so the question is repeated.
    const answers: Array<Promise<number>> = [];
    for (let waitMs = 100; answers.length < 60; waitMs = Math.min(2 * waitMs, 2000)) {
      answers.push(this.ask(this.#lastChannel));
      const at = await this.child.expect("answer", within(waitMs, Promise.race(answers)));
      if (at !== undefined) return at - began;
    }
    throw this.child.failure("never answered");
  }

  async stop(): Promise<void> {
    await this.#child?.stop();
    this.#child = undefined;
    this.discord.disconnect();
  }

  async close(): Promise<void> {
    await this.stop();
    await this.#prepared.database?.stop();
    this.#link?.close();
    await Promise.all([this.discord.stop(), this.model.close()]);
    removeFolder(this.folder);
  }
}

export const onStage = async <A>(
  prepare: Prepare,
  use: (stage: Stage) => Promise<A>,
  options?: StageOptions,
): Promise<A> => {
  const stage = await Stage.open(prepare, options);
  return use(stage).finally(() => stage.close());
};
