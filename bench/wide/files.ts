/** Ten times the size of a file, on its way in to an agent and out to a chat. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentBot } from "@crumble/bots/testing/agent-bot";
import { newFolder } from "../harness/child.ts";
import { command, product } from "../harness/product.ts";
import { BenchError, figure, median, printTable, range, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { type Api, apiOf } from "./api-client.ts";
import { type Cost, costOfCommand, costToServer } from "./cost.ts";
import { connectTelegram } from "./interfaces.ts";
import { both, type Pair, type Part, ratioRow, TENFOLD_AT_MOST } from "./measure.ts";

const MB = 1_000_000;
/** It loads all that a file needs, which would otherwise count as the first file's memory. */
const FIRST_FILE = 100_000;

/** Prepares a transfer, and gives the function that makes it. */
type Transfer = (bytes: Buffer) => () => Promise<unknown>;

/** A process keeps memory that it has once had, so only the first file of each size tells what it needs. */
const rowOf = async (
  label: string,
  megabytes: number,
  rounds: number,
  cost: (bytes: Buffer) => Promise<Cost>,
): Promise<Row> => {
  await cost(randomBytes(FIRST_FILE));
  const files = both([megabytes, 10 * megabytes], (size) => randomBytes(size * MB));
  const costs: Pair<Array<Cost>> = [[], []];
  for (const side of range(rounds).flatMap(() => [0, 1] as const)) costs[side].push(await cost(files[side]));
  const [small, large] = both(costs, ([first]) => first?.megabytes ?? NaN);
  return [
    ...ratioRow(
      `${label}, ${megabytes} and ${10 * megabytes} MB`,
      both(costs, (all) => median(all.map(({ ms }) => ms))),
      TENFOLD_AT_MOST,
    ),
    figure(small),
    figure(large),
  ];
};

const serverRow = (
  label: string,
  megabytes: number,
  rounds: number,
  prepare: (stage: Stage, api: Api) => Promise<Transfer>,
): Promise<Row> =>
  onStage(product, async (stage) => {
    await stage.start();
    const transfer = await prepare(stage, await apiOf(stage));
    return rowOf(label, megabytes, rounds, (bytes) => {
      const run = transfer(bytes);
      return costToServer(stage.child, () => stage.child.expect("pass the file on", run()));
    });
  });

const toAgent = async ({ discord, questions }: Stage, api: Api): Promise<Transfer> => {
  const bot = agentBot(newFolder());
  await api("POST", "/api/bots", { bot });
  return (bytes) => {
    const attachments = [discord.attachment("data.bin", bytes, "application/octet-stream")];
    return () =>
      questions.ask((tag) => discord.say(`@${bot.id}\nsay ${tag.replace("ask", "answer")}`, { attachments }));
  };
};

const sendArguments = (stage: Stage, bytes: Buffer): Array<string> => {
  const path = join(stage.folder, "data.bin");
  writeFileSync(path, bytes);
  return ["send", "telegram", "--file", path];
};

export const files: Part = async (sizes) => {
  const rounds = Math.min(sizes.rounds, 3);
  await using simulators = new AsyncDisposableStack();
  /** Telegram takes the largest files. `send` hands one to the gateway. */
  const toChat =
    (send: (stage: Stage, api: Api, bytes: Buffer) => () => Promise<unknown>) =>
    async (stage: Stage, api: Api): Promise<Transfer> => {
      const telegram = await connectTelegram(stage, api);
      simulators.defer(() => telegram.stop());
      return (bytes) => {
        const run = send(stage, api, bytes);
        return async () => {
          const arrival = Promise.withResolvers<number | undefined>();
          telegram.onSent = ({ file }) => arrival.resolve(file?.bytes.length);
          await run();
          if ((await arrival.promise) !== bytes.length)
            throw new BenchError("The file did not arrive whole.");
        };
      };
    };
  const commandCosts = new Map<number, Cost>();
  const byCommand = toChat((stage, _api, bytes) => {
    const launch = command(stage, ...sendArguments(stage, bytes));
    return async () => commandCosts.set(bytes.length, await costOfCommand(launch));
  });
  const byJson = toChat((_stage, api, bytes) => {
    const body = { file: { name: "data.bin", bytes: bytes.toString("base64") } };
    return () => api("POST", "/api/adapters/telegram/send", body);
  });
  const byBody = toChat(
    (_stage, api, bytes) => () => api("POST", "/api/adapters/telegram/send-file?name=data.bin", bytes),
  );

  const rows = [
    await serverRow("From Discord to an agent, through the database", 2, rounds, toAgent),
    await serverRow("From Discord to an agent, straight to disk", 25, rounds, toAgent),
    await serverRow("To Telegram by `POST …/send-file`", 5, rounds, byBody),
    await serverRow("To Telegram by `POST …/send`, as Base64", 5, rounds, byJson),
    await serverRow("To Telegram by `send --file`", 5, rounds, byCommand),
  ];
  const commandMemory = (size: number): string =>
    figure((commandCosts.get(size)?.megabytes ?? NaN) - (commandCosts.get(FIRST_FILE)?.megabytes ?? NaN));
  printTable(
    "Files",
    [
      "Until it has arrived",
      "Small, ms",
      "Large, ms",
      "Ratio",
      `Within ${TENFOLD_AT_MOST}x`,
      "Small, MB",
      "Large, MB",
    ],
    rows,
    `MB is how far the server's memory rose. That of \`send --file\` itself rose by ${commandMemory(5 * MB)} and ${commandMemory(50 * MB)} MB. The times include the simulators' work.`,
  );
};
