import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Effect, Layer, Logger, Queue } from "effect";
import { expect, vi } from "vitest";
import { InboxRoot } from "../src/acp/inbox.ts";
import { checkBot, tryBot } from "../src/probe.ts";
import { agentBot, stillRunning } from "../src/testing/agent-bot.ts";
import { input, setUp, tempFolder } from "./harness.ts";

export { tempFolder };

/** For what another process does, which gives us no signal. */
export const eventually = (check) => Effect.promise(() => vi.waitFor(check, { timeout: 20_000 }));

export const ended = (pids) => eventually(() => expect(stillRunning(pids)).toEqual([]));

export const adviceOf = (effect) => Effect.map(Effect.flip(effect), (error) => error.advice);

/** The bot `coder`, which runs the scripted agent in a folder of its own. */
export const withAgent = Effect.fnUntraced(function* (script = {}, options = {}) {
  const folder = yield* tempFolder;
  const world = yield* setUp();
  let running = world;
  const coder = { ...agentBot(folder, script), ...options };
  const configure = (...bots) => Effect.andThen(world.store.saveConfigs(bots), () => running.reload);
  yield* configure(coder);

  const requests = yield* Queue.unbounded();
  const verdicts = yield* Queue.unbounded();
  const owner = {
    approve: (request) => Effect.andThen(Queue.offer(requests, request), Queue.take(verdicts)),
  };
  let count = 0;
  const submit = (text, { channelId = "dm", botId = "coder", alone = false, stillWanted, ...rest } = {}) =>
    Effect.suspend(() =>
      running.bots.submit(
        { ...input(`r${count++}`, text, channelId, botId), ...rest },
        alone ? undefined : { ...owner, stillWanted },
      ),
    );
  const answer = (id) => running.bots.answer(id);
  const probing = Effect.provide([
    Layer.succeedContext(world.storage),
    Logger.layer([]),
    Layer.succeed(InboxRoot, world.inboxRoot),
  ]);

  return {
    check: (bot = coder) => probing(checkBot(bot, undefined)),
    trial: (text, bot = coder) => probing(tryBot(bot, undefined, text)),
    openRequests: Queue.size(requests),
    folder,
    coder,
    configure,
    logs: world.logs,
    store: world.store,
    inboxRoot: world.inboxRoot,
    submit,
    answer,
    ask: (...args) => Effect.flatMap(submit(...args), answer),
    command: (name, argument) =>
      running.bots.command({ ...input("", "", "dm", "coder"), name, argument }, owner),
    cancel: (id) => running.bots.cancel(id),
    retract: (id) => running.bots.retract(id),
    takeBack: (id) => running.bots.takeBack(id),
    progress: (id) => Effect.runSync(running.bots.progress(id)),
    nextRequest: Queue.take(requests),
    decide: (isAllowed) => Queue.offer(verdicts, isAllowed),
    has: (file) => existsSync(join(folder, file)),
    events: () => readFileSync(join(folder, "agent.log"), "utf8").trim().split("\n"),
    restart: Effect.gen(function* () {
      yield* running.stop;
      running = yield* world.start;
    }),
  };
});
