/** What each contender is put through. Each scenario starts from an empty store. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Sizes } from "../harness/options.ts";
import { percentile, range, sum } from "../harness/report.ts";
import { onStage } from "../harness/stage.ts";
import { wakeUps } from "../harness/usage.ts";
import { contenders, type Name } from "./contenders.ts";
import { type Limited, type LimitedRun, underLimits } from "./limits.ts";

export const SIZES = {
  rounds: [3, "Runs of each contender"],
  burst: [2000, "Messages in the burst"],
  serial: [200, "Questions asked one at a time"],
  limited: [1000, "Messages with Discord's limits on; a rate needs 100"],
  jitter: [10, "Percent by which each way of the link varies, up or down"],
  "stream-channels": [200, "Channels for the model that streams; each has one turn at a time"],
  rest: [5, "Seconds between the start and reading idle memory"],
  settle: [240, "Seconds before the quiet stretch, in which V8 finishes shrinking its heap"],
  quiet: [60, "Seconds of the quiet stretch"],
  patience: [20, "Seconds without an answer after which the others count as lost"],
  "openclaw-burst": [99, "OpenClaw's --burst and --limited"],
  "openclaw-serial": [50, "OpenClaw's --serial"],
  "openclaw-rest": [30, "OpenClaw's --rest"],
} as const;

export const MEASURES = {
  perSecond: "Burst, answers a second",
  cpuMs: "CPU for each message in it, ms",
  burstMb: "Memory at its end, MB",
  burstLost: "Lost in the burst",
  p50Ms: "Question to answer, p50, ms",
  p99Ms: "Question to answer, p99, ms",
  serialLost: "Lost, of those asked one at a time",
  idleMb: "Idle memory, MB",
  startMs: "Start to first answer, ms",
  limitedRate: "Limits on, answers a second",
  link100: "Limits on, 100 ms round trips, answers a second",
  link200: "Limits on, 200 ms round trips, answers a second",
  stream100: "Limits on, 100 ms round trips, a model that streams for 3 s, answers a second",
  stream200: "Limits on, 200 ms round trips, a model that streams for 3 s, answers a second",
  limitedLost: "Limits on, lost",
  refusals: "Limits on, 429s",
  wakeUps: "Idle, wake-ups",
  statements: "Idle, SQL statements",
  simulatorBusy: "Simulators' busy time in the burst, %",
} as const;

export type Measure = keyof typeof MEASURES;
export type Figures = Partial<Record<Measure, number>>;
type Settings = Sizes<typeof SIZES>;
type Scenario = (name: Name, sizes: Settings) => Promise<Figures>;

const PAUSE_MS = 100;
const WEEK_MS = 7 * 24 * 60 * 60_000;

export const sizesFor = (name: Name, sizes: Settings): Settings =>
  name === "openclaw"
    ? {
        ...sizes,
        burst: sizes["openclaw-burst"],
        limited: sizes["openclaw-burst"],
        serial: sizes["openclaw-serial"],
        rest: sizes["openclaw-rest"],
      }
    : sizes;

const speed: Scenario = (name, sizes) =>
  onStage(contenders[name].prepare, async (stage) => {
    // The first start makes tables and fills caches, once in an installation's life.
    await stage.start();
    await stage.stop();
    const startMs = await stage.start();
    await sleep(sizes.rest * 1000);
    const idleMb = stage.usage().megabytes;

    const latencies = [];
    for (const index of range(sizes.serial)) {
      // A peer that drops a question is still to be measured.
      latencies.push(...(await stage.burst(1, sizes.patience * 1000, index % 10)));
      await sleep(PAUSE_MS);
    }

    const before = stage.usage();
    const loop = performance.eventLoopUtilization();
    const times = await stage.burst(sizes.burst, sizes.patience * 1000);
    const { utilization } = performance.eventLoopUtilization(loop);
    // What a bot records after its last answer is part of the cost.
    await sleep(PAUSE_MS);
    const after = stage.usage();
    return {
      startMs,
      idleMb,
      serialLost: sizes.serial - latencies.length,
      p50Ms: percentile(latencies, 50),
      p99Ms: percentile(latencies, 99),
      perSecond: (1000 * times.length) / (times.at(-1) ?? NaN),
      cpuMs: (after.cpuMs - before.cpuMs) / sizes.burst,
      burstMb: after.megabytes,
      burstLost: sizes.burst - times.length,
      simulatorBusy: 100 * utilization,
    };
  });

const limits: Scenario = async (name, sizes) => {
  const runs: Array<Limited> = [];
  const rate = async (shape: Partial<LimitedRun> = {}): Promise<number> => {
    const size = { messages: sizes.limited, patienceMs: sizes.patience * 1000 };
    const run = await underLimits(contenders[name].prepare, { ...size, ...shape });
    runs.push(run);
    return run.rate;
  };
  const over = (roundTripMs: number): Partial<LimitedRun> => ({
    link: { roundTripMs, jitter: sizes.jitter / 100 },
  });
  const streaming = { streams: true, channels: sizes["stream-channels"] };
  return {
    limitedRate: await rate(),
    // These are held to Discord's ceiling and not to a peer, so the peers are spared them.
    ...(name === "gateway" && {
      link100: await rate(over(100)),
      link200: await rate(over(200)),
      stream100: await rate({ ...over(100), ...streaming }),
      stream200: await rate({ ...over(200), ...streaming }),
    }),
    limitedLost: sum(runs.map(({ lost }) => lost)),
    refusals: sum(runs.map(({ refusals }) => refusals)),
  };
};

/** No heartbeat falls due in the stretch, so every wake-up is for something else. */
const idle: Scenario = (name, sizes) =>
  onStage(
    contenders[name].prepare,
    async (stage) => {
      const probed = name === "gateway";
      const statements = async (): Promise<number> => (probed ? stage.child.probe("statementCount") : NaN);
      await stage.start({ probed });
      await sleep(sizes.settle * 1000);
      const statementsBefore = await statements();
      if (statementsBefore === 0) throw stage.child.failure("ran no statement that the probe could see");
      await sleep(PAUSE_MS);
      const before = stage.usage();
      await sleep(sizes.quiet * 1000);
      return { wakeUps: wakeUps(before, stage.usage()), statements: (await statements()) - statementsBefore };
    },
    { heartbeatMs: WEEK_MS },
  );

export const scenarios = { speed, limits, idle };
