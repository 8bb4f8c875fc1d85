import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Bots } from "@crumble/gateway/bots";
import { PluginSettings } from "@crumble/gateway/plugins";
import * as Sqlite from "@crumble/gateway/store/sqlite";
import {
  Clock,
  Context,
  Deferred,
  Duration,
  Effect,
  Exit,
  Layer,
  Logger,
  Queue,
  Redacted,
  Scope,
} from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { TestClock } from "effect/testing";
import { InboxRoot } from "../src/acp/inbox.ts";
import { BotStore } from "../src/bot-store.ts";
import { LocalBots } from "../src/local-bots.ts";
import { botTables } from "../src/tables.ts";
import { startModelServer } from "../src/testing/model-server.ts";

export const KEY = "sk-test-0123456789abcdefghij";

export const input = (requestId, text, channelId = "dm", botId = "ada") => ({
  requestId,
  botId,
  text,
  author: "owner",
  destination: { adapterId: "chat", channelId },
});

export const tempFolder = Effect.acquireRelease(
  Effect.sync(() => realpathSync(mkdtempSync(join(tmpdir(), "crumble-agent-")))),
  (path) => Effect.sync(() => rmSync(path, { recursive: true, force: true })),
);

export const listen = (options = {}) =>
  Effect.acquireRelease(
    Effect.promise(() => startModelServer(options)),
    (server) => Effect.promise(server.close),
  );

/** What a process has that opens the database: a server's, or a command's. */
export const openStorage = (file) =>
  Layer.build(Layer.fresh(Layer.provideMerge(BotStore.layer, Sqlite.layer(file, [botTables]))));

/** With an owner, a turn is the gateway's. This one keeps what it is told. */
export const makeOwner = () => {
  const told = [];
  return {
    told,
    approve: () => Effect.succeed(false),
    explainDelay: (text) => Effect.sync(() => void told.push(text)),
  };
};

/** Gives the first progress that passes the test. */
export const progressOnce = (bots, requestId, test = Boolean) =>
  Effect.repeat(Effect.andThen(Effect.yieldNow, bots.progress(requestId)), {
    until: (found) => found !== undefined && test(found),
  });

/** The bots `ada` (on a loopback model) and `echo`, on real SQLite. */
export const setUp = Effect.fnUntraced(function* (options = {}, file = ":memory:") {
  const model = yield* listen();
  const inboxRoot = join(yield* tempFolder, "agent-files");
  const storage = yield* Effect.provideService(openStorage(file), InboxRoot, inboxRoot);
  const store = Context.get(storage, BotStore);
  const ada = { id: "ada", kind: "openai", baseUrl: model.baseUrl, model: "m", ...options };
  yield* store.saveConfigs([ada, { id: "echo", kind: "echo" }]);

  const logs = [];
  const secrets = new Map([["bots.ada:apiKey", Redacted.make(KEY)]]);
  const clock = yield* Clock.Clock;
  const sleeps = yield* Queue.unbounded();
  const timers = new Set();
  const shift = { wall: 0, monotonic: 0 };
  const services = Layer.mergeAll(
    Layer.succeedContext(storage),
    Layer.succeed(InboxRoot, inboxRoot),
    Layer.succeed(PluginSettings, {
      secret: (key) => Effect.sync(() => secrets.get(key)),
      values: Effect.succeed({}),
    }),
    Logger.layer([Logger.make(({ message }) => logs.push(String(message)))]),
    Layer.succeed(Clock.Clock, {
      ...clock,
      currentTimeMillisUnsafe: () => clock.currentTimeMillisUnsafe() + shift.wall,
      currentTimeMillis: Effect.sync(() => clock.currentTimeMillisUnsafe() + shift.wall),
      monotonicTimeNanosUnsafe: () => clock.monotonicTimeNanosUnsafe() + BigInt(shift.monotonic * 1e6),
      sleep: (duration) =>
        Effect.suspend(() => {
          const timer = { millis: Duration.toMillis(duration), overdue: Deferred.makeUnsafe() };
          timers.add(timer);
          return Queue.offer(sleeps, timer.millis).pipe(
            Effect.andThen(Effect.raceFirst(clock.sleep(duration), Deferred.await(timer.overdue))),
            Effect.ensuring(Effect.sync(() => timers.delete(timer))),
          );
        }),
    }),
  );

  const start = Effect.gen(function* () {
    const scope = yield* Scope.fork(yield* Effect.scope);
    const context = yield* Layer.buildWithScope(Layer.fresh(Layer.provide(LocalBots.layer, services)), scope);
    const bots = Context.get(context, Bots);
    const ask = (...args) => Effect.flatMap(bots.submit(input(...args)), bots.answer);
    return { bots, ask, reload: Context.get(context, LocalBots).reload, stop: Scope.close(scope, Exit.void) };
  });

  /** Waits until the bots sleep for something shorter than their deadlines, and gives its length. */
  const nextPause = Effect.repeat(Queue.take(sleeps), { until: (millis) => millis > 0 && millis < 8000 });

  const stepClock = (millis) => Effect.sync(() => (shift.wall += millis));

  /** The process stands still, and then every timer that is overdue fires at once. */
  const freeze = (millis) =>
    Effect.suspend(() => {
      shift.wall += millis;
      shift.monotonic += millis;
      const due = [...timers].filter((timer) => timer.millis <= millis);
      return Effect.forEach(due, (timer) => Deferred.succeed(timer.overdue, undefined));
    });

  /** The input as the bots store it. */
  const asStored = (given) =>
    Effect.map(store.bots, (bots) => ({
      ...given,
      conversation: bots.find(({ config }) => config.id === given.botId).conversationPrefix,
    }));

  return {
    ...(yield* start),
    start,
    model,
    store,
    inboxRoot,
    ada,
    logs,
    secrets,
    nextPause,
    stepClock,
    freeze,
    asStored,
    /** Records a turn as a server does that is then killed. */
    leaveOpen: (given) => Effect.flatMap(asStored(given), store.open),
    skipPause: Effect.tap(nextPause, (millis) => TestClock.adjust(millis)),
    storage,
    sql: Context.get(storage, SqlClient),
    called: (index) => Effect.promise(() => model.call(index)),
    seen: (index) => model.calls.at(index).messages.map((message) => message.content),
  };
});
