import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber, Logger, Schema } from "effect";
import { TestClock } from "effect/testing";
import { onTestFinished, vi } from "vitest";
import { BotConfig } from "../src/bot-config.ts";
import { checkBot, tryBot } from "../src/probe.ts";
import { agentBot, stillRunning } from "../src/testing/agent-bot.ts";
import { adviceOf, eventually, tempFolder, withAgent } from "./agent-harness.ts";

const ended = (pids) => eventually(() => expect(stillRunning(pids)).toEqual([]));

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
      expect(JSON.parse(JSON.parse(env).OPENCODE_PERMISSION)).toMatchObject({ bash: "ask", edit: "ask" });
    }),
  );
});

it.effect("a folder has one turn at a time, across bots and links", () =>
  Effect.gen(function* () {
    const { folder, coder, configure, submit, answer, ask, nextRequest, decide, progress } =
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
    expect(waiting.map(progress)).toMatchObject([{ isWaiting: true }, { isWaiting: true }]);
    expect(yield* adviceOf(tryBot(coder, undefined))).toContain("at work in that folder");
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
      const { folder, coder, configure, ask } = yield* withAgent();
      writeFileSync(join(folder, "plain"), "");
      const broken = { ...coder, ...change(folder) };
      yield* configure(broken);
      const said = yield* adviceOf(ask("say hi"));
      expect(said).toMatch(advice);
      expect(said).not.toContain("own words");
      expect(yield* adviceOf(tryBot(broken, undefined))).toBe(said);
      expect((yield* checkBot(broken, undefined)).at(-1)).toMatchObject({ result: "failed", detail: said });
    }).pipe(Effect.provide(Logger.layer([]))),
  );

  it.effect("pass a sound agent, and the check prompts nothing", () =>
    Effect.gen(function* () {
      const { coder, events } = yield* withAgent();
      expect((yield* checkBot(coder, undefined)).map(({ result }) => result)).toEqual([
        "ok",
        "ok",
        "ok",
        "ok",
      ]);
      expect(events()).not.toContain("session/prompt");
      expect(yield* tryBot(coder, undefined, "say hello")).toBe("hello");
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
});

it.each([
  [{ command: [] }, "must list the program"],
  [{ cwd: "app" }, "must be a full path"],
  [{ env: { CRUMBLE_A: "1" } }, "none that starts with CRUMBLE_"],
])("an agent with %j is refused", (change, message) => {
  expect(() => Schema.decodeUnknownSync(BotConfig)({ ...agentBot("/srv"), ...change })).toThrow(message);
});
