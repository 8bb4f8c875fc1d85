/** `/diff` and a thread's new worktree, each beside plain Git in the same repository. */
import { appendFileSync, copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFolder, runToEnd, timed } from "../harness/child.ts";
import { figure, printTable, range, type Row } from "../harness/report.ts";
import { onStage, type Stage } from "../harness/stage.ts";
import { exchange, FENCE_NOTE, folderOf, turn, withAgent } from "./agent-stage.ts";
import { type Part, type Sample, sampledRow } from "./measure.ts";

/** Each sample checks every file out twice, which takes too long with more. */
const MOST_FILES_IN_A_WORKTREE = 10_000;
const CHANGED = 20;
/** The first in the list is the repository itself. */
const REMOVE_WORKTREES =
  "git worktree list --porcelain | sed -n '2,$s/^worktree //p' | xargs -I{} git worktree remove --force {}";

const nameOf = (index: number): string => `src/part-${Math.floor(index / 100)}/file-${index}.ts`;

const shell = (cwd: string, script: string, input?: string): Promise<string> =>
  runToEnd({ command: "sh", args: ["-ec", script], cwd }, input);

/** Gives it one commit of this many files, a hundred to a folder. */
export const makeRepository = async (folder: string, files: number): Promise<void> => {
  const entries = range(files).map((index) => {
    const content = `export const value = ${index};\n`.repeat(20);
    return `M 100644 inline ${nameOf(index)}\ndata ${content.length}\n${content}`;
  });
  const commit = `commit refs/heads/main\ncommitter Ada <ada@example.com> 0 +0000\ndata 0\n${entries.join("")}`;
  // Git reads a file again if it is from the same second as the index, so the index is written once more.
  const script = "git init -qb main; git fast-import --quiet; git reset -q --hard; sleep 1; git status -s";
  await shell(folder, script, commit);
  // The scripted agent keeps these in its working folder.
  writeFileSync(join(folder, ".git/info/exclude"), "agent.log\n*.session\n");
};

const diffRows = async (stage: Stage, files: number, rounds: number): Promise<Array<Row>> => {
  const folder = folderOf(stage);
  for (const index of range(CHANGED))
    appendFileSync(join(folder, nameOf(Math.floor((index * files) / CHANGED))), "// Changed\n");
  writeFileSync(join(folder, "new.txt"), "New\n");
  // Plain Git keeps an index of its own, so that neither undoes what the other has noted there.
  const index = join(newFolder(), "index");
  copyFileSync(join(folder, ".git/index"), index);
  const plain: Sample = () =>
    timed(() => shell(folder, `export GIT_INDEX_FILE='${index}'; git status -s; git diff --stat -p HEAD`));
  const diff: Sample = () => exchange(stage, "/diff", new RegExp(`^${CHANGED + 1} files changed`));
  const label = `\`/diff\`, ${figure(files)} files`;
  const rows: Array<Row> = [];
  // To root, every file has another owner inside the fence, until Git has written the index from there.
  if (process.getuid?.() === 0)
    rows.push(await sampledRow(`${label}, as root, before the agent has run Git`, 1, [plain, diff]));
  await exchange(stage, "run git status >/dev/null && echo Done.", /^Done\./);
  return [...rows, await sampledRow(label, rounds, [plain, diff])];
};

const worktreeRow = (stage: Stage, files: number, rounds: number): Promise<Row> => {
  const { discord } = stage;
  const channels = discord.ids.channels.values();
  const folder = folderOf(stage);
  /** Files are removed far sooner before they have reached the disk. */
  const removing =
    (sample: Sample): Sample =>
    () =>
      sample().finally(() => shell(folder, REMOVE_WORKTREES));
  const plain = removing(() => timed(() => shell(folder, `git worktree add -q '${newFolder()}'`)));
  /** Both start an agent, so the difference is what the worktree costs. */
  const added = removing(async () => {
    const channel = channels.next().value ?? "";
    const inChannel = await turn(stage, channel);
    return (await turn(stage, discord.addThread(channel))) - inChannel;
  });
  return sampledRow(`Making a worktree, ${figure(files)} files`, rounds, [plain, added]);
};

export const repositories: Part = async ({ files: most, rounds }) => {
  const rows: Array<Row> = [];
  for (const files of [most / 100, most / 10, most].map((size) => Math.max(CHANGED, Math.ceil(size)))) {
    await onStage(withAgent({ worktrees: true }), async (stage) => {
      await makeRepository(folderOf(stage), files);
      await stage.connect();
      rows.push(...(await diffRows(stage, files, rounds)));
      if (files <= MOST_FILES_IN_A_WORKTREE) rows.push(await worktreeRow(stage, files, Math.min(rounds, 3)));
    });
  }
  printTable(
    `A repository with ${CHANGED} changed files and a new one`,
    ["Median, ms", "Plain Git", "From Discord", "Ratio"],
    rows,
    `Plain Git is \`git status\` and \`git diff\`, or \`git worktree add\`. ${FENCE_NOTE}`,
  );
};
