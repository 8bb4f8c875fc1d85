/** What a chat can do besides asking and answering, on a small and a large input, for any platform. */
import { spoken } from "@crumble/bots/testing/transcription-server";
import { lines, pdfOf } from "@crumble/gateway/testing/pdf";
import { timed } from "../harness/child.ts";
import { answerTo } from "../harness/questions.ts";
import { figure, range, type Row } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { both, filled, type Pair, PROSE, sampledRow } from "./measure.ts";
import { nextSent, type Platform } from "./platforms.ts";

const PNG_HEADER = Buffer.from("89504e470d0a1a0a0000000d49484452000004000000030008020000", "hex");
const PAGE = lines(...range(40).map((line) => `Line ${line} of a page that is full of plain words.`));
/** Each kind of mark that a platform has to redraw. */
const MARKDOWN = [
  "## A heading\n\nSome **bold**, _slanted_ and `code`, with a [link](https://example.com/a_b).\n",
  "- One\n  - Two & <three>\n\n> A quote\n\n| Name | Count |\n|---|--:|\n| 日本語 | 12 |\n",
  "```ts\nconst a = b < c;\n```\n\n",
].join("\n");

export const markdownOf = (length: number): string => MARKDOWN.repeat(length / MARKDOWN.length);

/** The stage needs the scripted agent as `coder`, and a transcription server. */
export const featureRows = async (stage: Stage, platform: Platform, count: number): Promise<Array<Row>> => {
  const { child, model, questions } = stage;
  const { simulator, slash, paste } = platform;
  const rows: Array<Row> = [];

  /** `what` has `#` for the two sizes. The input is made beforehand, and `sample` gives the time that counts. */
  const add = async <A>(
    what: string,
    sizes: Pair<number>,
    make: (size: number) => A,
    sample: (input: A) => Promise<number>,
  ): Promise<void> => {
    const label = what.replace("#", both(sizes, figure).join(" and "));
    const samples = both(
      both(sizes, make),
      (input) => () => child.expect(`handle "${label}"`, sample(input)),
    );
    rows.push(await sampledRow(label, count, samples));
  };
  const prose = (length: number): string => filled(PROSE, length).trim();
  /** The time until the answer to the tag that `act` is given. */
  const answered = (act: (tag: string) => unknown): Promise<number> => timed(() => questions.ask(act));
  const shown = (pattern: RegExp, act: () => unknown): Promise<number> =>
    timed(() => Promise.all([nextSent(simulator, ({ text }) => pattern.test(text)), act()]));
  const attach = (name: string) => async (bytes: Uint8Array) => {
    // Otherwise the model would be sent the earlier files again, and both sizes would take as long.
    await shown(/fresh/i, () => platform.say(`${slash}new`));
    return answered((tag) => platform.attach(tag, name, bytes));
  };

  await add("An answer of # characters of dense Markdown", [500, 10_000], markdownOf, (text) => {
    model.script((call) => text + answerTo(call));
    return answered(platform.say);
  });
  await add("A forward of # characters, with a comment", [40, 4000], prose, (words) =>
    answered((tag) => platform.forward(words, tag)),
  );
  if (paste)
    await add("A paste of # characters, which the app cuts", [5000, 50_000], prose, (text) =>
      answered((tag) => paste(`${text} ${tag}`)),
    );
  await add("An edit of # characters that comes too late, to its notice", [40, 4000], prose, async (text) => {
    let edit: ReturnType<Platform["say"]> | undefined;
    await answered((tag) => (edit = platform.say(tag)));
    return shown(/your edit/, () => edit?.(text));
  });
  await add("A text file of # kB", [5, 500], (size) => Buffer.from(prose(900 * size)), attach("notes.txt"));
  await add(
    "An image of # kB",
    [50, 5000],
    (size) => Buffer.concat([PNG_HEADER], 1000 * size),
    attach("a.png"),
  );
  await add(
    "A PDF of # pages",
    [2, 200],
    (pages) => pdfOf(range(pages).map(() => PAGE)),
    attach("paper.pdf"),
  );
  await add(
    "A voice note of # words",
    [10, 1000],
    (words) => "word ".repeat(words),
    (words) => answered((tag) => platform.speak(spoken(words + tag))),
  );
  await add("An agent's turn with # approvals, each allowed at once", [1, 10], range, (calls) =>
    shown(/Done\./, async () => {
      platform.say(`@coder ${calls.map((call) => `touchQuietly file-${call}\n`).join("")}say Done.`);
      for (const _ of calls) await platform.pressNext("Allow");
    }),
  );
  const commands = both(
    ["bots", "status"],
    (name) => () =>
      child.expect(
        "respond",
        shown(/helper/, () => platform.say(slash + name)),
      ),
  );
  return [...rows, await sampledRow("The commands `bots` and `status`", count, commands)];
};
