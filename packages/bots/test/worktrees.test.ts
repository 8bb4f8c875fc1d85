import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Logger } from "effect";
import { TestClock } from "effect/testing";
import { vi } from "vitest";
import { branchOf, tidyWorktrees, worktreeFor } from "../src/acp/workspace/worktrees.ts";
import { canFence } from "../src/testing/agent-bot.ts";
import { adviceOf, withRepository } from "./workspace-harness.ts";

vi.setConfig({ testTimeout: 120_000 });

const setUp = Effect.fnUntraced(function* (options = {}) {
  const world = yield* withRepository(options);
  const warnings = [];
  const find = (channelId = "1", base = world.base, known = undefined) =>
    world.hosted(worktreeFor(base, { adapterId: "chat", channelId }, known));
  const branchIn = (worktree) => branchOf({ ...world.workspace(worktree.folder), worktree });
  return {
    ...world,
    warnings,
    find,
    branchIn,
    open: Effect.fnUntraced(function* (channelId, base) {
      const worktree = yield* find(channelId, base);
      return { folder: worktree.folder, branch: yield* branchIn(worktree) };
    }),
    tidy: (isInUse = () => false, base = world.base) =>
      world
        .hosted(tidyWorktrees(base, isInUse))
        .pipe(Effect.provide(Logger.layer([Logger.make(({ message }) => warnings.push(message))]))),
  };
});

describe("a chat's worktree", () => {
  it.effect("is its own, whatever its ID and however many start at once", () =>
    Effect.gen(function* () {
      const { open, sh, at } = yield* setUp();
      const ids = ["a", "a", "A", "../../x", "-b .lock\n".repeat(99)];
      const trees = yield* Effect.forEach(ids, (id) => open(id), { concurrency: "unbounded" });
      expect(trees[0]).toEqual(trees[1]);
      expect(new Set(trees.map(({ folder }) => folder)).size).toBe(4);
      for (const { folder, branch } of trees) {
        expect(dirname(dirname(folder))).toBe(at("worktrees"));
        expect(branch).toMatch(/^crumble-chat-[0-9a-f]{12}$/);
        expect(sh("cat b.txt; git status -sb", folder)).toBe(`b\n## ${branch}`);
      }
      expect(sh("git status -sb --ignored")).toBe("## main");
    }),
  );

  it.effect("is shared by bots in a subfolder or in another worktree, and follows a switch of branch", () =>
    Effect.gen(function* () {
      const { open, find, branchIn, sh, at, workspace } = yield* setUp();
      sh("git worktree add -q ../other; mkdir -p new/empty");
      const { folder } = yield* open();
      expect((yield* open("1", workspace(at("other/src")))).folder).toBe(join(folder, "src"));
      expect((yield* open("1", workspace(at("app/new/empty")))).folder).toBe(join(folder, "new/empty"));
      const worktree = yield* find();
      expect(yield* branchIn(worktree)).toMatch(/^crumble-chat-/);
      sh("git switch -qc fix", folder);
      expect([yield* open(), yield* branchIn(worktree)]).toEqual([{ folder, branch: "fix" }, "fix"]);
      sh("git branch -m fox", folder);
      expect(yield* branchIn(worktree)).toBe("fox");
      sh("git switch -q --detach", folder);
      expect([yield* open(), yield* branchIn(worktree)]).toEqual([{ folder, branch: undefined }, undefined]);
      expect(yield* branchIn({ ...worktree, folder: at("") })).toBeUndefined();
    }),
  );

  it.effect("needs no Git while its agent runs there, and still counts as used", () =>
    Effect.gen(function* () {
      const { find, branchIn, tidy, base, at } = yield* setUp();
      const known = yield* find();
      const branch = yield* branchIn(known);
      yield* TestClock.adjust("8 days");
      vi.stubEnv("GIT_CONFIG_GLOBAL", at("app"));
      expect(yield* adviceOf(find())).toContain("`git rev-parse` failed");
      expect([yield* find("1", base, known), yield* branchIn(known)]).toEqual([known, branch]);
      vi.stubEnv("GIT_CONFIG_GLOBAL", at("gitconfig"));
      yield* tidy();
      expect(existsSync(known.folder)).toBe(true);
    }),
  );

  it.effect.each([
    "rm .git",
    'git init -q ../other; echo "gitdir: ../other/.git" > .git',
    'mv "$PWD" ../moved; ln -s moved "$PWD"',
    'rm -r "$(git rev-parse --git-dir)"',
  ])("is refused although its agent runs there, after: %s", (damage) =>
    Effect.gen(function* () {
      const { find, sh, base } = yield* setUp();
      const known = yield* find();
      sh(damage, known.folder);
      expect(yield* adviceOf(find("1", base, known))).toBe(yield* adviceOf(find()));
    }),
  );

  it.effect("comes back with its commits after it is deleted, unless its branch is in use", () =>
    Effect.gen(function* () {
      const { open, sh } = yield* setUp();
      const tree = yield* open();
      sh(`echo work > b.txt; git commit -qam work; rm -r "$PWD"`, tree.folder);
      expect(yield* open()).toEqual(tree);
      expect(sh("cat b.txt", tree.folder)).toBe("work");
      sh(`git worktree remove ${tree.folder}; git switch -q ${tree.branch}`);
      expect(yield* adviceOf(open())).toContain("checked out in another folder");
      sh("git switch -q main");
      expect(yield* open()).toEqual(tree);
    }),
  );

  it.effect.each([
    'touch "$(git rev-parse --git-dir)/index.lock"; rm b.txt',
    'echo initializing > "$(git rev-parse --git-dir)/locked"; rm -r .git src',
    'touch "$(git rev-parse --git-common-dir)/$(git symbolic-ref HEAD).lock"',
  ])("is made again from what a kill has left, and nothing is deleted: %s", (damage) =>
    Effect.gen(function* () {
      const { open, sh } = yield* setUp();
      const tree = yield* open();
      sh(`${damage}; touch "$PWD.unfinished" mine`, tree.folder);
      expect(yield* open()).toEqual(tree);
      expect(sh("git status -s; git commit -q --allow-empty -m more; cat b.txt", tree.folder)).toBe("b");
      expect(sh(`ls ${tree.folder}.interrupted-*`)).toContain("mine");
    }),
  );

  it.effect("is refused, and left alone, when something else is in its place", () =>
    Effect.gen(function* () {
      const { open, sh, at, workspace } = yield* setUp();
      const { folder } = yield* open();
      sh(`rm -r src; ln -s ${at("data")} src`, folder);
      expect(yield* adviceOf(open("1", workspace(at("app/src"))))).toContain("no longer this chat's");
      sh("rm .git", folder);
      expect(yield* adviceOf(open())).toContain("no longer this chat's");
      expect(readFileSync(join(folder, "b.txt"), "utf8")).toBe("b\n");
      sh(`rm -r ${folder}; ln -s ${at("app")} ${folder}`);
      expect(yield* adviceOf(open())).toContain("no longer this chat's");
    }),
  );

  it.effect("is made and removed without running a hook or a filter", () =>
    Effect.gen(function* () {
      const { open, tidy, setTraps, at } = yield* setUp();
      setTraps();
      const { folder } = yield* open();
      expect(readFileSync(join(folder, "b.txt"), "utf8")).toBe("b\n");
      yield* TestClock.adjust("8 days");
      yield* tidy();
      expect([existsSync(folder), existsSync(at("ran"))]).toEqual([false, false]);
    }),
  );

  it.effect("keeps to a sparse checkout, and does not show in a repository around it", () =>
    Effect.gen(function* () {
      const { open, sh, at } = yield* setUp();
      sh("git sparse-checkout set docs; git init -q ..");
      expect(readdirSync((yield* open()).folder)).toEqual([".git", ".gitignore", "b.txt"]);
      expect(sh("git status -s", at(""))).not.toContain("worktrees");
    }),
  );

  it.effect("says what is wrong without a repository, a commit or Git", () =>
    Effect.gen(function* () {
      const { open, sh, at } = yield* setUp({ fence: false });
      sh("rm -rf .git");
      expect(yield* adviceOf(open())).toContain("git init");
      sh("git init -q");
      expect(yield* adviceOf(open())).toContain("no commit yet");
      vi.stubEnv("PATH", at("nowhere"));
      expect(yield* adviceOf(open())).toContain("Install it");
    }),
  );

  it.effect.skipIf(!canFence)("says so when Git is not in the fence, or the fence cannot be put up", () =>
    Effect.gen(function* () {
      const { open, sh, at, base } = yield* setUp();
      const options = ["--ro-bind", at("missing"), at("missing")];
      const fence = { ...base.fence, wrapper: base.fence.wrapper.toSpliced(1, 0, ...options) };
      expect(yield* adviceOf(open("1", { ...base, fence }))).toMatch(/fence could not be put up.*missing/);
      sh('mkdir ../bin; ln -s "$(command -v bwrap)" ../bin');
      vi.stubEnv("PATH", at("bin"));
      expect(yield* adviceOf(open())).toContain("Install it");
    }),
  );

  it.effect.skipIf(process.getuid?.() !== 0)("says so when the repository is another user's", () =>
    Effect.gen(function* () {
      const { open, sh } = yield* setUp();
      sh("chown -R 4321 .");
      expect(yield* adviceOf(open())).toContain("belongs to another user");
    }),
  );
});

describe("tidying", () => {
  it.effect("removes a merged worktree and its branch a week after its last turn, and nobody else's", () =>
    Effect.gen(function* () {
      const { open, tidy, sh, at, workspace, warnings } = yield* setUp();
      const { folder, branch } = yield* open();
      sh("echo work > b.txt; git commit -qam work; mkdir node_modules; touch node_modules/x", folder);
      sh(`git merge -q ${branch}; git worktree add -q ../own`);
      yield* TestClock.adjust("6 days");
      yield* open();
      yield* TestClock.adjust("167 hours");
      yield* tidy();
      yield* TestClock.adjust("2 hours");
      yield* tidy((used) => used === folder);
      yield* tidy((used) => used === join(folder, "src"), workspace(at("app/src")));
      yield* tidy(undefined, workspace(folder));
      expect(readdirSync(dirname(folder))).toEqual([basename(folder), `${basename(folder)}.used`]);
      yield* tidy();
      expect(readdirSync(dirname(folder))).toEqual([]);
      expect(sh("git branch --format='%(refname:short)'")).toBe("main\nown");
      expect(warnings).toEqual([]);
      expect(yield* open()).toEqual({ folder, branch });
    }),
  );

  it.effect("keeps every kind of work", () =>
    Effect.gen(function* () {
      const { open, tidy, sh, warnings } = yield* setUp({ fence: false });
      sh("git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib");
      sh("git config status.showUntrackedFiles no");
      const commit = "git commit -q --allow-empty -m work";
      const kinds = [
        "echo x > b.txt",
        "touch new",
        "touch .env",
        "touch lib/new",
        commit,
        `${commit}; git switch -q --detach main`,
        `git switch -qc fix; ${commit}`,
        `git switch -q --detach; ${commit}; git switch -q -`,
        `${commit}; git update-ref refs/worktree/kept HEAD; git reset -q --hard main`,
        "echo x > b.txt; git stash -q",
        "git update-index --assume-unchanged b.txt; echo x > b.txt",
        "git update-index --skip-worktree b.txt; echo x > b.txt",
        "git bisect start",
        "GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD",
        "git worktree lock .",
        "true",
      ];
      const trees = yield* Effect.forEach(kinds, (kind) => open(kind));
      kinds.forEach((kind, index) => sh(kind, trees[index].folder));
      yield* TestClock.adjust("30 days");
      yield* tidy();
      expect(kinds.filter((_, index) => !existsSync(trees[index].folder))).toEqual(["true"]);
      expect(warnings).toEqual([]);
    }),
  );
});
