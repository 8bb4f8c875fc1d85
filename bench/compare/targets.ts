/** What the gateway is held to. */
import { figure, type Row, verdict } from "../harness/report.ts";
import { contenders, type Name } from "./contenders.ts";
import { CEILING, type Measure, MEASURES } from "./scenarios.ts";

const TESTS = {
  "at least": (value: number, bound: number): boolean => value >= bound,
  "at most": (value: number, bound: number): boolean => value <= bound,
  below: (value: number, bound: number): boolean => value < bound,
};

/** With a peer, the bound is on the ratio to that peer's figure. */
type Target = readonly [Measure, keyof typeof TESTS, number, Name?];

const ON_SQLITE: ReadonlyArray<Target> = [
  ["perSecond", "at least", 2, "chat-sdk"],
  ["cpuMs", "at most", 1 / 2, "chat-sdk"],
  ["burstMb", "at most", 1 / 2, "chat-sdk"],
  ["burstLost", "at most", 0],
  ["p50Ms", "below", 1, "chat-sdk"],
  ["p50Ms", "at most", 1 / 50, "openclaw"],
  ["p99Ms", "below", 1, "chat-sdk"],
  ["idleMb", "at most", 1, "floor"],
  ["idleMb", "at most", 1 / 10, "openclaw"],
  ["startMs", "below", 1, "chat-sdk"],
  ["startMs", "at most", 1 / 50, "openclaw"],
  ["steadyRate", "at least", 0.95 * CEILING],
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
