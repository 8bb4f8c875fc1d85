/** What the gateway is held to. */
import { figure, type Row, verdict } from "../harness/report.ts";
import { contenders, type Name } from "./contenders.ts";
import { CEILING } from "./limits.ts";
import { type Measure, MEASURES } from "./scenarios.ts";

const TESTS = {
  "at least": (value: number, bound: number): boolean => value >= bound,
  "at most": (value: number, bound: number): boolean => value <= bound,
};

/** With a peer, the bound is on the ratio to that peer's figure. */
type Target = readonly [Measure, keyof typeof TESTS, number, Name?];

const ON_SQLITE: ReadonlyArray<Target> = [
  ["perSecond", "at least", 2.5, "chat-sdk"],
  ["cpuMs", "at most", 0.4, "chat-sdk"],
  ["burstMb", "at most", 0.4, "chat-sdk"],
  ["burstLost", "at most", 0],
  ["p50Ms", "at most", 0.8, "chat-sdk"],
  ["p50Ms", "at most", 1 / 50, "openclaw"],
  ["p99Ms", "at most", 0.8, "chat-sdk"],
  ["idleMb", "at most", 0.55, "chat-sdk"],
  ["idleMb", "at most", 1, "floor"],
  ["idleMb", "at most", 1 / 10, "openclaw"],
  ["startMs", "at most", 0.6, "chat-sdk"],
  ["startMs", "at most", 1 / 50, "openclaw"],
  ["limitedRate", "at least", 0.95 * CEILING],
  ["link100", "at least", 0.95 * CEILING],
  ["link200", "at least", 0.95 * CEILING],
  ["stream100", "at least", 0.9 * CEILING],
  ["stream200", "at least", 0.9 * CEILING],
  ["limitedLost", "at most", 0],
  ["refusals", "at most", 0],
  ["wakeUps", "at most", 0],
  ["statements", "at most", 0],
];

const ON_POSTGRES: ReadonlyArray<Target> = [
  ["perSecond", "at least", 1.5, "chat-sdk"],
  ["burstLost", "at most", 0],
];

/** `result` gives NaN for what was not measured. */
export const targetRows = (result: (name: Name, measure: Measure) => number): Array<Row> => {
  const row = (name: Name, suffix: string, [measure, test, bound, peer]: Target): Row => {
    const value = result(name, measure) / (peer ? result(peer, measure) : 1);
    const unit = peer ? "x" : "";
    return [
      MEASURES[measure] + suffix,
      `${test} ${figure(bound, unit)} ${peer ? contenders[peer].label : ""}`.trim(),
      figure(value, unit),
      Number.isNaN(value) ? "not measured" : verdict(TESTS[test](value, bound)),
    ];
  };
  return [
    ...ON_SQLITE.map((target) => row("gateway", "", target)),
    ...ON_POSTGRES.map((target) => row("postgres", ", on PostgreSQL", target)),
  ];
};
