import { Bots } from "@crumble/gateway/bots";
import { PluginSettings } from "@crumble/gateway/plugins";
import * as Sqlite from "@crumble/gateway/sqlite";
import { Clock, Context, Duration, Effect, Exit, Layer, Logger, Queue, Redacted, Scope } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { TestClock } from "effect/testing";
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

/** The bots `ada` (on a loopback model) and `echo`, on real SQLite. */
export const setUp = Effect.fnUntraced(function* (options = {}) {
  const model = yield* Effect.acquireRelease(
    Effect.promise(() => startModelServer()),
    (server) => Effect.promise(server.close),
  );
  const storage = yield* Layer.build(
    Layer.provideMerge(BotStore.layer, Sqlite.layer(":memory:", [botTables])),
  );
  const store = Context.get(storage, BotStore);
  const ada = { id: "ada", kind: "openai", baseUrl: model.baseUrl, model: "m", ...options };
  yield* store.saveConfigs([ada, { id: "echo", kind: "echo" }]);

  const logs = [];
  const secrets = new Map([["bots.ada:apiKey", Redacted.make(KEY)]]);
  const clock = yield* Clock.Clock;
  const sleeps = yield* Queue.unbounded();
  const services = Layer.mergeAll(
    Layer.succeedContext(storage),
    Layer.succeed(PluginSettings, {
      secret: (key) => Effect.sync(() => secrets.get(key)),
      values: Effect.succeed({}),
    }),
    Logger.layer([Logger.make(({ message }) => logs.push(String(message)))]),
    Layer.succeed(Clock.Clock, {
      ...clock,
      sleep: (duration) =>
        Effect.andThen(Queue.offer(sleeps, Duration.toMillis(duration)), clock.sleep(duration)),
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
  const nextPause = Effect.repeat(Queue.take(sleeps), { until: (millis) => millis <= 60_000 });

  return {
    ...(yield* start),
    start,
    model,
    store,
    ada,
    logs,
    secrets,
    nextPause,
    skipPause: Effect.tap(nextPause, (millis) => TestClock.adjust(millis)),
    sql: Context.get(storage, SqlClient),
    called: (index) => Effect.promise(() => model.call(index)),
    seen: (index) => model.calls.at(index).messages.map((message) => message.content),
  };
});
