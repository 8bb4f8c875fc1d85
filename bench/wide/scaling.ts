/** Work that must grow no faster than its input, on awkward text. */
import { redrawTables } from "@crumble/gateway/text/tables";
import { route } from "@crumble/gateway/intake/routing";
import { split } from "@crumble/gateway/text/split";
import { markdownBlock } from "@crumble/slack/blocks";
import { toHtml } from "@crumble/telegram/render";
import { product } from "../harness/product.ts";
import { printTable, range, type Row } from "../harness/report.ts";
import { onStage } from "../harness/stage.ts";
import { both, filled, type Pair, type Part, PROSE, type Sample, sampledRow } from "./measure.ts";

/** Linear is 10x, and quadratic 100x. The rest is room for noise. */
const MOST = 15;
const HEAD = ["Median, ms", "1x", "10x", "Ratio", `Within ${MOST}x`];
const SAMPLE_MS = 30;

const tenfold = (size: number): Pair<number> => [size, 10 * size];

/** Repeats work that is too quick to time once. */
const repeated =
  (work: () => unknown): Sample =>
  async () => {
    const began = performance.now();
    let runs = 0;
    do {
      work();
      runs++;
    } while (performance.now() - began < SAMPLE_MS);
    return (performance.now() - began) / runs;
  };

/** Each input is made from a size. */
const scaling =
  <A>(
    title: string,
    size: number,
    inputs: Record<string, (size: number) => A>,
    work: (input: A) => unknown,
  ): Part =>
  async ({ rounds }) => {
    const rows: Array<Row> = [];
    for (const [label, make] of Object.entries(inputs)) {
      const samples = both(both(tenfold(size), make), (input) => repeated(() => work(input)));
      rows.push(await sampledRow(label, rounds, samples, MOST));
    }
    printTable(title, HEAD, rows);
  };

const TEXTS: Record<string, (length: number) => string> = {
  Prose: (length) => filled(PROSE, length),
  "One word": (length) => filled("x", length),
  "White space": (length) => `a${filled(" \t", length)}b`,
  "Empty lines": (length) => `a${filled("\r\n", length)}b`,
  "Joined emoji": (length) => filled("👨‍👩‍👧‍👦", length),
  Flags: (length) => filled("🇳🇿", length),
  "One letter with endless accents": (length) => `e${filled("\u0301", length)}`,
  "A fence that never closes": (length) => `\`\`\`js\n${filled("let a = 1;\n", length)}`,
  "Many fences": (length) => filled("```\na\n```\n", length),
  Backticks: (length) => filled("`", length),
  "Marks that never close": (length) => filled("**a [b](c `d ||e <", length),
  "Nested quotes": (length) => `${filled("> ", length)}a`,
};

export const splitting = scaling("Splitting 20,000 characters", 20_000, TEXTS, (text) => split(text, 2000));

/** A message's worth at 10x, which is the most that an adapter is given at once. */
const formatting = (platform: string, work: (text: string) => unknown): Part =>
  scaling(
    `Formatting 400 characters for ${platform}`,
    400,
    {
      ...TEXTS,
      Mentions: (length) => filled("@ada <@U12345678> ", length),
      "Emphasis that never closes": (length) => filled("*a _b ~~c ", length),
      "Links that never close": (length) => filled("[", length),
      "Bare addresses": (length) => filled("a.b@c.de https://a.bc/d ", length),
    },
    work,
  );

export const telegramFormatting = formatting("Telegram", toHtml);
export const slackFormatting = formatting("Slack", markdownBlock);

const TABLE_HEAD = "| a | b |\n|---|--:|\n";

export const tables = scaling(
  "Redrawing tables in 20,000 characters",
  20_000,
  {
    "A long table": (length) => TABLE_HEAD + filled("| 日本語 | **1** 👍🏽 |\n", length),
    "A wide table": (length) =>
      ["| a ", "|---", "| 1 "].map((cell) => `${filled(cell, length / 4)}|\n`).join(""),
    "A wide head over short rows": (length) =>
      ["| a ", "|---"].map((cell) => `${filled(cell, length / 4)}|\n`).join("") +
      filled("| 1 |\n", length / 2),
    "Many tables": (length) => filled(`${TABLE_HEAD}| 1 | 2 |\n\n`, length),
    "One huge cell": (length) => `${TABLE_HEAD}| ${filled("**a [b](c `d ", length)} | 2 |\n`,
    "A cell of spaces": (length) => `${TABLE_HEAD}| a${filled(" ", length)}b | 2 |\n`,
    "Only bars": (length) => filled("|", length),
    "Escaped bars": (length) => TABLE_HEAD + filled("\\|", length),
    "Only rules": (length) => filled("|---|---|\n", length),
    "A rule that is none": (length) => `| a |\n|${filled("- ", length)}x\n`,
  },
  redrawTables,
);

const among = (count: number, text: string): Parameters<typeof route>[0] => ({
  text,
  bots: range(count).map((index) => ({ id: `bot-${index}`, name: `Straße ${index}`, enabled: true })),
  aliases: Object.fromEntries(range(count).map((index) => [`b${index}`, `bot-${index}`])),
});

export const routing = scaling(
  "Routing 3,000 characters, or among 10 bots",
  10,
  {
    "A handle, then prose": (size) => among(10, `@bot-1 ${filled(PROSE, 300 * size)}`),
    "White space, then a handle": (size) => among(10, `${filled(" ", 300 * size)}@bot-1`),
    "A handle of accents": (size) => among(10, `@e${filled("\u0301\u0323", 300 * size)}`),
    "A handle of ligatures": (size) => among(10, `@${filled("ﷺ", 300 * size)}`),
    "More bots and aliases": (size) => among(size, "@STRASSE 7 hello"),
  },
  route,
);

export const catchUp: Part = async ({ missed, rounds }) => {
  const awkward = Object.values(TEXTS).map((make) => make(500));
  /** From the connection to the last answer. Someone else has written between each two questions. */
  const after = (count: number, channels: number): Promise<number> =>
    onStage(product, async (stage) => {
      const { discord } = stage;
      await stage.start();
      await stage.stop();
      const answers = range(count).map((index) => {
        const channel = index % channels;
        discord.say(PROSE, { channelId: discord.ids.channels[channel], authorId: discord.ids.stranger });
        return stage.ask(channel, ` ${awkward[index % awkward.length]}`, false);
      });
      await stage.connect();
      const began = performance.now();
      await stage.child.expect("catch up", Promise.all(answers));
      return performance.now() - began;
    });

  const rows: Array<Row> = [];
  for (const channels of [1, 50]) {
    const samples = both(tenfold(missed), (count) => () => after(count, channels));
    rows.push(
      await sampledRow(channels === 1 ? "In one channel" : `In ${channels} channels`, rounds, samples, MOST),
    );
  }
  printTable(`Catching up on ${missed} messages`, HEAD, rows);
};
