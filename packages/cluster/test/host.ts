/** A server whose accounts each have a fake platform and fake bots, on SQLite or on the server at TEST_POSTGRES_URL. */
import { Bots } from "@crumble/gateway/bots";
import { Driver } from "@crumble/gateway/store/driver";
import { FakeBots } from "@crumble/gateway/testing/fake-bots";
import { FakePlatform } from "@crumble/gateway/testing/fake-platform";
import { it } from "@effect/vitest";
import { Context, Effect, Exit, Layer, Logger, Redacted, Scope } from "effect";
import { vi } from "vitest";
import { allRows, freshDatabase } from "../../gateway/test/support/storage.ts";
import { Accounts } from "../src/accounts.ts";

export const OPEN = {
  enabled: true,
  ownerId: "owner",
  allowDirectMessages: true,
  allowedChannelIds: ["room"],
};

export const until = (condition) =>
  Effect.promise(() => vi.waitUntil(condition, { timeout: 30_000, interval: 5 }));

export const makeHost = Effect.fnUntraced(function* (database = freshDatabase()) {
  const logs = [];
  const logging = Logger.layer([Logger.map(Logger.formatJson, (line) => void logs.push(line))]);
  const storage = yield* Layer.build(Layer.provideMerge(database, logging));
  const people = new Map();

  /** Every platform gives out the same IDs. */
  const person = (id) => {
    const platform = Object.assign(new FakePlatform(), { hasHistory: true, nonceMemory: 0 });
    const known = people.get(id) ?? {
      platform,
      bots: new FakeBots("ada"),
      token: `${id}:s3cret`,
      say: (text, fields) => Effect.flatMap(platform.write(text, fields), (sent) => platform.deliver(sent)),
      connected: until(() => platform.hosts.size === 1),
      hears: (text) => until(() => platform.texts().includes(text)),
    };
    people.set(id, known);
    return known;
  };

  const { plugin, adapter } = new FakePlatform("fake", 100, 100);
  const connect = (host) => person(Redacted.value(host.token).split(":")[0]).platform.adapter.connect(host);
  const url = { key: "apiUrl", type: "url", label: "Address", default: "http://127.0.0.1/" };
  const options = {
    plugins: [{ ...plugin, settings: [...plugin.settings, url], chatAdapters: [{ ...adapter, connect }] }],
    secret: (id) => person(id).secret ?? Effect.succeed(person(id).token),
    bots: (id) => person(id).layer ?? Layer.succeed(Bots, person(id).bots.service),
  };

  /** One process of the server. */
  const start = Effect.fnUntraced(function* (changes = {}) {
    const scope = yield* Scope.fork(yield* Effect.scope);
    const layer = Accounts.layer({ ...options, ...changes });
    const accounts = Context.get(
      yield* Effect.provide(Layer.buildWithScope(layer, scope), storage),
      Accounts,
    );
    const add = (id, more) =>
      Effect.andThen(
        accounts.save({ id, adapters: { fake: OPEN }, ...more }),
        Effect.as(person(id).connected, person(id)),
      );
    return { ...accounts, add, stop: Scope.close(scope, Exit.void) };
  });

  return {
    person,
    start,
    logs,
    sql: Context.get(storage, Driver).sql,
    rows: Effect.provide(allRows, storage),
  };
});

/** A test that gets a running process and its host. */
export const live = (name, test) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const host = yield* makeHost();
      yield* Effect.fnUntraced(test)(yield* host.start(), host);
    }),
  );

export const statusWhen = (accounts, id, condition) =>
  Effect.repeat(Effect.delay(accounts.status(id), 5), { until: condition });
