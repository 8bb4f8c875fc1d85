import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { onTestFinished, vi } from "vitest";
import { GuardedPaths } from "../src/acp/guarded-paths.ts";
import { agentBot, canFence, stillRunning } from "../src/testing/agent-bot.ts";
import { adviceOf, tempFolder, withAgent } from "./agent-harness.ts";

/** An agent, and stand-ins for what a host guards. */
const guarded = Effect.fnUntraced(function* (options = {}) {
  const root = yield* tempFolder;
  const at = (path) => join(root, path);
  for (const file of [
    "share/data/run/lock",
    "share/data/secrets.key",
    "opt/app/main.js",
    "opt/node",
    "real/units/unit",
    "links/notes/a",
    "links/.history",
    "links/program",
  ]) {
    mkdirSync(dirname(at(file)), { recursive: true });
    writeFileSync(at(file), "original");
  }
  symlinkSync("../real", at("links/config"));
  const paths = Effect.succeed({
    hidden: [at("share/data")],
    readOnly: ["opt/app", "opt/node", "links/config/units", "links/program", "absent/systemd"].map(at),
  });
  const guarding = Effect.provideService(GuardedPaths, paths);
  const agent = yield* guarding(withAgent({}, options));
  const succeeds = (command) =>
    Effect.map(agent.ask(`run cd ${root} && (${command}) >/dev/null 2>&1; echo $?`), (code) => code === "0");
  return { ...agent, at, guarding, succeeds };
});

describe.skipIf(!canFence)("a fenced agent", () => {
  it.effect("cannot read what is hidden, nor change or replace what is guarded", () =>
    Effect.gen(function* () {
      const { succeeds, at } = yield* guarded();
      const refused = [
        "cat share/data/secrets.key",
        "umount share/data; cat share/data/secrets.key",
        "echo x > opt/app/main.js",
        "echo x > opt/node",
        "rm opt/node",
        "ln opt/node opt/twin",
        "echo x > links/config/units/unit",
        "mkdir -p absent/systemd/user",
        "rm links/config",
        "ln -sfn notes links/config",
        "mv -T links/.history links/config",
        "echo x > links/program",
        ...["share/data", "share", "opt/app", "opt", "real", "links", "absent"].map(
          (path) => `mv -T ${path} ${path}-old`,
        ),
      ];
      expect(yield* Effect.filter(refused, succeeds)).toEqual([]);
      expect(readFileSync(at("share/data/secrets.key"), "utf8")).toBe("original");

      const allowed = [
        "cat opt/app/main.js",
        "touch new share/new opt/new real/new links/notes/new",
        "mv new share/moved",
      ];
      expect(yield* Effect.filter(allowed, succeeds)).toEqual(allowed);
      expect(existsSync(at("share/moved"))).toBe(true);
    }),
  );

  it.effect.each([
    [{}, true],
    [{ userNamespaces: true }, false],
  ])("with %j is kept from moving a guarded folder by way of a namespace: %s", ([options, isKept]) =>
    Effect.gen(function* () {
      const { succeeds, at } = yield* guarded(options);
      const tools =
        "--ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --ro-bind-try /bin /bin";
      yield* succeeds(
        `bwrap --unshare-user ${tools} --proc /proc mv /proc/self/fd/9/share /proc/self/fd/9/aside 9<.`,
      );
      expect(existsSync(at("share/data/secrets.key"))).toBe(isKept);
    }),
  );

  it.effect.each([
    ["@scope/codex-acp@1.0.0", true],
    ["openai/codex-mini-latest", false],
    ["/home/me/codex-notes", false],
  ])("with %s in its command can make a namespace: %s", ([word, expected]) =>
    Effect.gen(function* () {
      const { succeeds } = yield* guarded({ command: [...agentBot("/").command, word] });
      expect(yield* succeeds("bwrap --unshare-user --dev-bind / / true")).toBe(expected);
    }),
  );

  it.effect.each([0, 4000])("can write to a dotfile beside a guarded link and %i other files", (count) =>
    Effect.gen(function* () {
      const { succeeds, at } = yield* guarded();
      for (let file = 0; file < count; file++) writeFileSync(at(`links/#${file}`), "");
      expect(yield* succeeds("printf changed > links/.history")).toBe(true);
      expect(readFileSync(at("links/.history"), "utf8")).toBe("changed");
    }),
  );

  it.effect.each([undefined, false])(
    "with fence: %s reaches a hidden socket or our process only if that is off",
    (fence) =>
      Effect.gen(function* () {
        const { succeeds, at } = yield* guarded(fence === false ? { fence } : {});
        const server = createServer((socket) => socket.end()).listen(at("share/data/run/control.sock"));
        onTestFinished(() => void server.close());
        yield* Effect.promise(() => once(server, "listening"));
        const shortcut = join(yield* tempFolder, "run");
        symlinkSync(at("share/data/run"), shortcut);
        const ways = [
          ...["share/data/run", shortcut].map(
            (folder) => `${process.execPath} -e 'net.connect("${folder}/control.sock")'`,
          ),
          `kill -0 ${process.pid}`,
          `ls /proc/${process.pid}/root/`,
        ];
        expect(yield* Effect.filter(ways, succeeds)).toEqual(fence === false ? ways : []);
      }),
  );

  it.effect("is refused a folder that it could not use, in a turn, a trial and a check", () =>
    Effect.gen(function* () {
      const { at, coder, configure, ask, trial, check, guarding } = yield* guarded();
      for (const [change, advice] of [
        [{ cwd: at("share/data/run") }, /working folder is within .*share\/data.*hides/],
        [{ cwd: at("opt/app") }, /working folder is within .*opt\/app.*second clone/],
        [{ env: { HOME: at("share/data") } }, /home folder.*set HOME/],
      ]) {
        const bot = { ...coder, ...change };
        yield* configure(bot);
        const said = yield* adviceOf(ask("say hi"));
        expect(said).toMatch(advice);
        expect(yield* adviceOf(guarding(trial("say hi", bot)))).toBe(said);
        expect((yield* guarding(check(bot))).at(-1)).toMatchObject({
          name: "Fence",
          result: "failed",
          detail: said,
        });
      }
    }),
  );

  it.effect("is not run unfenced, and nobody is asked, when only its own fence fails", () =>
    Effect.gen(function* () {
      const paths = Effect.succeed({ hidden: [], readOnly: [] });
      const guarding = Effect.provideService(GuardedPaths, paths);
      const { ask, has, folder, openRequests, check } = yield* guarding(withAgent());
      // A file cannot be hidden as a folder is.
      writeFileSync(join(folder, "file"), "");
      (yield* paths).hidden.push(join(folder, "file"));
      expect(yield* adviceOf(ask("say hi"))).toContain("fence could not be put up");
      expect((yield* guarding(check())).at(-1)).toMatchObject({ name: "Fence", result: "failed" });
      expect([has("agent.log"), yield* openRequests]).toEqual([false, 0]);
    }),
  );

  it.effect("is not run unfenced when bubblewrap goes missing later, even after a reload", () =>
    Effect.gen(function* () {
      const { ask, openRequests, configure, coder } = yield* withAgent();
      yield* ask("say one");
      yield* configure(coder);
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv("PATH", yield* tempFolder);
      const advice = yield* adviceOf(ask("say two", { channelId: "room" }));
      expect(advice).toContain("fence could not be put up (bwrap: ENOENT)");
      expect(yield* openRequests).toBe(0);
    }),
  );

  it.effect("starts no further process for a turn while it runs", () =>
    Effect.gen(function* () {
      const bin = yield* tempFolder;
      const counting = `#!/bin/sh\necho >> ${bin}/runs\nPATH='${process.env.PATH}' exec bwrap "$@"\n`;
      writeFileSync(join(bin, "bwrap"), counting, { mode: 0o755 });
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
      const { ask } = yield* withAgent();
      yield* ask("say one");
      const runs = readFileSync(join(bin, "runs"), "utf8");
      expect(yield* ask("say two")).toBe("two");
      expect(readFileSync(join(bin, "runs"), "utf8")).toBe(runs);
    }),
  );
});

/** An agent with the default `fence`, where bubblewrap is forbidden its namespaces. */
const unfenceable = Effect.gen(function* () {
  const bin = yield* tempFolder;
  const refusal = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n";
  writeFileSync(join(bin, "bwrap"), refusal, { mode: 0o755 });
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);
  const agent = yield* withAgent();
  const { fence: _, ...coder } = agent.coder;
  yield* agent.configure(coder);
  return { ...agent, coder };
});

describe("where no fence can be built", () => {
  it.effect("the owner is asked once, without holding the folder, and the yes outlasts a restart", () =>
    Effect.gen(function* () {
      const {
        submit,
        answer,
        ask,
        nextRequest,
        decide,
        has,
        restart,
        openRequests,
        configure,
        coder,
        folder,
        check,
        trial,
      } = yield* unfenceable;
      yield* configure(coder, { ...coder, id: "other", fence: false });
      const ids = [yield* submit("say one"), yield* submit("say two", { channelId: "room" })];
      const { detail, summary } = yield* nextRequest;
      expect(detail).toContain(folder);
      expect(summary).toMatch(/^Run without a fence[^/]*$/);
      expect(has("agent.log")).toBe(false);
      expect(yield* ask("say meanwhile", { botId: "other" })).toBe("meanwhile");
      yield* decide(true);
      expect(yield* Effect.forEach(ids, answer)).toEqual(["one", "two"]);
      yield* restart;
      expect(yield* ask("say three")).toBe("three");
      expect(yield* openRequests).toBe(0);
      expect(yield* trial("say four", coder)).toBe("four");
      expect((yield* check(coder))[1]).toMatchObject({
        result: "warning",
        detail: expect.stringContaining("To get"),
      });
    }),
  );

  it.effect("nothing starts without a yes, and no other answer lasts", () =>
    Effect.gen(function* () {
      const { ask, decide, has, coder, check, trial } = yield* unfenceable;
      yield* decide(false);
      expect(yield* adviceOf(ask("say hi"))).toContain("next message asks again");
      const advice = yield* adviceOf(ask("say hi", { alone: true }));
      expect(advice).toMatch(/To get.*from a chat app.*fence to false/);
      expect(yield* adviceOf(trial("say hi", coder))).toBe(advice);
      expect((yield* check(coder)).at(-1)).toMatchObject({ name: "Fence", result: "failed", detail: advice });
      expect(has("agent.log")).toBe(false);
      yield* decide(true);
      expect(yield* ask("say hi")).toBe("hi");
    }),
  );

  it.effect("a yes is for one bot, command and folder, and `fence: true` overrules it", () =>
    Effect.gen(function* () {
      const { ask, decide, coder, configure } = yield* unfenceable;
      yield* decide(true);
      yield* ask("say hi");
      for (const change of [
        { id: "other" },
        { command: [...coder.command, "-x"] },
        { cwd: yield* tempFolder },
      ]) {
        const bot = { ...coder, ...change };
        yield* configure(bot);
        yield* decide(false);
        expect(yield* adviceOf(ask("say hi", { botId: bot.id }))).toContain("have not allowed");
      }
      yield* configure({ ...coder, fence: true });
      expect(yield* adviceOf(ask("say hi"))).toContain("fence is set to true");
    }),
  );

  it.effect.each([
    ["is removed", [{ id: "echo", kind: "echo" }]],
    ["becomes another kind", [{ id: "coder", kind: "echo" }]],
  ])("a yes outlasts being disabled, and ends when the bot %s", ([, meanwhile]) =>
    Effect.gen(function* () {
      const { ask, decide, coder, configure, trial } = yield* unfenceable;
      yield* decide(true);
      yield* ask("say hi");
      yield* configure({ ...coder, enabled: false });
      expect(yield* trial("say hi", coder)).toBe("hi");
      yield* configure(...meanwhile);
      expect(yield* adviceOf(trial("say hi", coder))).toContain("was not started");
      yield* configure(coder);
      yield* decide(false);
      expect(yield* adviceOf(ask("say hi"))).toContain("have not allowed");
    }),
  );

  it.effect.skipIf(!canFence)("a fence is put up as soon as one can be", () =>
    Effect.gen(function* () {
      const { ask, decide } = yield* unfenceable;
      yield* decide(true);
      const unfenced = yield* ask("pids");
      vi.unstubAllEnvs();
      expect(yield* ask(`run kill -0 ${process.pid}`)).toContain("No such process");
      expect(stillRunning(unfenced)).toEqual([]);
    }),
  );
});
