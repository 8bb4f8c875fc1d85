/** Statistics, and the Markdown that they are printed in. */
import { execFileSync } from "node:child_process";
import { statfsSync } from "node:fs";
import { availableParallelism, cpus, loadavg, release, tmpdir, totalmem } from "node:os";
import manifest from "../../package.json" with { type: "json" };

/** Needs no stack trace. */
export class BenchError extends Error {}

export const printError = (error: unknown): void =>
  console.error(error instanceof BenchError ? error.message : error);

export const progress = (message: string): void => console.error(`bench: ${message}`);

/** By nearest rank. NaN when there are no values. */
export const percentile = (values: ReadonlyArray<number>, rank: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1] ?? NaN;

export const sum = (values: ReadonlyArray<number>): number => values.reduce((a, b) => a + b, 0);

export const median = (values: ReadonlyArray<number>): number =>
  values.some(Number.isNaN)
    ? NaN
    : (percentile(values, 50) -
        percentile(
          values.map((value) => -value),
          50,
        )) /
      2;

export const range = (length: number): Array<number> => Array.from({ length }, (_, index) => index);

export const figure = (value: number, unit = ""): string => {
  if (Number.isNaN(value)) return "n/a";
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return `${value.toLocaleString("en-US", digits)}${unit}`;
};

export const verdict = (isMet: boolean): string => (isMet ? "yes" : "**no**");

export type Row = ReadonlyArray<string>;

export const printTable = (title: string, head: Row, rows: ReadonlyArray<Row>, note?: string): void => {
  const lines = [head, head.map(() => "---"), ...rows].map(
    (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`,
  );
  console.log([`## ${title}`, lines.join("\n"), note].filter(Boolean).join("\n\n") + "\n");
};

const TMPFS = 0x01021994;
const loadAtStart = loadavg()[0] ?? NaN;

const commit = (): string => {
  try {
    const args = ["describe", "--always", "--dirty"];
    return execFileSync("git", args, { cwd: import.meta.dirname, encoding: "utf8", stdio: "pipe" }).trim();
  } catch {
    return "no commit";
  }
};

export const printSetting = (rows: ReadonlyArray<Row>): void =>
  printTable(
    "Setting",
    ["What", "Value"],
    [
      ["Command", `\`${["npm run bench --", ...process.argv.slice(2)].join(" ").replace(/ --$/, "")}\``],
      [manifest.name, `${manifest.version} (${commit()}), on Node ${process.versions.node}`],
      ...rows,
      [
        "Machine",
        `${availableParallelism()} cores of ${cpus()[0]?.model}, ${figure(totalmem() / 2 ** 30, " GB")}, Linux ${release()}, load ${figure(loadAtStart)} before the run`,
      ],
      [
        "Data",
        statfsSync(tmpdir()).type === TMPFS
          ? "**In memory, where a sync costs nothing.** Point `TMPDIR` at a disk"
          : "On disk",
      ],
    ],
  );
