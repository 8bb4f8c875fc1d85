/** Several gateways in one process. */
import { statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import {
  AccountId,
  Bots,
  embeddedGateway,
  Gateway,
  Pairing,
  PluginSettings,
  Sqlite,
  Store,
} from "crumble-gateway";
import { FakeBots, FakePlatform } from "crumble-gateway/testing";
import { Context, Deferred, Effect, Layer, Logger, ManagedRuntime, Queue, Redacted } from "effect";
import { tempFolder } from "./example.ts";

const newFile = () => join(tempFolder(), "gateway.db");
const quietly = (body) => Effect.provide(Effect.gen(body), Logger.layer([]));

/** One platform, on which each token is a bot with a connection of its own. */
const makePlatform = () => {
  const platform = new FakePlatform();
  const [hosts, sent] = [new Map(), Effect.runSync(Queue.unbounded())];
  const hostOf = (token) => hosts.get(token) ?? hosts.set(token, Deferred.makeUnsafe()).get(token);
  platform.onConnect = (host) => Deferred.succeed(hostOf(Redacted.value(host.token)), host);
  platform.onSend = ({ text }, accept) => Effect.tap(accept, () => Queue.offer(sent, text));
  const tell = (token, message) =>
    Effect.flatMap(Deferred.await(hostOf(token)), (host) => host.onMessage(message));
  return Object.assign(platform, { tell, nextSent: Queue.take(sent) });
};

const configOf = (name) => ({ enabled: true, ownerId: `${name}-owner`, allowDirectMessages: true });
const botsOf = (name) => Layer.succeed(Bots, new FakeBots(`${name}-bot`).service);

const embedded = ({ plugin }, name, options = {}) =>
  embeddedGateway({
    database: newFile(),
    plugins: [plugin],
    settings: { "fake:token": name },
    adapters: { fake: configOf(name) },
    ...options,
  });

const byHand = (gateway, name, database) =>
  gateway.pipe(
    Layer.provide(Layer.effectDiscard(Store.use((store) => store.changeConfig("fake", configOf(name))))),
    Layer.provideMerge(Store.layer),
    Layer.provide([
      database,
      Layer.succeed(PluginSettings, {
        secret: () => Effect.succeed(Redacted.make(name)),
        values: Effect.succeed({}),
      }),
    ]),
  );

const forms = {
  embeddedGateway: (platform) => (name) => embedded(platform, name),
  "layers put together by hand": (platform) => {
    const gateway = Gateway.layer([platform.plugin]);
    return (name) => byHand(gateway, name, Sqlite.layer(newFile()));
  },
  "accounts in one database": (platform) => {
    const [gateway, database] = [Gateway.layer([platform.plugin]), Sqlite.layer(newFile())];
    return (name) => Layer.provide(byHand(gateway, name, database), Layer.succeed(AccountId, name));
  },
};

const combinations = {
  merged: (a, b) => Layer.build(Layer.mergeAll(a, b)),
  "one provided to the other": (a, b) => Layer.build(Layer.provideMerge(a, b)),
  "one built inside the other": (a, b) =>
    Effect.flatMap(Layer.build(a), (outer) => Effect.provide(Layer.build(b), outer)),
  "in runtimes with one memo map": (...layers) => {
    const memoMap = Layer.makeMemoMapUnsafe();
    return Effect.forEach(layers, (layer) =>
      Effect.acquireRelease(
        Effect.sync(() => ManagedRuntime.make(Layer.provide(layer, Logger.layer([])), { memoMap })),
        (runtime) => runtime.disposeEffect,
      ).pipe(Effect.flatMap((runtime) => runtime.contextEffect)),
    );
  },
};

describe.each(Object.keys(forms))("%s", (form) => {
  it.live.each(Object.keys(combinations))("stay two accounts when %s", (combination) =>
    quietly(function* () {
      const platform = makePlatform();
      const account = forms[form](platform);
      yield* combinations[combination](
        ...["a", "b"].map((name) => Layer.provide(account(name), botsOf(name))),
      );
      for (const [name, other] of ["ab", "ba"]) {
        for (const sender of [other, name]) {
          const fields = { senderId: `${sender}-owner`, channelId: `${sender}-dm`, isDirectMessage: true };
          yield* platform.tell(name, yield* platform.write(`from ${sender}`, fields));
        }
        expect(yield* platform.nextSent).toBe(`${name}-bot heard: from ${name}`);
      }
      expect([platform.sent.length, platform.connects.length]).toEqual([2, 2]);
    }),
  );
});

it.live("builds a gateway once when two parts of a server depend on it", () =>
  quietly(function* () {
    const platform = makePlatform();
    const [gateway, database] = [Gateway.layer([platform.plugin]), Sqlite.layer(newFile())];
    const seen = new Set();
    const part = () =>
      Layer.effectDiscard(Effect.map(Gateway, (service) => seen.add(service))).pipe(
        Layer.provide(byHand(gateway, "a", database)),
      );
    yield* Layer.build(Layer.provide(Layer.mergeAll(part(), part()), botsOf("a")));
    expect(seen.size).toBe(1);
  }),
);

it.live("keeps a file private, and to one gateway at a time under any name", () =>
  quietly(function* () {
    const platform = makePlatform();
    const [database, link] = [newFile(), newFile()];
    const start = (layer) => Layer.build(Layer.provide(layer, botsOf("a")));
    const first = byHand(Gateway.layer([platform.plugin]), "a", Sqlite.layer(database));
    yield* Effect.gen(function* () {
      const store = Context.get(yield* start(first), Store);
      symlinkSync(database, link);
      const { message } = yield* Effect.flip(start(embedded(platform, "b", { database: link })));
      expect(message).toMatch(/Another gateway is using/);
      expect((yield* store.configs).fake.ownerId).toBe("a-owner");
    }).pipe(Effect.scoped);
    expect(statSync(database).mode & 0o777).toBe(0o600);
    yield* start(embedded(platform, "b", { database }));
  }),
);

it.live("still answers a paired owner after a restart, unless the code says otherwise", () =>
  quietly(function* () {
    const database = newFile();
    const run = (adapters, body) => {
      const platform = makePlatform();
      const layer = Layer.provide(embedded(platform, "a", { database, adapters }), botsOf("a"));
      return Effect.provide(body(platform), layer);
    };
    const say = (platform, text) =>
      Effect.flatMap(platform.write(text), (message) =>
        Effect.andThen(platform.tell("a", message), platform.nextSent),
      );
    yield* run({ fake: {} }, (platform) =>
      Effect.gen(function* () {
        const { code } = yield* Pairing.issue("fake");
        yield* (yield* Gateway).reload;
        expect(yield* say(platform, code)).toContain("Paired");
      }),
    );
    const stored = () => Store.use((store) => Effect.map(store.configs, ({ fake }) => fake));
    expect(yield* run({ fake: {} }, stored)).toMatchObject({
      ownerId: "owner",
      enabled: true,
      allowDirectMessages: true,
    });
    expect(yield* run({ fake: { allowDirectMessages: false } }, stored)).toMatchObject({
      allowDirectMessages: false,
    });
    expect(yield* run({}, stored)).toMatchObject({ ownerId: "owner", enabled: false });
  }),
);

it.live("gives each owner their own answer when two gateways share their bots and a message ID", () =>
  quietly(function* () {
    const platform = makePlatform();
    yield* Layer.build(
      Layer.provide(Layer.mergeAll(embedded(platform, "a"), embedded(platform, "b")), botsOf("one")),
    );
    for (const name of ["a", "b"]) {
      yield* platform.tell(
        name,
        yield* platform.write(`from ${name}`, { id: "7", senderId: `${name}-owner` }),
      );
      expect(yield* platform.nextSent).toBe(`one-bot heard: from ${name}`);
    }
  }),
);
