/** Times a small case and a large one side by side. */
import { timed } from "../harness/child.ts";
import type { Sizes } from "../harness/options.ts";
import { figure, median, range, type Row, verdict } from "../harness/report.ts";

export const SIZES = {
  rounds: [5, "Samples of a slow step, such as a command"],
  samples: [100, "Samples of a quick step, such as a message"],
  receipts: [1_000_000, "Receipts in a full store"],
  turns: [100_000, "Transcript entries in a full store"],
  backlog: [200_000, "Receipts for cleanup to remove"],
  missed: [200, "Messages to catch up on at 1x"],
  messages: [100_000, "Messages over which memory is watched"],
  reconnects: [1000, "Reconnects of each kind over which memory is watched"],
  files: [100_000, "Files in the largest repository"],
  queued: [200, "Sends, prompts, schedules and hooks at 1x; over 240, the queue is full"],
  accounts: [100, "The most accounts in one process"],
} as const;

export type Part = (sizes: Sizes<typeof SIZES>) => Promise<void>;

/** Gives the milliseconds that count. */
export type Sample = () => Promise<number>;
export type Pair<A> = readonly [small: A, large: A];

export const both = <A, B>([small, large]: Pair<A>, change: (one: A) => B): Pair<B> => [
  change(small),
  change(large),
];

/** As `both`, and the large one waits for the small. */
export const inTurn = async <A, B>(
  [small, large]: Pair<A>,
  work: (one: A) => Promise<B>,
): Promise<Pair<B>> => [await work(small), await work(large)];

/** How many times as long ten times the work may take. */
export const TENFOLD_AT_MOST = 12;

/** A sample of all the time that `work` takes on each case. */
export const timing = <A>(cases: Pair<A>, work: (one: A) => unknown): Pair<Sample> =>
  both(cases, (one) => () => timed(() => work(one)));

export const ratioRow = (label: string, [small, large]: Pair<number>, most?: number): Row => [
  label,
  figure(small),
  figure(large),
  figure(large / small, "x"),
  ...(most === undefined ? [] : [verdict(large / small <= most)]),
];

/** Takes the two in turns, so that a busy moment costs both alike, after one of each that does not count. */
export const medians = async (count: number, samples: Pair<Sample>): Promise<Pair<number>> => {
  const times: Pair<Array<number>> = [[], []];
  for (const index of range(count + 1)) {
    for (const side of index % 2 ? ([1, 0] as const) : ([0, 1] as const))
      times[side].push(await samples[side]());
  }
  return both(times, (all) => median(all.slice(1)));
};

export const sampledRow = async (
  label: string,
  count: number,
  samples: Pair<Sample>,
  most?: number,
): Promise<Row> => ratioRow(label, await medians(count, samples), most);

/** `unit`, repeated and cut to `length`. */
export const filled = (unit: string, length: number): string => "".padEnd(length, unit);

export const PROSE =
  "The **quick** fox wrote `code`, and a [link](https://example.com/a_b). Über 日本語.\n\n";
