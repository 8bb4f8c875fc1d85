/** What the gateway adds to an agent's turn, over speaking the Agent Client Protocol to the same agent. */
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Child, newFolder, timed } from "../harness/child.ts";
import { figure, printTable, type Row, verdict } from "../harness/report.ts";
import { onStage } from "../harness/stage.ts";
import { agentIn, FENCE_NOTE, folderOf, turn, withAgent } from "./agent-stage.ts";
import { medians, type Pair, type Part, type Sample } from "./measure.ts";
import { makeRepository } from "./repositories.ts";

const MOST_MS = { warm: 10, cold: 100 };
/** Lets what a sample has set off come to rest, such as the end of the agent that has been idle longest. */
const REST_MS = 150;

interface Direct {
  readonly prompt: () => Promise<unknown>;
  readonly stop: () => Promise<void>;
}

/** The least that a client can do: lines of JSON, unchecked, to an agent without a fence. */
const startDirectly = async (cwd: string): Promise<Direct> => {
  const { command, env } = agentIn(cwd);
  const child = new Child({ args: command.slice(1), cwd, env });
  const open = new Map<number, (reply: { result?: { sessionId?: string } }) => void>();
  createInterface(child.process.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    open.get(message.id)?.(message);
  });
  const request = async (method: string, params: object): Promise<{ sessionId?: string }> => {
    const id = open.size;
    const reply = new Promise<{ result?: object }>((resolve) => open.set(id, resolve));
    child.process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    const { result } = await child.expect(`reply to ${method}`, reply);
    if (!result) throw child.failure(`refused ${method}`);
    return result;
  };
  await request("initialize", { protocolVersion: 1 });
  const { sessionId } = await request("session/new", { cwd, mcpServers: [] });
  return {
    prompt: () => request("session/prompt", { sessionId, prompt: [{ type: "text", text: "say Done." }] }),
    stop: () => child.stop(),
  };
};

const coldDirectly: Sample = async () => {
  const folder = newFolder();
  await sleep(REST_MS);
  const began = performance.now();
  const agent = await startDirectly(folder);
  await agent.prompt();
  const took = performance.now() - began;
  await agent.stop();
  return took;
};

const addedRow = async (label: string, count: number, samples: Pair<Sample>, most: number): Promise<Row> => {
  const [directly, through] = await medians(count, samples);
  const added = through - directly;
  return [label, figure(directly), figure(through), figure(added), figure(most), verdict(added <= most)];
};

export const agentTurns: Part = ({ rounds, samples }) =>
  onStage(withAgent({ worktrees: true }), async (stage) => {
    const { discord } = stage;
    await makeRepository(folderOf(stage), 100);
    const channels = discord.ids.channels.values();
    /** Each chat has a process of its own, so a new chat has none yet. */
    const cold: Sample = () => sleep(REST_MS).then(() => turn(stage, channels.next().value));
    const first: Sample = async () => {
      await stage.stop();
      await stage.connect();
      await sleep(REST_MS);
      return cold();
    };
    const rows = [
      await addedRow("Cold, as the first turn since the start", rounds, [coldDirectly, first], MOST_MS.cold),
      await addedRow("Cold: the chat has no agent process", 2 * rounds, [coldDirectly, cold], MOST_MS.cold),
    ];

    const agent = await startDirectly(newFolder());
    const warmDirectly: Sample = () => timed(agent.prompt);
    const thread = discord.addThread(channels.next().value ?? "");
    rows.push(
      await addedRow("Warm", samples, [warmDirectly, () => turn(stage)], MOST_MS.warm),
      await addedRow("Warm, in a worktree", samples, [warmDirectly, () => turn(stage, thread)], MOST_MS.warm),
    );
    await agent.stop();
    printTable(
      "An agent's turn",
      ["Median, ms", "Directly", "From Discord", "Added", "Target", "Met"],
      rows,
      `Directly is from the prompt to its reply, and from Discord is from the question to the answer. ${FENCE_NOTE}`,
    );
  });
