import { existsSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber } from "effect";
import { TestClock } from "effect/testing";
import { vi } from "vitest";
import { Fence } from "../src/acp/fence.ts";
import { diffOf } from "../src/acp/workspace/diff.ts";
import { canFence } from "../src/testing/agent-bot.ts";
import { eventually } from "./agent-harness.ts";
import { adviceOf, withRepository } from "./workspace-harness.ts";

vi.setConfig({ testTimeout: 60_000 });

const setUp = Effect.fnUntraced(function* (options = {}) {
  const world = yield* withRepository(options);
  const { at, sh, hosted, base } = world;
  sh("git clone -q . ../copy");
  return {
    ...world,
    diff: (workspace = base, from) => hosted(diffOf(workspace, from)),
    /** Applies it to a clone of the first commit, and gives the differences that remain. */
    remainderAfter: (patch, folder = at("app")) => {
      writeFileSync(at("patch"), patch);
      return sh(`git apply ../patch; diff -rq --no-dereference -x .git . ${folder} || true`, at("copy"));
    },
  };
});

describe("a diff", () => {
  it.effect("has no patch when files were only touched or are ignored", () =>
    Effect.gen(function* () {
      const { diff, sh } = yield* setUp();
      sh("truncate -s 5M large; touch -d 2001-01-01 large; git add large; git commit -qm large");
      sh("touch -d 2001-01-01 b.txt; echo secret > .env");
      expect(yield* diff()).toEqual({ summary: "Nothing has changed on `main`.", patch: undefined });
    }),
  );

  it.effect("lists staged, unstaged and new files, and writes nothing in the repository", () =>
    Effect.gen(function* () {
      const { diff, sh, remainderAfter } = yield* setUp();
      sh("git config core.splitIndex true; git mv src/a.txt src/c.txt; echo more >> b.txt");
      sh("git update-index --no-split-index 2>&1; seq 3 > new; printf '\\0\\1' > image; touch .gitignore");
      const snapshot = () => sh("find . -printf '%p %s %T@ %C@\n' | sort");
      const before = snapshot();
      const { summary, patch } = yield* diff();
      expect(snapshot()).toBe(before);
      expect(summary.split("\n")).toEqual([
        "4 files changed on `main`: +4 −0",
        "",
        "- `b.txt` +1 −0",
        "- `src/a.txt → src/c.txt` +0 −0",
        "- `image` new, binary",
        "- `new` new, +3 −0",
      ]);
      expect(remainderAfter(patch)).toBe("");
    }),
  );

  it.effect.each([
    "touch empty; ln -s ../data/secrets.key link; printf x > run; chmod +x run",
    "rm -r b.txt src; mkdir b.txt; echo x > b.txt/in; echo y > src",
    "git rm -q --cached b.txt; echo x > b.txt; echo y > soon; git add -N soon",
    `for name in "$(printf 'caf\\351')" ':(top)*' '-p' 'a "b"' "$(printf 'x\\ty\\nz')"; do echo x > "./$name"; done`,
    "echo 1 > b.txt; git stash -q; echo 2 > b.txt; git add b.txt; ! git stash pop; git ls-files -u | grep b.txt",
  ])("applies after: %s", (script) =>
    Effect.gen(function* () {
      const { diff, sh, remainderAfter } = yield* setUp();
      sh(script);
      expect(remainderAfter((yield* diff()).patch)).toBe("");
    }),
  );

  it.effect.each([`':(top)*' '-p' 'é [a]'`, `"$(printf 'caf\\351')" plain`, "$(seq 60)"])(
    "applies after a change to tracked files named %s",
    (names) =>
      Effect.gen(function* () {
        const { diff, sh, remainderAfter } = yield* setUp();
        const append = `for name in ${names}; do echo x >> "./$name"; done`;
        sh(`${append}; git add .; git commit -qm names; git -C ../copy pull -q; ${append}`);
        // For root, every file looks changed inside the fence, so that Git is never given just a few names.
        const { patch } = yield* diff({ folder: sh("pwd -P"), fence: Fence.SwitchedOff() });
        expect(remainderAfter(patch)).toBe("");
      }),
  );

  it.effect("includes a worktree's commits, but not those that its base has gained", () =>
    Effect.gen(function* () {
      const { diff, sh, at, base, workspace, remainderAfter } = yield* setUp();
      sh("git worktree add -q ../side; echo base > b.txt; git commit -qam base");
      sh("echo 1 > done; git add .; git commit -qm done; echo 2 > open", at("side"));
      const { summary, patch } = yield* diff(workspace(at("side")), base);
      expect(summary).toContain("2 files changed on `side`, with 1 commit: +2 −0");
      expect(remainderAfter(patch, at("side"))).toBe("");
    }),
  );

  it.effect.each(["sha1", "sha256"])("works before the first commit, with %s", (format) =>
    Effect.gen(function* () {
      const { diff, sh } = yield* setUp();
      sh(`rm -rf .git; git init -qb main --object-format=${format}; git add b.txt`);
      expect((yield* diff()).summary).toContain("3 files changed on `main`: +23 −0");
    }),
  );

  it.effect("runs nothing that the repository names, and ignores its taste in diffs", () =>
    Effect.gen(function* () {
      const { diff, sh, at, setTraps, remainderAfter } = yield* setUp();
      sh("sed -i s/^9$/nine/ src/a.txt; echo new > new; echo plaintext > b.txt");
      sh("for set in 'color.diff always' 'diff.noprefix true' 'diff.context 0'; do git config $set; done");
      setTraps();
      const { summary, patch } = yield* diff();
      expect(existsSync(at("ran"))).toBe(false);
      expect(summary).toContain("`b.txt` left out: Git filters it");
      expect(remainderAfter(patch)).toMatch(/^Files \S+b.txt and \S+ differ$/);
    }),
  );

  it.effect("says that it does not look inside submodules", () =>
    Effect.gen(function* () {
      const { diff, sh } = yield* setUp();
      sh("git clone -q . lib; git submodule -q add ./lib lib; git commit -qm lib; echo x > lib/b.txt");
      expect((yield* diff()).summary).toContain("changes inside submodules are not included");
    }),
  );

  it.effect("keeps names as text, and the list short", () =>
    Effect.gen(function* () {
      const { diff, sh, at } = yield* setUp();
      writeFileSync(at("app/`\n# [a](b) @everyone"), "");
      sh(`for n in $(seq 40); do touch ${"x".repeat(200)}$n; done`);
      const { summary } = yield* diff();
      expect(summary).toContain("- `\ufffd\ufffd# [a](b) @everyone` new");
      expect(summary).toContain("- and 26 more");
      expect(summary.length).toBeLessThan(1500);
    }),
  );

  it.effect("names what it leaves out, and sends nothing of a hidden folder even without a fence", () =>
    Effect.gen(function* () {
      const { diff, sh, at, workspace, hidden } = yield* setUp({ fence: false });
      hidden.push(at("app/src/state"));
      sh("mkdir src/state; echo secret | tee src/state/key id_rsa; git init -q src/nested; echo x >> b.txt");
      sh("truncate -s 1G src/huge src/a.txt");
      const { summary, patch } = yield* diff(workspace(at("app/src")));
      expect(summary.split("\n").slice(2)).toEqual([
        "- `b.txt` +1 −0",
        "- `src/a.txt` left out: over 4 MiB",
        "- `id_rsa` new, left out: outside the working folder",
        "- `src/huge` new, left out: over 4 MiB",
        "- `src/nested/` new, left out: another repository",
        "",
        "The patch and the counts leave out 4 files.",
      ]);
      expect(patch.toString()).not.toContain("secret");
    }),
  );

  it.effect("is cut between files when it is too long", () =>
    Effect.gen(function* () {
      const { diff, sh, remainderAfter } = yield* setUp();
      sh("for name in x y z; do seq 450000 > $name; done");
      const { summary, patch } = yield* diff();
      expect(summary).toContain("over 8 MiB, so it stops after the files that fit");
      expect(remainderAfter(patch)).toMatch(/^Only in \S+ z$/);
    }),
  );
});

describe("Git", () => {
  const withStandIn = Effect.fnUntraced(function* (script) {
    const world = yield* setUp();
    world.sh("mkdir ../bin");
    writeFileSync(world.at("bin/git"), `#!/bin/sh\ncd ${world.at("")}\n${script}`, { mode: 0o755 });
    vi.stubEnv("PATH", `${world.at("bin")}:${process.env.PATH}`);
    return world;
  });

  it.effect.skipIf(!canFence)("runs inside the fence, without our variables", () =>
    Effect.gen(function* () {
      const { diff, sh } = yield* withStandIn(
        "(env; cat data/secrets.key) > seen 2>&1; echo its words >&2; exit 9",
      );
      vi.stubEnv("CRUMBLE_TOKEN", "ours");
      vi.stubEnv("GIT_DIR", "/elsewhere");
      expect(yield* adviceOf(diff())).not.toContain("its words");
      expect(sh("cat ../seen")).toContain("secrets.key: No such file");
      expect(sh("cat ../seen")).not.toMatch(/CRUMBLE_|GIT_DIR/);
    }),
  );

  it.effect("is stopped when it hangs", () =>
    Effect.gen(function* () {
      const { diff, at } = yield* withStandIn("touch started; sleep 1000");
      const advice = yield* Effect.forkChild(adviceOf(diff()));
      yield* eventually(() => expect(existsSync(at("started"))).toBe(true));
      yield* TestClock.adjust("1 minute");
      expect(yield* Fiber.join(advice)).toContain("stopped after 60 seconds");
    }),
  );
});
