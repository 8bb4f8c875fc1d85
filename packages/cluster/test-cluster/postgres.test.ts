/** Opening PostgreSQL, and connections that break at the worst moment. */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Driver } from "@crumble/gateway/store/driver";
import * as Postgres from "@crumble/gateway/store/postgres";
import * as Sqlite from "@crumble/gateway/store/sqlite";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { onTestFinished } from "vitest";
import { freshDatabase, storeOf } from "../../gateway/test/support/storage.ts";
import { operations, populate } from "../../gateway/test/support/store-operations.ts";
import { add, answer, inRoom, NOW, piece, question } from "../../gateway/test/support/store-samples.ts";
import * as Cluster from "../src/cluster.ts";
import { makeHost, until } from "../test/host.ts";
import { freePort } from "./support/free-port.ts";

const url = process.env.TEST_POSTGRES_URL;
const newName = () => `test_${randomBytes(8).toString("hex")}`;
const urlWith = (fields) => Object.assign(new URL(url), fields).href;
const withSql = (layer, use) =>
  Effect.provide(
    Driver.use(({ sql }) => use(sql)),
    layer,
  );
const refusalOf = (layer) => Effect.flip(Effect.scoped(Layer.build(layer)));

describe("opening", () => {
  it.live("makes the same tables and columns as SQLite has, in a schema of their own", () =>
    Effect.gen(function* () {
      const schema = newName();
      const names = (rows) =>
        rows
          .map(({ name }) => name)
          .filter((name) => !/^sqlite_|_migrations\./.test(name))
          .toSorted();
      const inSqlite = yield* withSql(
        Sqlite.layer(":memory:"),
        (sql) =>
          sql`SELECT t.name || '.' || c.name AS name FROM sqlite_master t, pragma_table_xinfo(t.name) c WHERE t.type = 'table'`,
      );
      const inPostgres = yield* withSql(
        Postgres.layer({ url, schema }),
        (sql) =>
          sql`SELECT table_name || '.' || column_name AS name FROM information_schema.columns WHERE table_schema = ${schema}`,
      );
      expect(names(inPostgres)).toContain("receipts.input");
      expect(names(inPostgres)).toEqual(names(inSqlite));
    }),
  );

  it.live("works for many at once, which then agree on their request IDs", () =>
    Effect.gen(function* () {
      const schema = newName();
      const open = () =>
        Effect.provide(
          Driver.useSync(({ requestScope }) => requestScope),
          Postgres.layer({ url, schema }),
        );
      const scopes = yield* Effect.all([open(), open(), open(), open()], { concurrency: "unbounded" });
      expect([...new Set(scopes)]).toEqual([expect.stringMatching(/^\w{16}$/)]);
    }),
  );

  it.live("needs no right but those on its schema", () =>
    Effect.gen(function* () {
      const name = newName();
      yield* withSql(Postgres.layer({ url }), (sql) =>
        Effect.andThen(
          sql`CREATE ROLE ${sql(name)} LOGIN PASSWORD 'word'`,
          sql`CREATE SCHEMA AUTHORIZATION ${sql(name)}`,
        ),
      );
      const limited = urlWith({ username: name, password: "word" });
      expect(
        yield* withSql(Postgres.layer({ url: limited, schema: name }), (sql) => sql`SELECT * FROM accounts`),
      ).toEqual([]);
      expect((yield* refusalOf(Postgres.layer({ url: limited, schema: newName() }))).message).toContain(
        "permission denied",
      );
    }),
  );

  it.live("refuses the tables of a later release, and a database that cannot hold all text", () =>
    Effect.gen(function* () {
      const [schema, database] = [newName(), newName()];
      yield* withSql(Postgres.layer({ url, schema }), (sql) =>
        Effect.andThen(
          sql`INSERT INTO gateway_migrations (migration_id, name) VALUES (999, 'later')`,
          sql`CREATE DATABASE ${sql(database)} ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`,
        ),
      );
      expect(yield* refusalOf(Postgres.layer({ url, schema }))).toMatchObject({ reason: "newer" });
      expect((yield* refusalOf(Postgres.layer({ url: urlWith({ pathname: database }) }))).message).toContain(
        "LATIN1",
      );
    }),
  );

  it.live.each([
    [
      "a wrong password",
      async () => ({ url: urlWith({ password: "s3cret" }) }),
      "password authentication failed",
    ],
    [
      "no server",
      async () => ({ url: urlWith({ password: "s3cret", port: await freePort() }) }),
      "cannot be reached",
    ],
    ["a URL that is none", async () => ({ url: "postgres://me:s3cret@[/" }), "URL"],
    ["no URL", async () => ({ url: undefined }), "is missing"],
    ["an odd schema", async () => ({ url, schema: "a, public" }), "lower-case"],
  ])("names the cause for %s, and not the password", ([, options, expected]) =>
    Effect.gen(function* () {
      const error = yield* refusalOf(Postgres.layer(yield* Effect.promise(options)));
      expect(error.message).toContain(expected);
      expect(JSON.stringify(error) + error.stack).not.toContain("s3cret");
    }),
  );
});

it.live.each([
  [{ port: NaN }, "whole number"],
  [{ port: 1, address: "" }, "address is empty"],
  [{ port: Number(new URL(url).port) }, "EADDRINUSE"],
])("a runner does not start with %j", ([options, expected]) =>
  Effect.gen(function* () {
    const runner = Layer.provide(
      Cluster.layer({ plugins: [], ...options }),
      Postgres.layer({ url, schema: newName() }),
    );
    expect(yield* refusalOf(runner)).toMatchObject({
      _tag: "ClusterError",
      message: expect.stringContaining(expected),
    });
  }),
);

/** Passes bytes to the server. `cutAt` drops the next connection whose responses hold those words, one after another. */
const startRelay = async () => {
  const { hostname, port } = new URL(url);
  const relay = { cutAt: [], cuts: 0, isSilent: false };
  const server = createServer((client) => {
    const upstream = connect(Number(port), hostname);
    const close = () => [client, upstream].forEach((socket) => socket.destroy());
    for (const socket of [client, upstream]) socket.on("error", close).on("close", close);
    let seen = 0;
    client.pipe(upstream).on("data", (bytes) => {
      if (relay.isSilent) return;
      if (seen < relay.cutAt.length && bytes.includes(relay.cutAt[seen])) seen++;
      if (seen === 0 || seen < relay.cutAt.length) return void client.write(bytes);
      Object.assign(relay, { cutAt: [], cuts: relay.cuts + 1 });
      close();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return Object.assign(relay, { url: urlWith({ port: server.address().port }) });
};

describe("a message is answered once", () => {
  it.live.each([
    ["its receipt is rolled back", ["INSERT 0 1"]],
    ["its receipt is committed, and the gateway is not told", ["INSERT 0 1", "COMMIT"]],
    ["the commit after that is made, and the gateway is not told", ["INSERT 0 1", "COMMIT", "COMMIT"]],
    ["its end is rolled back", ["delivered"]],
    ["its end is committed, and the gateway is not told", ["delivered", "COMMIT"]],
  ])("when the connection breaks so that %s", ([, cutAt]) =>
    Effect.gen(function* () {
      const relay = yield* Effect.promise(startRelay);
      const host = yield* makeHost(Postgres.layer({ url: relay.url, schema: newName() }));
      const accounts = yield* host.start();
      const ann = yield* accounts.add("ann");
      const settled = Effect.repeat(Effect.delay(accounts.status("ann"), 5), {
        until: ({ receipts }) => receipts.pendingCount === 0,
      });
      yield* Effect.all([ann.say("one"), ann.hears("ada heard: one"), settled]);

      relay.cutAt = cutAt;
      yield* Effect.exit(ann.say("two"));
      yield* Effect.all([until(() => relay.cuts === 1), ann.hears("ada heard: two"), settled]);
      expect(ann.platform.texts()).toEqual(["ada heard: one", "ada heard: two"]);
    }),
  );
});

it.live("a server that goes silent in a commit holds up neither a caller nor a shutdown for ever", () =>
  Effect.gen(function* () {
    const relay = yield* Effect.promise(startRelay);
    const serving = Effect.gen(function* () {
      const host = yield* makeHost(Postgres.layer({ url: relay.url, schema: newName() }));
      const ann = yield* (yield* host.start()).add("ann");
      relay.isSilent = true;
      return yield* Effect.flip(ann.say("hello"));
    });
    expect(yield* Effect.scoped(serving)).toMatchObject({ reason: "unreachable" });
  }),
);

const addLargeAccount = SqlClient.use(
  (
    sql,
  ) => sql`INSERT INTO receipts (account_id, adapter_id, channel_id, message_id, owner_id, bot_id, kind, state,
      is_direct, part_count, created_at, expires_at, finished_at)
    SELECT 'large', 'fake', 'room', n, 'owner', 'ada', 'message', 'delivered', TRUE, 1, 0, 0, NULLIF(n % 10, 0)
    FROM generate_series(1, 20000) n`,
);

/** How many receipts the server reads for the work. Run it in a transaction. */
const rowsReadFor = (work) =>
  SqlClient.use((sql) => {
    const soFar = sql`SELECT seq_tup_read + idx_tup_fetch AS count FROM pg_stat_xact_user_tables WHERE relid = 'receipts'::regclass`;
    return Effect.map(
      Effect.all([soFar, work, soFar]),
      ([[before], , [after]]) => after.count - before.count,
    );
  });

it.live("no operation of the Store reads through another account's receipts", () =>
  Effect.gen(function* () {
    const [sql, store] = [yield* SqlClient, yield* storeOf("small")];
    const ids = yield* populate(store, "small", NOW);
    yield* addLargeAccount;
    yield* sql`ANALYZE receipts`;
    const reads = {};
    for (const [name, operation] of Object.entries(operations(store, ids))) {
      const counting = rowsReadFor(Effect.all([operation()].flat()));
      reads[name] = yield* store.atomically(Effect.provideService(counting, SqlClient, sql));
    }
    expect(reads.pending).toBeGreaterThan(0);
    expect(Object.entries(reads).filter(([, count]) => count > 500)).toEqual([]);
  }).pipe(Effect.provide(freshDatabase())),
);

it.live.each([0, 1, 20, 500])(
  "a message reads few receipts, by plans that were made when there were %i",
  (count) =>
    Effect.gen(function* () {
      const [sql, store] = [yield* SqlClient, yield* storeOf("large")];
      const handle = Effect.fnUntraced(function* (key) {
        const id = yield* add(store, question(key, { pieces: [piece(key), piece(`${key}-2`)] }));
        expect(yield* store.isPiece(inRoom(`${key}-2`))).toBe(true);
        yield* Effect.all([store.saveAnswer(id, answer(), 1), store.saveSent(id, 0, `to-${key}`)]);
        expect(yield* store.finish(id, "delivered", NOW)).toBe("delivered");
      });
      // One transaction keeps to one connection, and so to its plans.
      const read = yield* sql.withTransaction(
        Effect.gen(function* () {
          for (let index = 0; index < count; index++) yield* handle(`old-${index}`);
          yield* sql`ANALYZE receipts`;
          yield* Effect.andThen(handle("first"), addLargeAccount);
          return yield* rowsReadFor(handle("second"));
        }),
      );
      expect(read).toBeGreaterThan(0);
      expect(read).toBeLessThan(20);
    }).pipe(Effect.provide(freshDatabase())),
);

it.live("a time that is no number is refused, not stored as NULL", () =>
  Effect.gen(function* () {
    const store = yield* storeOf("small");
    const id = yield* add(store, question("m1"));
    expect(yield* Effect.flip(store.finish(id, "delivered", NaN))).toMatchObject({ _tag: "StoreError" });
    expect(yield* store.finish(id, "delivered", NOW)).toBe("delivered");
  }).pipe(Effect.provide(freshDatabase())),
);
