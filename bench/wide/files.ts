/** Ten times the size of a file, on its way in to an agent and out to a chat. */
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Simulator } from "@crumble/telegram/testing/simulator";
import { command } from "../harness/product.ts";
import { BenchError, figure, median, printTable, range, type Row } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { type Api, apiOf } from "./api-client.ts";
import { type Cost, costOfCommand, costToServer } from "./cost.ts";
import { withTelegram } from "./interfaces.ts";
import { both, type Pair, type Part, ratioRow, TENFOLD_AT_MOST } from "./measure.ts";

const MB = 1_000_000;
/** It loads all that a file needs, which would otherwise count as the next file's memory. */
const FIRST_FILE = 100_000;

interface Scene {
  readonly stage: Stage;
  readonly telegram: Simulator;
  readonly api: Api;
}

/** Prepares a transfer, and gives the function that makes it. */
type Transfer = (scene: Scene, bytes: Buffer) => () => Promise<unknown>;

const toAgent: Transfer = ({ stage: { discord, questions } }, bytes) => {
  const attachments = [discord.attachment("data.bin", bytes, "application/octet-stream")];
  return () =>
    questions.ask((tag) => discord.say(`@coder\nsay ${tag.replace("ask", "answer")}`, { attachments }));
};

/** `handOver` gives the file to the gateway. Telegram takes larger ones than Discord. */
const toTelegram =
  (handOver: Transfer): Transfer =>
  (scene, bytes) => {
    const run = handOver(scene, bytes);
    return async () => {
      const arrival = Promise.withResolvers<number | undefined>();
      scene.telegram.onSent = ({ file }) => arrival.resolve(file?.bytes.length);
      await run();
      if ((await arrival.promise) !== bytes.length) throw new BenchError("The file did not arrive whole.");
    };
  };

const asBody = toTelegram(
  ({ api }, bytes) =>
    () =>
      api("POST", "/api/adapters/telegram/send-file?name=data.bin", bytes),
);

const asBase64 = toTelegram(({ api }, bytes) => {
  const body = { file: { name: "data.bin", bytes: bytes.toString("base64") } };
  return () => api("POST", "/api/adapters/telegram/send", body);
});

/** A process keeps memory that it has once had, so only the first file of each size tells what it needs. */
const rowOf = async (label: string, megabytes: number, rounds: number, transfer: Transfer): Promise<Row> => {
  const costs: Pair<Array<Cost>> = [[], []];
  await withTelegram(async (stage, telegram) => {
    const scene = { stage, telegram, api: await apiOf(stage) };
    const costOf = (bytes: Buffer): Promise<Cost> => {
      const run = transfer(scene, bytes);
      return costToServer(stage.child, () => stage.child.expect("pass the file on", run()));
    };
    await costOf(randomBytes(FIRST_FILE));
    const files = both([megabytes, 10 * megabytes], (size) => randomBytes(size * MB));
    for (const side of range(rounds).flatMap(() => [0, 1] as const))
      costs[side].push(await costOf(files[side]));
  });
  const times = both(costs, (all) => median(all.map(({ ms }) => ms)));
  return [
    ...ratioRow(`${label}, ${megabytes} and ${10 * megabytes} MB`, times, TENFOLD_AT_MOST),
    ...both(costs, ([first]) => figure(first?.megabytes ?? NaN)),
  ];
};

export const files: Part = async (sizes) => {
  const rounds = Math.min(sizes.rounds, 3);
  const commandCosts = new Map<number, Cost>();
  const byCommand = toTelegram(({ stage }, bytes) => {
    const path = join(stage.folder, "data.bin");
    writeFileSync(path, bytes);
    const launch = command(stage, "send", "telegram", "--file", path);
    return async () => commandCosts.set(bytes.length, await costOfCommand(launch));
  });
  const rows = [
    await rowOf("From Discord to an agent, through the database", 2, rounds, toAgent),
    await rowOf("From Discord to an agent, straight to disk", 25, rounds, toAgent),
    await rowOf("To Telegram by `POST …/send-file`", 5, rounds, asBody),
    await rowOf("To Telegram by `POST …/send`, as Base64", 5, rounds, asBase64),
    await rowOf("To Telegram by `send --file`", 5, rounds, byCommand),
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
