/** Configuration files as text. JSON is YAML too, so one parser reads both. */
import { Effect } from "effect";
import { errorText, HostError } from "../host-error.ts";

export const MAX_CONFIG_BYTES = 1024 * 1024;
const MAX_ALIASES = 100;

/** Keys that are left bare when all their entries are commented out. Any other empty value is a mistake. */
const COLLECTIONS = new Set(["settings", "allowedChannelIds", "aliases", "channels", "env"]);

/** A string, or a comment. The `//` of an unquoted URL does not start a comment. */
const STRING_OR_COMMENT = /("(?:[^"\\\n]|\\.)*"?)|(?<![:/])\/\/.*|\/\*[^]*?(?:\*\/|$)/g;

/** JSON has no comments, so people write JavaScript's. Their line breaks stay, so that errors name the right line. */
const withoutJsonComments = (source: string): string =>
  /^\s*(\/[/*]|\{\s*["/])/.test(source)
    ? source.replace(STRING_OR_COMMENT, (found, text: string | undefined, offset: number) => {
        if (text !== undefined) return text;
        if (found.startsWith("//") || found.endsWith("*/")) return found.replace(/[^\n]+/g, " ");
        throw new Error(`line ${source.slice(0, offset).split("\n").length}: a comment is not closed`);
      })
    : source;

/** Their values go to a program, to which `True` is not `true`, and `~` is a folder. */
const FOR_PROGRAMS = new Set<unknown>(["command", "cwd", "env"]);

const loadYaml = Effect.promise(() => import("yaml"));

/**
 * Reads every scalar as the trimmed text that was written, and leaves its type to the schema. That is what
 * keeps each digit of a bare ID that no JavaScript number can hold.
 */
export const parseYaml = Effect.fnUntraced(function* (source: string): Effect.fn.Return<unknown, HostError> {
  if (Buffer.byteLength(source) > MAX_CONFIG_BYTES) {
    return yield* new HostError({ message: `The file is larger than ${MAX_CONFIG_BYTES / 1024} KiB.` });
  }
  const { isPair, isScalar, LineCounter, parseDocument, visit } = yield* loadYaml;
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
      Scalar: (_, node, path) => {
        const isForProgram = path.some(
          (above) =>
            isPair(above) &&
            isScalar(above.key) &&
            FOR_PROGRAMS.has(above.key.value) &&
            (above.value !== node || above.key.value === "cwd"),
        );
        if (node.value === null && !(isForProgram && node.source === "~")) return;
        node.value =
          typeof node.value === "boolean" && !isForProgram ? String(node.value) : node.source?.trim();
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
