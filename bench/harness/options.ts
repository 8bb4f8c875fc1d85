/** The command line. */
import { parseArgs } from "node:util";
import { BenchError } from "./report.ts";

/** By flag: the default, and what it counts. */
export type SizeFlags = Readonly<Record<string, readonly [number, string]>>;
export type Sizes<Flags extends SizeFlags> = Readonly<Record<keyof Flags, number>>;

interface Options<Flags extends SizeFlags> {
  readonly sizes: Sizes<Flags>;
  readonly words: ReadonlyArray<string>;
  readonly given: Readonly<Record<string, unknown>>;
}

/** `others` has the meaning of each further flag, keyed as `name` or `name VALUE`. */
export const readOptions = <Flags extends SizeFlags>(
  args: Array<string>,
  usage: string,
  sizeFlags: Flags,
  others: Readonly<Record<string, string>> = {},
): Options<Flags> => {
  const flags = [
    ...Object.entries(others),
    ...Object.entries(sizeFlags).map(([name, [size, what]]) => [`${name} N`, `${what} (${size})`] as const),
    ["help", "Prints this"] as const,
  ];
  const help = [usage, "", ...flags.map(([flag, meaning]) => `  --${flag.padEnd(22)}${meaning}`)].join("\n");
  const options = Object.fromEntries(
    flags.map(([flag]) => [
      flag.replace(/ .*/, ""),
      { type: flag.includes(" ") ? "string" : "boolean" } as const,
    ]),
  );
  let parsed;
  try {
    parsed = parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new BenchError(`${(error as Error).message}\n\n${help}`);
  }
  const { values, positionals } = parsed;
  if (values.help) {
    console.log(help);
    process.exit(0);
  }
  const sizes = Object.entries(sizeFlags).map(([name, [fallback]]) => {
    const size = Number(values[name] ?? fallback);
    if (!Number.isInteger(size) || size < 1) throw new BenchError(`--${name} takes a whole number from 1.`);
    return [name, size];
  });
  return { sizes: Object.fromEntries(sizes), words: positionals, given: values };
};

/** Those of `known` that are named, or all if none is. */
export const choose = <Name extends string>(
  names: ReadonlyArray<string>,
  known: Readonly<Record<Name, unknown>>,
): Array<Name> => {
  const all = Object.keys(known) as Array<Name>;
  const stray = names.find((name) => !Object.hasOwn(known, name));
  if (stray !== undefined) throw new BenchError(`There is no "${stray}". Choose from: ${all.join(", ")}.`);
  return all.filter((name) => names.length === 0 || names.includes(name));
};
