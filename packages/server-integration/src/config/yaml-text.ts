/** Configuration files as text. JSON is YAML too, so one parser reads both. */
import { Effect } from "effect";
import { errorText, HostError } from "../host-error.ts";

export const MAX_CONFIG_BYTES = 1024 * 1024;
const MAX_ALIASES = 100;

/** Keys that are left bare when all their entries are commented out. Any other empty value is a mistake. */
const COLLECTIONS = new Set(["settings", "allowedChannelIds", "aliases", "channels", "env"]);

/** JSON has no comments, so people write them with two slashes. Those outside strings are dropped. */
const withoutJsonComments = (source: string): string =>
  /^\s*(\/\/|\{\s*["/])/.test(source)
    ? source.replace(/("(?:[^"\\\n]|\\.)*"?)|(?<![^\s,])\/\/.*/g, (_, text?: string) => text ?? "")
    : source;

const loadYaml = Effect.promise(() => import("yaml"));

/**
 * Reads every scalar as the trimmed text that was written, and leaves its type to the schema. That is what
 * keeps each digit of a bare ID that no JavaScript number can hold.
 */
export const parseYaml = Effect.fnUntraced(function* (source: string): Effect.fn.Return<unknown, HostError> {
  if (Buffer.byteLength(source) > MAX_CONFIG_BYTES) {
    return yield* new HostError({ message: `The file is larger than ${MAX_CONFIG_BYTES / 1024} KiB.` });
  }
  const { isScalar, LineCounter, parseDocument, visit } = yield* loadYaml;
  const lineCounter = new LineCounter();
  const at = (offset: number | undefined, problem: string): Error =>
    new Error(`line ${lineCounter.linePos(offset ?? 0).line}: ${problem}`);

  const parse = (): unknown => {
    // Pretty errors quote the line, which might hold a secret. The library's check of keys is quadratic.
    const document = parseDocument(withoutJsonComments(source), {
      lineCounter,
      prettyErrors: false,
      uniqueKeys: false,
    });
    const [fault] = [...document.errors, ...document.warnings];
    if (fault) {
      throw at(
        fault.pos[0],
        fault.code === "MULTIPLE_DOCS" ? "a second document starts here" : fault.message,
      );
    }
    visit(document, {
      Scalar: (_, node) => {
        if (node.value === null) return;
        node.value = typeof node.value === "boolean" ? String(node.value) : node.source?.trim();
      },
    });
    visit(document, {
      Map: (_, map) => {
        const seen = new Set<unknown>();
        map.items = map.items.filter(({ key, value }) => {
          if (!isScalar(key)) throw at(map.range?.[0], "a key must be plain text");
          if (seen.has(key.value)) throw at(key.range?.[0], `the key "${String(key.value)}" appears twice`);
          seen.add(key.value);
          return !(isScalar(value) && value.value === null && COLLECTIONS.has(String(key.value)));
        });
      },
    });
    return document.toJS({ maxAliasCount: MAX_ALIASES });
  };

  const tree = yield* Effect.try({
    try: parse,
    catch: (error) => new HostError({ message: `The file is not valid YAML or JSON: ${errorText(error)}` }),
  });
  if (tree !== null) return tree;
  return yield* new HostError({
    message: "The file is empty. To clear the configuration on purpose, apply a file that holds {}.",
  });
});

export const formatYaml = (value: unknown): Effect.Effect<string> =>
  Effect.map(loadYaml, ({ stringify }) => stringify(value, { aliasDuplicateObjects: false, lineWidth: 0 }));
