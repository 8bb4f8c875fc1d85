/** A small and a large exchange through each way in. */
import { createInterface } from "node:readline";
import { startSimulator } from "@crumble/telegram/testing/simulator";
import { runToEnd } from "../harness/child.ts";
import { BOT_ID, command, product } from "../harness/product.ts";
import { answerTo } from "../harness/questions.ts";
import { figure, printTable, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { onHost } from "./accounts.ts";
import { apiOf, askByApi } from "./api-client.ts";
import { both, filled, type Pair, type Part, PROSE, sampledRow, timing } from "./measure.ts";

/** The large one is as many messages as Discord gets before an answer becomes a file. */
const ANSWER: Pair<number> = [140, 14_000];
const QUESTION: Pair<number> = [40, 4000];
const LONG_QUESTION: Pair<number> = [300, 30_000];

const print = (title: string, rows: ReadonlyArray<Row>): void =>
  printTable(title, ["Median, ms", "Small", "Large", "Ratio"], rows);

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

export const discord: Part = ({ samples }) =>
  onStage(product, async (stage) => {
    await stage.start();
    const { discord, questions, child } = stage;
    const attach = (content: string): Promise<number> => {
      const attachments = [discord.attachment("notes.txt", content, "text/plain")];
      return child.expect(
        "answer",
        questions.ask((text) => discord.say(text, { attachments })),
      );
    };
    print("Discord", [
      ...(await exchanges(stage, QUESTION, samples, (more) => stage.latency(0, more))),
      await textRow("An attached file", [5000, 500_000], samples, attach),
    ]);
  });

export const telegram: Part = ({ samples }) =>
  onStage(product, async (stage) => {
    const telegram = await startSimulator();
    telegram.onSent = ({ text }) => stage.questions.hear(text);
    await stage.start();
    const api = await apiOf(stage);
    // The address comes first, so that the token never has another.
    await api("PATCH", "/api/adapters/telegram", {
      settings: { "telegram:apiUrl": telegram.apiUrl, "telegram:paceSends": false },
      config: { enabled: true, ownerId: String(telegram.ids.owner), allowDirectMessages: true },
    });
    await runToEnd(command(stage, "secret", "set", "telegram:token"), telegram.token);
    await stage.child.expect("connect", telegram.connected());
    const ask = (more: string): Promise<number> =>
      stage.child.expect(
        "answer",
        stage.questions.ask((text) => telegram.say(text + more)),
      );
    print("Telegram", await exchanges(stage, QUESTION, samples, ask));
    await telegram.stop();
  });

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
