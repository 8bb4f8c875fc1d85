/** Whether memory stays flat. */
import { NO_REQUEST_LIMIT, product } from "../harness/product.ts";
import { figure, printTable, range, type Row, verdict } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { apiOf } from "./api-client.ts";
import type { Part } from "./measure.ts";

const MOST = 1.1;
const STEPS = 5;
const BATCH = 500;
const HEAD = [
  "MB after",
  ...range(STEPS).map((step) => `${(100 * (step + 1)) / STEPS}%`),
  "Last to first",
  `Within ${MOST}x`,
];
const NOTE = "Live is the heap and its buffers after a full collection.";

/** Reads memory after each of `STEPS` calls of `step`. */
const watch = async (stage: Stage, label: string, step: () => Promise<void>): Promise<Array<Row>> => {
  const series = { resident: [] as Array<number>, live: [] as Array<number> };
  while (series.live.length < STEPS) {
    await step();
    series.live.push(await stage.child.probe("liveMegabytes"));
    series.resident.push(stage.usage().megabytes);
  }
  return Object.entries(series).map(([kind, values]) => {
    const ratio = (values.at(-1) ?? NaN) / (values[0] ?? NaN);
    return [
      `${label}, ${kind}`,
      ...values.map((value) => figure(value)),
      figure(ratio, "x"),
      verdict(ratio <= MOST),
    ];
  });
};

export const messages: Part = (sizes) =>
  onStage(product, async (stage) => {
    await stage.start({ probed: true });
    const rows = await watch(stage, "Messages", async () => {
      for (let left = Math.ceil(sizes.messages / STEPS); left > 0; left -= BATCH) {
        const size = Math.min(left, BATCH);
        if ((await stage.burst(size)).length < size) throw stage.child.failure("lost a message");
        stage.discord.calls.length = 0;
      }
    });
    printTable(`Memory over ${figure(sizes.messages)} messages`, HEAD, rows, NOTE);
  });

export const reconnects: Part = (sizes) =>
  onStage(product, async (stage) => {
    const { discord } = stage;
    const { counts } = discord;
    await stage.start({ probed: true, env: { BENCH_SKIP_WAITS: "1" } });
    const api = await apiOf(stage);
    const repeatedly = (reconnect: () => Promise<unknown>) => async (): Promise<void> => {
      for (const index of range(Math.ceil(sizes.reconnects / STEPS))) {
        // Or the day's sessions would run out.
        counts.identifies = counts.resumes = 0;
        await reconnect();
        await stage.child.expect(
          "reconnect",
          discord.waitFor(() => counts.identifies + counts.resumes > 0),
        );
        await stage.latency(index % 10);
      }
    };

    let changes = 0;
    const renew = (): Promise<unknown> =>
      api("PATCH", "/api/adapters/discord", {
        settings: { "discord:requestsPerSecond": NO_REQUEST_LIMIT + ++changes },
      });
    const cut = (): Promise<void> => stage.child.probe("skipReconnectWait").then(() => discord.disconnect());
    const rows = [
      ...(await watch(stage, "A new client", repeatedly(renew))),
      ...(await watch(stage, "A cut socket", repeatedly(cut))),
    ];
    printTable(
      `Memory over ${figure(sizes.reconnects)} reconnects of each kind`,
      HEAD,
      rows,
      `${NOTE} A changed setting makes a new client. The waits after a cut socket are skipped.`,
    );
  });
