/** A small and a large exchange through each way in. */
import { createInterface } from "node:readline";
import { startTranscriptionServer } from "@crumble/bots/testing/transcription-server";
import { startSimulator as startSlack } from "@crumble/slack/testing/simulator";
import { type Simulator, startSimulator as startTelegram } from "@crumble/telegram/testing/simulator";
import { runToEnd } from "../harness/child.ts";
import { BOT_ID, command, product } from "../harness/product.ts";
import { answerTo } from "../harness/questions.ts";
import { figure, printTable, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { onHost } from "./accounts.ts";
import { productWith } from "./agent-stage.ts";
import { apiOf, askByApi } from "./api-client.ts";
import { featureRows } from "./features.ts";
import { both, filled, type Pair, type Part, PROSE, sampledRow, timing } from "./measure.ts";
import { onDiscord, onSlack, onTelegram, type Platform } from "./platforms.ts";

/** The large one is as many messages as Discord gets before an answer becomes a file. */
const ANSWER: Pair<number> = [140, 14_000];
const QUESTION: Pair<number> = [40, 4000];
const LONG_QUESTION: Pair<number> = [300, 30_000];

const print = (title: string, rows: ReadonlyArray<Row>, note?: string): void =>
  printTable(title, ["Median, ms", "Small", "Large", "Ratio"], rows, note);

/** `work` gets a text of each length. */
const textRow = (
  what: string,
  lengths: Pair<number>,
  count: number,
  work: (text: string) => unknown,
): Promise<Row> =>
  sampledRow(
    `${what} of ${figure(lengths[0])} and ${figure(lengths[1])} characters`,
    count,
    timing(
      both(lengths, (length) => ` ${filled(PROSE, length - 1)}`),
      work,
    ),
  );

/** `ask` adds its text to a question, and waits for the answer's end. */
const exchanges = async (
  { model }: Stage,
  question: Pair<number>,
  count: number,
  ask: (more: string) => Promise<unknown>,
): Promise<Array<Row>> => {
  const rows = [
    await textRow("A question", question, count, ask),
    await textRow("An answer", ANSWER, count, (text) => {
      model.reply = (call) => `${text} ${answerTo(call)}`;
      return ask("");
    }),
  ];
  model.reply = answerTo;
  return rows;
};

interface SetUp {
  readonly id: string;
  readonly ownerId: string;
  readonly settings: object;
  readonly secrets: Readonly<Record<string, string>>;
  readonly connected: () => Promise<unknown>;
}

/** A gateway with a model, an agent and a transcription server, on Discord and any further platform. */
const onEquipped = async (setUp: SetUp | undefined, use: (stage: Stage) => Promise<void>): Promise<void> => {
  const ears = await startTranscriptionServer();
  const prepare = productWith(({ bots, adapters, settings }, agent) => ({
    bots: [...bots, agent],
    transcription: { baseUrl: ears.baseUrl, model: "test" },
    adapters: {
      discord: { ...adapters.discord, defaultBotId: BOT_ID },
      ...(setUp && {
        [setUp.id]: {
          enabled: true,
          ownerId: setUp.ownerId,
          allowDirectMessages: true,
          defaultBotId: BOT_ID,
        },
      }),
    },
    settings: { ...settings, ...setUp?.settings },
  }));
  await onStage(prepare, async (stage) => {
    for (const [name, secret] of Object.entries(setUp?.secrets ?? {}))
      await runToEnd(command(stage, "secret", "set", name), secret);
    await stage.start();
    if (setUp) await stage.child.expect("connect", setUp.connected());
    await use(stage);
  }).finally(ears.close);
};

/** `counts` are the samples of a plain exchange, and of each other feature. */
const platformRows = async (stage: Stage, platform: Platform, counts: Pair<number>): Promise<Array<Row>> => {
  const ask = (more: string): Promise<number> =>
    stage.child.expect(
      "answer",
      stage.questions.ask((text) => platform.say(text + more)),
    );
  return [
    ...(await exchanges(stage, QUESTION, counts[0], ask)),
    ...(await featureRows(stage, platform, counts[1])),
  ];
};

export const discord: Part = ({ samples, rounds }) =>
  onEquipped(undefined, async (stage) =>
    print("Discord", await platformRows(stage, onDiscord(stage.discord), [samples, rounds])),
  );

/** Such a gateway, with Telegram as the further platform. */
export const withTelegram = async (
  use: (stage: Stage, telegram: Simulator) => Promise<void>,
): Promise<void> => {
  const telegram = await startTelegram();
  const setUp = {
    id: "telegram",
    ownerId: String(telegram.ids.owner),
    settings: { "telegram:apiUrl": telegram.apiUrl, "telegram:paceSends": false },
    secrets: { "telegram:token": telegram.token },
    connected: telegram.connected,
  };
  await onEquipped(setUp, (stage) => use(stage, telegram)).finally(telegram.stop);
};

export const telegram: Part = ({ rounds }) =>
  withTelegram(async (stage, telegram) => {
    telegram.onSent = ({ text }) => stage.questions.hear(text);
    const count = Math.min(rounds, 3);
    print(
      "Telegram",
      await platformRows(stage, onTelegram(telegram), [count, count]),
      "A message waits 250 ms for the rest of a paste or a forward, and a piece of a cut paste waits a second. That is included, and is why there are few samples.",
    );
  });

export const slack: Part = async ({ samples, rounds }) => {
  const slack = await startSlack();
  const setUp = {
    id: "slack",
    ownerId: slack.ids.owner,
    settings: { "slack:apiUrl": slack.apiUrl, "slack:paceSends": false },
    secrets: { "slack:token": slack.token, "slack:appToken": slack.appToken },
    connected: slack.connected,
  };
  await onEquipped(setUp, async (stage) => {
    slack.onSent = ({ text }) => stage.questions.hear(text);
    print("Slack", await platformRows(stage, onSlack(slack), [samples, rounds]));
  }).finally(slack.stop);
};

export const terminal: Part = ({ samples }) =>
  onStage(product, async (stage) => {
    await stage.connect(command(stage, "--port", "0"));
    const { child, questions } = stage;
    createInterface(child.process.stdout).on("line", (line) => questions.hear(line));
    const type = (text: string): unknown => child.process.stdin.write(`${text.replaceAll("\n", " ")}\n`);
    const ask = (more: string): Promise<number> =>
      child.expect(
        "answer",
        questions.ask((text) => type(text + more)),
      );
    print("The terminal", await exchanges(stage, LONG_QUESTION, samples, ask));
  });

export const api: Part = ({ samples }) =>
  onStage(product, async (stage) => {
    await stage.start();
    const call = await apiOf(stage);
    const rows = await exchanges(stage, LONG_QUESTION, samples, (more) => askByApi(call, `Hello${more}`));
    const send = (text: string): Promise<number> =>
      stage.child.expect(
        "deliver",
        stage.questions.ask((tag) =>
          call("POST", "/api/adapters/discord/send", { text: `${text} ${tag.replace("ask", "answer")}` }),
        ),
      );
    const page = timing([2, 200], (limit) => call("GET", `/api/bots/${BOT_ID}/turns?limit=${limit}`));
    print("The HTTP API", [
      ...rows,
      await sampledRow("A transcript page of 2 and up to 200 such turns", samples, page),
      await textRow("Delivering a text", ANSWER, samples, send),
    ]);
  });

export const library: Part = ({ samples }) =>
  onHost(1, async ({ ask }) =>
    print("The library", [await textRow("A question, and its echo,", QUESTION, samples, ask)]),
  );
