/** Ten times the sends, prompts, schedules and hooks, through the API, the commands and the library. */
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { newFolder, runToEnd, timed } from "../harness/child.ts";
import { command, databaseOf } from "../harness/product.ts";
import { figure, printTable, range, type Row } from "../harness/report.ts";
import { CHANNELS, type Stage } from "../harness/stage.ts";
import { type Api, apiOf } from "./api-client.ts";
import { inTurn, type Pair, type Part, ratioRow, sampledRow, TENFOLD_AT_MOST, timing } from "./measure.ts";
import { onEmptyAndFull } from "./seed.ts";

/** Calls that are not timed. Compiling the code would otherwise slow the small case, and flatter the ratio. */
const WARM_UP = 50;
const YEARLY = "0 9 1 1 *";

interface Side {
  readonly stage: Stage;
  readonly api: Api;
  readonly count: number;
  /** One for each text that is to reach the chat. */
  readonly arrivals: Array<Promise<number>>;
}

const tagged = ({ stage, arrivals }: Side): string => {
  let tag = "";
  arrivals.push(stage.questions.ask((text) => (tag = text)));
  return tag;
};

const orderOf = ({ stage }: Side, index: number, prompt: string): object => ({
  prompt,
  channelId: stage.discord.ids.channels[index % CHANNELS],
});

const CALLS: Record<string, (side: Side, index: number) => object> = {
  "/api/adapters/discord/send": (side) => ({ text: tagged(side).replace("ask", "answer") }),
  "/api/adapters/discord/ask": (side, index) => orderOf(side, index, tagged(side)),
  "/api/schedules": (side, index) => ({ adapterId: "discord", cron: YEARLY, ...orderOf(side, index, "Hi") }),
  "/api/hooks": (side, index) => ({ adapterId: "discord", name: `h${index}`, ...orderOf(side, index, "Hi") }),
};

const READS = ["/api/status", "/api/overview", "/api/schedules", "/api/hooks"];

const ADDING_COMMANDS = [
  "send discord",
  "ask discord",
  "schedule add discord --at 2099-01-01T09:00",
  "hook add RUN discord",
];
const READING_COMMANDS = ["status", "schedule list", "hook list", "transcript"];

/** Ten calls of the large side follow each one of the small, so that a busy moment costs both alike. */
const fill = async (sides: Pair<Side>): Promise<Array<Row>> => {
  const rows: Array<Row> = [];
  for (const [path, bodyOf] of Object.entries(CALLS)) {
    let index = 0;
    const post = async (side: Side, times: number): Promise<void> => {
      for (let left = times; left > 0; left--) await side.api("POST", path, bodyOf(side, index++));
    };
    await inTurn(sides, (side) => post(side, WARM_UP));
    let [small, large] = [0, 0];
    for (let left = sides[0].count; left > 0; left -= 20) {
      small += await timed(() => post(sides[0], Math.min(left, 20)));
      large += await timed(() => post(sides[1], 10 * Math.min(left, 20)));
    }
    rows.push(ratioRow(`\`POST ${path}\`, all`, [small, large], TENFOLD_AT_MOST));
  }
  return rows;
};

const deliverAll = async ({ stage, arrivals }: Side): Promise<number> => {
  await runToEnd(command(stage, "secret", "set", "discord:token"), stage.discord.token);
  await stage.child.expect("connect", stage.discord.connected());
  return timed(() => stage.child.expect("deliver", Promise.all(arrivals.splice(0))));
};

/** No test can wait for a date, so the stored times are moved. */
const runAllSchedules = async (side: Side): Promise<number> => {
  const { stage, arrivals } = side;
  await stage.stop();
  {
    using database = new DatabaseSync(databaseOf(stage));
    const update = database.prepare("UPDATE schedules SET next_at = ?, prompt = ? WHERE id = ?");
    database.exec("BEGIN");
    for (const index of range(side.count)) update.run(Date.now(), tagged(side), index + 1);
    database.exec("COMMIT");
  }
  return timed(() => stage.connect().then(() => stage.child.expect("answer", Promise.all(arrivals))));
};

const commandRow = (line: string, sides: Pair<Side>, rounds: number, most: number): Promise<Row> => {
  let runs = 0;
  const samples = timing(sides, ({ stage }) =>
    runToEnd(command(stage, ...line.replace("RUN", `run-${runs++}`).split(" ")), "Hello"),
  );
  return sampledRow(`\`${line.replace(/ (RUN )?discord.*/, "")}\`, once`, rounds, samples, most);
};

const libraryRows = async (count: number): Promise<Array<Row>> => {
  const args = [join(import.meta.dirname, "queue-host.js"), String(WARM_UP), String(count)];
  return (await runToEnd({ args, cwd: newFolder() }))
    .split("\n")
    .filter((line) => line.startsWith('["'))
    .map((line): [string, Pair<number>] => JSON.parse(line))
    .map(([name, times]) => ratioRow(`\`${name}\`, all`, times, TENFOLD_AT_MOST));
};

export const queues: Part = ({ queued, rounds }) =>
  onEmptyAndFull({ receipts: 0, turns: 0 }, async (stages) => {
    const sides = await inTurn(stages, async (stage): Promise<Side> => {
      await stage.start();
      await runToEnd(command(stage, "secret", "unset", "discord:token"));
      return {
        stage,
        api: await apiOf(stage),
        count: stage === stages[0] ? queued : 10 * queued,
        arrivals: [],
      };
    });
    const rows = await fill(sides);
    for (const path of READS) {
      const samples = timing(sides, ({ api }) => api("GET", path));
      rows.push(await sampledRow(`\`GET ${path}\`, once`, rounds, samples, TENFOLD_AT_MOST));
    }
    const fewRounds = Math.min(rounds, 3);
    for (const line of ADDING_COMMANDS)
      rows.push(await commandRow(line, sides, fewRounds, TENFOLD_AT_MOST / 10));
    for (const line of READING_COMMANDS) rows.push(await commandRow(line, sides, fewRounds, TENFOLD_AT_MOST));
    rows.push(
      ratioRow("Delivering all, once Discord is back", await inTurn(sides, deliverAll), TENFOLD_AT_MOST),
      ratioRow("A start with all schedules due", await inTurn(sides, runAllSchedules), TENFOLD_AT_MOST),
      ...(await libraryRows(queued)),
    );
    printTable(
      "Sends, prompts, schedules and hooks",
      ["ms", `${figure(queued)} of each`, figure(10 * queued), "Ratio", "In proportion"],
      rows,
      `Discord is not connected while they are queued. In proportion is within ${TENFOLD_AT_MOST}x, and within ${TENFOLD_AT_MOST / 10}x for a command that adds one more.`,
    );
  });
