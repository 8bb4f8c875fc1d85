import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import { Clock, Effect, Fiber, Logger, Schema } from "effect";
import { TestClock } from "effect/testing";
import { onTestFinished, vi } from "vitest";
import { BotConfig } from "../src/bot-config.ts";
import { agentBot, canFence, stillRunning } from "../src/testing/agent-bot.ts";
import { adviceOf, ended, eventually, tempFolder, withAgent } from "./agent-harness.ts";

describe("an agent's process", () => {
  it.effect("is kept between turns, stopped when idle, and resumes its session", () =>
    Effect.gen(function* () {
      const { ask } = yield* withAgent({}, { idleSeconds: 600 });
      const pid = yield* ask("pids");
      yield* TestClock.adjust("599 seconds");
      expect(yield* ask("pids")).toBe(pid);
      yield* TestClock.adjust("599 seconds");
      expect(stillRunning(pid)).toEqual([pid]);
      yield* TestClock.adjust("1 second");
      yield* ended(pid);
      expect(yield* ask("history")).toBe("[pids;pids;]");
    }),
  );

  it.effect("outlives a new name, and ends after its running turn when its settings change", () =>
    Effect.gen(function* () {
      const { ask, submit, answer, configure, coder, nextRequest, decide } = yield* withAgent();
      const first = yield* ask("pids");
      yield* configure({ ...coder, name: "Renamed" });
      const id = yield* submit("touch a\npids");
      yield* nextRequest;
      yield* configure({ ...coder, env: { A: "1" } });
      yield* decide(true);
      expect(yield* answer(id)).toBe(`chose allow_once${first}`);
      expect(stillRunning(first)).toEqual([]);
      const second = yield* ask("pids");
      yield* configure({ ...coder, enabled: false });
      yield* ended(second);
    }),
  );

  it.effect("that is slow to end when idle has gone before the next one starts", () =>
    Effect.gen(function* () {
      const { ask } = yield* withAgent({ isStubborn: true }, { idleSeconds: 1 });
      const first = yield* ask("pids");
      yield* TestClock.adjust("1 second");
      yield* ask("say hi");
      expect(stillRunning(first)).toEqual([]);
    }),
  );

  it.effect("is killed, with its child, when it ignores a cancel", () =>
    Effect.gen(function* () {
      const { submit, cancel, progress, events } = yield* withAgent({ isStubborn: true });
      const id = yield* submit("pids\nhang");
      yield* eventually(() => expect(progress(id)?.text).toMatch(/\d+ \d+/));
      const pids = progress(id).text;
      const cancelling = yield* Effect.forkChild(cancel(id));
      yield* eventually(() => expect(events()).toContain("session/cancel"));
      expect(stillRunning(pids)).toHaveLength(2);
      yield* TestClock.adjust("5 seconds");
      yield* Fiber.join(cancelling);
      yield* ended(pids);
    }),
  );

  it.effect("is replaced after a crash, and its standard error reaches nobody", () =>
    Effect.gen(function* () {
      const { ask, logs } = yield* withAgent();
      const advice = yield* adviceOf(ask("noise private-words\ncrash"));
      expect(advice).toContain("ended in the middle of the turn");
      expect(logs).toEqual([expect.stringContaining("its process ended (3)")]);
      expect(advice + logs.join()).not.toContain("private-words");
      expect(yield* ask("history")).toBe("[noise private-words\ncrash;]");
    }),
  );

  it.effect("gets the environment without our secrets", () =>
    Effect.gen(function* () {
      onTestFinished(() => void vi.unstubAllEnvs());
      vi.stubEnv("CRUMBLE_CHAT_TOKEN", "not-a-real-chat-token");
      vi.stubEnv("A_COPY", "Bot not-a-real-chat-token");
      vi.stubEnv("ITS_OWN_KEY", "kept");
      const { ask } = yield* withAgent({}, { env: { WORDS: "$HOME; `a`" } });
      const env = yield* ask("env");
      expect(env).not.toMatch(/CRUMBLE_|not-a-real-chat-token|NODE_CHANNEL/);
      expect(JSON.parse(env)).toMatchObject({ ITS_OWN_KEY: "kept", WORDS: "$HOME; `a`" });
    }),
  );
});

describe.each(canFence ? [true, false] : [false])(
  "with fence: %s, nothing that a turn started outlives",
  (fence) => {
    // Only a fence finds an orphan that has also dropped its environment.
    const ways = ["child", "detached", "bare", "orphan", ...(fence ? ["bare orphan"] : [])];
    const start = `${ways.map((way) => `leave ${way}`).join("\n")}\npids`;

    it.effect("a cancel that the agent obeys, and its session goes on", () =>
      Effect.gen(function* () {
        const { submit, ask, cancel, progress } = yield* withAgent({}, { fence });
        const id = yield* submit(`${start}\nwait`);
        yield* eventually(() => expect(stillRunning(progress(id)?.text ?? "")).toHaveLength(ways.length + 1));
        const pids = progress(id).text;
        yield* cancel(id);
        yield* ended(pids);
        expect(yield* ask("history")).toBe(`[${start}\nwait;]`);
      }),
    );

    it.effect.each(["switch yolo\nwait", "switch yolo", "crash"])("%j", (ending) =>
      Effect.gen(function* () {
        const { submit, answer, ask, progress, nextRequest, decide } = yield* withAgent({}, { fence });
        // Unfenced, a process without the environment is known only by its parent, which a crash takes away.
        const steps = ending === "crash" && !fence ? start.replace("leave bare\n", "") : start;
        const id = yield* submit(`${steps}\ntouch a\n${ending}`);
        yield* nextRequest;
        const pids = progress(id).text;
        expect(stillRunning(pids)).toEqual(pids.split(" "));
        yield* decide(false);
        expect(yield* adviceOf(answer(id))).toContain("may have been done");
        yield* ended(pids);
        expect(yield* ask("history")).toContain(steps);
      }),
    );
  },
);

it.effect("a folder has one turn at a time, across bots and links", () =>
  Effect.gen(function* () {
    const { folder, coder, configure, submit, answer, ask, nextRequest, decide, progress, trial } =
      yield* withAgent();
    const elsewhere = yield* tempFolder;
    const link = join(elsewhere, "link");
    symlinkSync(folder, link);
    const linked = { ...coder, id: "linked", cwd: link };
    yield* configure(coder, linked, { ...coder, id: "gone" }, { ...coder, id: "free", cwd: elsewhere });
    yield* submit("touch a");
    yield* nextRequest;
    const waiting = [
      yield* submit("say second", { botId: "linked" }),
      yield* submit("say no", { botId: "gone" }),
    ];
    expect(yield* ask("say at once", { botId: "free" })).toBe("at once");
    const shown = { isWaiting: true, summary: expect.stringContaining("same folder") };
    yield* eventually(() => expect(waiting.map(progress)).toMatchObject([shown, shown]));
    expect(yield* adviceOf(trial("hi"))).toContain("at work in that folder");
    yield* configure(coder, linked);
    yield* decide(true);
    expect(yield* answer(waiting[0])).toBe("second");
    expect(yield* adviceOf(answer(waiting[1]))).toContain("nothing was run");
  }).pipe(Effect.provide(Logger.layer([]))),
);

describe("a turn, a trial and a check", () => {
  const node = (code) => ({ command: [process.execPath, "-e", code] });
  it.effect.each([
    ["a missing command", () => ({ command: ["no-such-agent"] }), /`no-such-agent` was not found/],
    ["a command in one string", () => ({ command: ["no-such-agent --acp"] }), /each argument separately/],
    [
      "a file that is no program",
      (folder) => ({ command: [join(folder, "plain")] }),
      /could not be run \(EACCES/,
    ],
    ["a missing folder", (folder) => ({ cwd: join(folder, "gone") }), /working folder .* is missing/],
    ["a file for a folder", (folder) => ({ cwd: join(folder, "plain") }), /working folder .* is missing/],
    ["a program that ends", () => node("console.log('Usage'); process.exit(2)"), /ended before it was ready/],
    ["a needed login", (folder) => agentBot(folder, { errors: { "session/new": -32000 } }), /needs a login/],
    [
      "a refused session",
      (folder) => agentBot(folder, { errors: { "session/new": -32603 } }),
      /could not open/,
    ],
  ])("explain %s", ([, change, advice]) =>
    Effect.gen(function* () {
      const { folder, coder, configure, ask, check, trial } = yield* withAgent();
      writeFileSync(join(folder, "plain"), "");
      const broken = { ...coder, ...change(folder) };
      yield* configure(broken);
      const said = yield* adviceOf(ask("say hi"));
      expect(said).toMatch(advice);
      expect(said).not.toContain("own words");
      expect(yield* adviceOf(trial("hi", broken))).toBe(said);
      expect((yield* check(broken)).at(-1)).toMatchObject({ result: "failed", detail: said });
    }).pipe(Effect.provide(Logger.layer([]))),
  );

  it.effect("pass a sound agent, and the check prompts nothing", () =>
    Effect.gen(function* () {
      const { check, trial, events } = yield* withAgent();
      expect((yield* check()).map(({ name, result }) => `${name} ${result}`)).toEqual([
        "Folder ok",
        canFence ? "Fence ok" : "Fence warning",
        "Command ok",
        "Session ok",
        "Mode ok",
      ]);
      expect(events()).not.toContain("session/prompt");
      expect(yield* trial("say hello")).toBe("hello");
    }),
  );

  it.effect("give up on a program that says nothing", () =>
    Effect.gen(function* () {
      const silent = node("process.stdin.on('data', () => require('fs').writeFileSync('heard', ''))");
      const { submit, answer, has } = yield* withAgent({}, silent);
      const id = yield* submit("say hi");
      yield* eventually(() => expect(has("heard")).toBe(true));
      yield* TestClock.adjust("1 minute");
      expect(yield* adviceOf(answer(id))).toContain("did not get ready");
    }),
  );

  it.effect("do not count the time for which the machine sleeps", () =>
    Effect.gen(function* () {
      // On waking, every timer that was set is overdue and fires at once.
      const timers = [];
      const clock = {
        ...(yield* Clock.Clock),
        sleep: () => Effect.callback((resume) => void timers.push(resume)),
      };
      const { folder, coder, configure, submit, answer, has } = yield* Effect.provideService(
        withAgent(),
        Clock.Clock,
        clock,
      );
      const slowly = 'touch started; until [ -e awake ]; do sleep 0.05; done; exec "$@"';
      yield* configure({ ...coder, command: ["/bin/sh", "-c", slowly, "sh", ...coder.command] });
      const id = yield* submit("say hi");
      yield* eventually(() => expect(has("started") && timers.length > 0).toBe(true));
      for (const fire of timers.splice(0)) fire(Effect.void);
      writeFileSync(join(folder, "awake"), "");
      expect(yield* answer(id)).toBe("hi");
    }),
  );
});

it.each([
  [{ command: [] }, "must list the program"],
  [{ cwd: "app" }, "must be a full path"],
  [{ env: { CRUMBLE_A: "1" } }, "none that starts with CRUMBLE_"],
])("an agent with %j is refused", (change, message) => {
  expect(() => Schema.decodeUnknownSync(BotConfig)({ ...agentBot("/srv"), ...change })).toThrow(message);
});
