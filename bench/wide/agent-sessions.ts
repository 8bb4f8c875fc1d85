/** An agent with many sessions, each of which has had a turn in a chat of its own. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { databaseOf } from "../harness/product.ts";
import { figure, printTable, range, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { exchange, folderOf, turn, withAgent } from "./agent-stage.ts";
import { both, type Pair, type Part, sampledRow, TENFOLD_AT_MOST } from "./measure.ts";
import { copyRows, SEEDED_ABOVE } from "./seed.ts";

const SESSIONS: Pair<number> = [1000, 10_000];
const TURNS_EACH = 5;

/** Half of the sessions began in the DM, which has since left them. */
const startWith = async (stage: Stage, sessions: number): Promise<void> => {
  await stage.connect();
  await turn(stage);
  await stage.stop();
  for (const index of range(sessions)) writeFileSync(join(folderOf(stage), `s${index}.session`), "A title;");
  {
    using database = new DatabaseSync(databaseOf(stage));
    const index = `(n % ${sessions})`;
    const session_id = `'s' || ${index}`;
    copyRows(database, "agent_sessions", sessions, { session_id, channel_id: `'chat-' || ${index}` });
    copyRows(database, "turns", TURNS_EACH * sessions, {
      id: `${SEEDED_ABOVE} + n`,
      request_id: `request_id || '-' || n`,
      session_id,
      channel_id: `IIF(n % 2, channel_id, 'chat-' || ${index})`,
    });
  }
  await stage.connect();
};

export const agentSessions: Part = ({ rounds, samples }) =>
  onStage(withAgent(), (few) =>
    onStage(withAgent(), async (many) => {
      await startWith(few, SESSIONS[0]);
      await startWith(many, SESSIONS[1]);
      const row = (label: string, count: number, sample: (stage: Stage) => Promise<number>): Promise<Row> =>
        sampledRow(
          label,
          count,
          both([few, many], (stage) => () => sample(stage)),
          TENFOLD_AT_MOST,
        );
      const rows = [
        await row("A turn", samples, (stage) => turn(stage)),
        await row("`/status`", samples, (stage) => exchange(stage, "/status", /session/)),
        await row("`/sessions`", rounds, (stage) => exchange(stage, "/sessions", /^15\. /m)),
        await row("`/resume 9`", rounds, (stage) => exchange(stage, "/resume 9", /now continues/)),
        await row(
          "`/new`, and a turn",
          rounds,
          async (stage) => (await exchange(stage, "/new", /fresh/i)) + (await turn(stage)),
        ),
      ];
      printTable(
        `An agent with ${both(SESSIONS, figure).join(" and ")} sessions and chats`,
        ["Median, ms", "1x", "10x", "Ratio", `Within ${TENFOLD_AT_MOST}x`],
        rows,
        "`/sessions` and `/resume` include the time that the agent takes to list its sessions.",
      );
    }),
  );
