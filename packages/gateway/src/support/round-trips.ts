/** Learns from recent requests how quick a round trip can be, and errs on the low side. */

/** How far the quickest lies below the eighth quickest shows how much quicker the next might be. */
const KEPT = 8;
/** Two of these are remembered. That is less than an idle connection lasts, so a cold start never meets old samples. */
const PERIOD_MS = 12_000;
/** After the platform has refused a request, no estimate is given for this long. */
const DISTRUST_MS = 60_000;

interface Period {
  readonly since: number;
  count: number;
  /** In rising order. */
  quickest: ReadonlyArray<number>;
}

const quickestOf = (samples: ReadonlyArray<number>): ReadonlyArray<number> =>
  samples.toSorted((a, b) => a - b).slice(0, KEPT);

/** All times are in milliseconds. */
export interface RoundTrips {
  readonly add: (sentAt: number, answeredAt: number) => void;
  /** What no round trip is expected to beat. It is 0 while too little is known. */
  readonly least: (now: number) => number;
  readonly distrust: (now: number) => void;
}

/** `atOnce` is how many requests can be under way together. */
export const makeRoundTrips = (atOnce: number): RoundTrips => {
  let periods: ReadonlyArray<Period> = [];
  let trustedFrom = -Infinity;
  const recent = (now: number): ReadonlyArray<Period> =>
    periods.filter(({ since }) => now - since < 2 * PERIOD_MS);

  return {
    add: (sentAt, answeredAt) => {
      let [period] = periods;
      if (!period || answeredAt - period.since >= PERIOD_MS) {
        period = { since: answeredAt, count: 0, quickest: [] };
        periods = [period, ...recent(answeredAt)];
      }
      period.count++;
      const sample = answeredAt - sentAt;
      if (sample < (period.quickest[KEPT - 1] ?? Infinity))
        period.quickest = quickestOf([...period.quickest, sample]);
    },

    least: (now) => {
      const known = recent(now);
      // Each of the first requests may have had to open a connection, which takes several round trips.
      const reused = known.reduce((total, { count }) => total + count, 0) - atOnce;
      if (reused < KEPT || now < trustedFrom) return 0;
      const quickest = quickestOf(known.flatMap((period) => period.quickest));
      return Math.max(0, 2 * Math.min(...quickest) - Math.max(...quickest));
    },

    distrust: (now) => void (trustedFrom = now + DISTRUST_MS),
  };
};
