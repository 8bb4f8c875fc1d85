/** A full store beside an empty one. */
import { runToEnd } from "../harness/child.ts";
import { command } from "../harness/product.ts";
import { figure, printTable, range, type Row } from "../harness/report.ts";
import type { Stage } from "../harness/stage.ts";
import { apiOf, READS } from "./api-client.ts";
import { both, type Part, type Sample, sampledRow, timing } from "./measure.ts";
import { BUSY_CHANNEL, onEmptyAndFull } from "./seed.ts";

const MOST = 1.2;

export const store: Part = ({ receipts, turns, rounds, samples }) =>
  onEmptyAndFull({ receipts, turns }, async (stages) => {
    const rows: Array<Row> = [];
    const add = async (label: string, count: number, sample: (stage: Stage) => Sample): Promise<void> =>
      void rows.push(await sampledRow(label, count, both(stages, sample), MOST));
    const addCommands = async (when: string): Promise<void> => {
      for (const name of ["status", "transcript", "doctor"]) {
        const runs = timing(stages, (stage) => runToEnd(command(stage, name)));
        rows.push(await sampledRow(`\`${name}\`, ${when}`, rounds, runs, MOST));
      }
    };

    await add("Start to first answer", rounds, (stage) => () => stage.stop().then(() => stage.start()));
    // Both get a page of rows to show, or the empty one would win by printing nothing.
    for (const stage of stages) for (const index of range(50)) await stage.latency(index % 40);
    let asked = 0;
    await add("Question to answer", samples, (stage) => () => stage.latency((asked++ >> 1) % 40));
    await add("The same, in a long conversation", samples, (stage) => () => {
      return stage.latency(BUSY_CHANNEL + ((asked++ >> 1) % 10));
    });

    const apis = await Promise.all([apiOf(stages[0]), apiOf(stages[1])]);
    for (const path of READS) {
      const calls = timing(apis, (api) => api("GET", path));
      rows.push(await sampledRow(`\`GET ${path}\``, samples, calls, MOST));
    }
    await addCommands("with a server");
    for (const stage of stages) await stage.stop();
    await addCommands("without");

    printTable(
      `A store with ${figure(receipts)} receipts and ${figure(turns)} transcript entries`,
      ["Median, ms", "Empty", "Full", "Ratio", `Within ${MOST}x`],
      rows,
      "The empty store holds only this run's messages. In a long conversation, the full one sends the model more history.",
    );
  });
