import { Clock, Effect, Exit, Layer, Logger, Redacted, Scheduler, Scope, Context } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { TestClock } from "effect/testing";
import { defaultAdapterConfig } from "../../src/adapter-config.ts";
import { Bots } from "../../src/bots.ts";
import { ConfirmClaim } from "../../src/store/accounts.ts";
import { Database } from "../../src/store/database.ts";
import { Gateway } from "../../src/gateway.ts";
import { PluginSettings } from "../../src/plugins.ts";
import * as Sqlite from "../../src/store/sqlite.ts";
import { Store } from "../../src/store/store.ts";
import { Transcription } from "../../src/transcription.ts";
import { FakeBots } from "../../src/testing/fake-bots.ts";
import { FakePlatform } from "../../src/testing/fake-platform.ts";
import { loadLibmagic } from "../../src/turn/files/content.ts";
import { machineClock } from "./machine-clock.ts";
import { adjustInSteps, countingScheduler, settleOn } from "./settling.ts";
import { allRows, freshDatabase, isPostgres, isSqlInFlight } from "./storage.ts";

/** Loading takes real time, which `settle` does not wait for. The export keeps it from being collected. */
export const libmagic = await loadLibmagic();

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const TOKEN = "s3cret/token+value";
export const START = Date.UTC(2027, 0, 1);

export const openConfig = {
  ...defaultAdapterConfig,
  enabled: true,
  ownerId: "owner",
  allowDirectMessages: true,
  allowedChannelIds: ["room", "hall"],
  defaultBotId: "ada",
};

/**
 * A gateway on a real database between a fake platform and fake bots. With a `filename`, that is always SQLite.
 * `onStep` runs before and after each write and before each submission, and can call `world.die()` to have the
 * process end right there.
 */
export const makeWorld = Effect.fnUntraced(function* ({
  config = {},
  bots: botIds = ["ada"],
  platform = new FakePlatform(),
  others = [],
  filename,
  start = true,
  history = false,
  rich = false,
  traits = {},
  tamper = (store) => store,
  confirmClaim = Effect.void,
} = {}) {
  Object.assign(platform, { hasHistory: history, isRich: rich });
  if ((yield* Clock.currentTimeMillis) < START) yield* TestClock.setTime(START);
  const scheduler = countingScheduler(yield* Scheduler.Scheduler);
  const realClock = yield* Clock.Clock;
  const logs = [];
  const ambient = Layer.mergeAll(
    Layer.succeed(Scheduler.Scheduler, scheduler),
    Logger.layer([Logger.map(Logger.formatJson, (line) => void logs.push(line))]),
  );
  const storage = yield* Layer.build(
    Store.layer.pipe(
      Layer.provideMerge(filename ? Sqlite.layer(filename) : freshDatabase()),
      Layer.provideMerge(ambient),
    ),
  );
  const settle = settleOn(scheduler, isSqlInFlight(storage));
  const adjust = isPostgres ? adjustInSteps(settle) : TestClock.adjust;
  const machine = machineClock(realClock, adjust);
  const database = Context.get(storage, Database);
  const store = Context.get(storage, Store);
  const bots = new FakeBots(...botIds);
  bots.bots = bots.bots.map((bot) => ({ ...bot, ...traits[bot.id] }));
  const platforms = [platform, ...others];
  const secrets = new Map(platforms.map(({ adapter }) => [adapter.secretKey, TOKEN]));
  let current = { ...openConfig, ...config };
  let life;
  let presses = 0;

  const save = () =>
    store.saveConfigs(Object.fromEntries(platforms.map(({ adapter }) => [adapter.id, current])));
  const settled = (effect) => Effect.tap(effect, () => settle);

  /** The platform stamps what it is sent with the true time. */
  const withTrueTime = ({ plugin, adapter }) => {
    const connect = (host) =>
      Effect.map(adapter.connect(host), (connection) => ({
        ...connection,
        send: (message) => Effect.provideService(connection.send(message), Clock.Clock, realClock),
      }));
    return { ...plugin, chatAdapters: [{ ...adapter, connect }] };
  };

  const world = {
    stepClock: machine.step,
    sleep: (millis, how) => Effect.andThen(settle, settled(machine.sleep(millis, how))),
    platform,
    bots,
    store,
    logs,
    secrets,
    settle,
    sql: Context.get(storage, SqlClient),
    storage,
    gateway: undefined,
    onStep: undefined,
    transcriber: undefined,
    /** While set, every write of the gateway fails with it. */
    storageFault: undefined,
    config: () => current,
    isDead: () => !life || life.dead,
    die: () => void (life.dead = true),

    start: Effect.gen(function* () {
      const mine = (life = { dead: false, scope: yield* Scope.make() });
      const step = Effect.suspend(() => {
        if (!mine.dead) world.onStep?.();
        return mine.dead ? Effect.never : Effect.void;
      });
      const write = (query, channelId) =>
        Effect.withFiber((fiber) => {
          if (Context.getOrUndefined(fiber.context, world.sql.transactionService))
            return database.write(query);
          if (mine.stopping) return mine.dead ? Effect.void : database.write(query);
          if (world.storageFault) return Effect.fail(world.storageFault);
          return step.pipe(
            Effect.andThen(database.write(query, channelId)),
            Effect.tap(() => step),
          );
        });
      const settings = {
        secret: (key) => Effect.sync(() => (secrets.has(key) ? Redacted.make(secrets.get(key)) : undefined)),
        values: Effect.succeed({}),
      };
      const layer = Gateway.layer(platforms.map(withTrueTime)).pipe(
        Layer.provide(Layer.effect(Store, Effect.map(Store, tamper))),
        Layer.provide(Layer.fresh(Store.layer)),
        Layer.provide([
          Layer.succeed(Database, { ...database, write }),
          Layer.succeed(Bots, {
            ...bots.service,
            submit: (...args) => Effect.andThen(step, bots.service.submit(...args)),
          }),
          Layer.succeed(PluginSettings, settings),
          Layer.succeed(ConfirmClaim, confirmClaim),
          Layer.succeed(Transcription, { transcriber: Effect.sync(() => world.transcriber) }),
        ]),
        Layer.provide(Layer.succeed(Clock.Clock, machine.clock)),
      );
      const context = yield* Effect.provide(Layer.buildWithScope(layer, mine.scope), storage);
      world.gateway = Context.get(context, Gateway);
      yield* settle;
    }),

    /** An orderly shutdown. */
    stop: Effect.gen(function* () {
      if (!life) return;
      life.stopping = true;
      const closing = yield* Effect.forkChild(Effect.provide(Scope.close(life.scope, Exit.void), storage), {
        startImmediately: true,
      });
      for (yield* settle; !closing.pollUnsafe(); yield* settle) yield* adjust(SECOND);
      life = undefined;
    }),

    /** As SIGKILL: nothing more is written. */
    kill: Effect.suspend(() => {
      if (life) world.die();
      return world.stop;
    }),
    restart: Effect.suspend(() => Effect.andThen(world.kill, world.start)),
    reload: Effect.suspend(() =>
      settled(world.isDead() ? Effect.void : Effect.provide(world.gateway.reload, storage)),
    ),

    configure: (changes) =>
      Effect.suspend(() => {
        current = { ...current, ...changes };
        return Effect.andThen(save(), world.reload);
      }),
    setToken: (token) =>
      Effect.suspend(() => {
        secrets.set(platform.adapter.secretKey, token);
        return world.reload;
      }),
    /** What a command in another process does: it writes rows, then wakes the server. */
    command: (effect) => Effect.tap(Effect.provide(effect, storage), () => world.reload),
    say: (text, fields) =>
      settled(Effect.tap(platform.write(text, fields), (message) => platform.deliver(message))),
    /** Presses a button or picks a command, and gives the response. */
    press: (text, fields) =>
      settled(
        Effect.suspend(() =>
          platform.host.onInteraction({
            id: `press ${++presses}`,
            channelId: "dm",
            senderId: "owner",
            isDirectMessage: !fields?.channelId,
            hasAttachments: false,
            text,
            ...fields,
          }),
        ),
      ),
    /** The owner changes a message. Unless `isHeard`, only history shows it. */
    edit: (message, text, { isHeard = true, ...fields } = {}) =>
      Effect.flatMap(Clock.currentTimeMillis, (editedAt) => {
        const edited = { ...message, text, editedAt, ...fields };
        platform.written[platform.written.findIndex(({ id }) => id === message.id)] = edited;
        return settled(Effect.as(isHeard ? platform.host.onEdited(edited) : Effect.void, edited));
      }),
    replay: (message) => settled(platform.deliver(message)),
    pass: (millis) => Effect.andThen(settle, settled(adjust(millis))),
    receipts: Effect.map(store.recent({ limit: 100_000 }), (receipts) => receipts.toReversed()),
    connection: Effect.suspend(() => Effect.map(world.gateway.connections, ([first]) => first)),

    /** Every row of every table, as one string. */
    dump: Effect.map(Effect.provide(allRows, storage), JSON.stringify),
  };

  yield* save();
  yield* Effect.addFinalizer(() => world.kill);
  if (start) yield* world.start;
  return world;
});

/** An answer that the fake platform's limit splits into exactly `count` parts. */
export const partsOf = (count, tag = "part") =>
  Array.from({ length: count }, (_, index) => `${tag} ${index + 1} `.padEnd(70, "x"));
export const longAnswer = (count, tag) => Effect.succeed(partsOf(count, tag).join("\n\n"));

/** Seeded numbers in [0, 1). */
export const seeded = (seed) => () => {
  seed = (seed + 0x9e3779b9) | 0;
  let mixed = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
  mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
  return ((mixed ^ (mixed >>> 16)) >>> 0) / 2 ** 32;
};

/** A platform whose nonces do not help. */
export const forgetful = (limit = 100) => Object.assign(new FakePlatform("fake", limit), { nonceMemory: 0 });

/** A fault for the nth attempt only. */
export const onAttempt = (world, nth, fault) => {
  world.platform.onSend = (_, accept) => (world.platform.attempts.length === nth ? fault(accept) : accept);
};

/** A platform whose app cuts a paste every ten characters, and sends albums and forwards one message at a time. */
export const splittingPlatform = (limit = 100) => {
  const platform = new FakePlatform("fake", limit);
  const isCut = ({ text }) => text.length === 10;
  platform.adapter.splitting = {
    sequel: (message) => (isCut(message) || message.groupId ? "likely" : "possible"),
    between: (previous, next) => {
      if (next.sentAt - previous.sentAt > 2000) return undefined;
      if (isCut(previous)) return "";
      const isForward = next.quotes?.some(({ kind }) => kind === "forward");
      return isForward || (next.groupId && next.groupId === previous.groupId) ? "\n\n" : undefined;
    },
  };
  return platform;
};
