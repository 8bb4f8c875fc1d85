import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Exit, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { TestClock } from "effect/testing";
import { Database } from "../src/store/database.ts";
import * as Sqlite from "../src/store/sqlite.ts";
import { tempFile } from "./support/temp-file.ts";

const first = { name: "notes", migrations: [["CREATE TABLE notes (text TEXT NOT NULL)"]] };
const second = {
  name: "notes",
  migrations: [...first.migrations, ["ALTER TABLE notes ADD COLUMN stars INTEGER"]],
};
const using = (file, tables, use) =>
  Effect.provide(
    Effect.flatMap(Effect.all([SqlClient, Database]), ([sql, database]) => use(sql, database)),
    Sqlite.layer(file, [tables]),
  );

describe("opening", () => {
  it.effect("keeps rows through a migration, with synced commits in WAL mode", () =>
    Effect.gen(function* () {
      const file = yield* tempFile;
      yield* using(file, first, (sql) => sql`INSERT INTO notes VALUES ('kept')`);
      const rows = yield* using(
        file,
        second,
        (sql) => sql`SELECT * FROM notes, pragma_synchronous, pragma_journal_mode`,
      );
      expect(rows).toEqual([{ text: "kept", stars: null, synchronous: 2, journal_mode: "wal" }]);
    }),
  );

  it.effect.each([
    ["newer", (file) => using(file, second, () => Effect.void)],
    ["damaged", (file) => Effect.sync(() => writeFileSync(file, "not a database ".repeat(500)))],
  ])("refuses %s data and leaves it untouched", ([reason, prepare]) =>
    Effect.gen(function* () {
      const file = yield* tempFile;
      yield* prepare(file);
      const before = readFileSync(file);
      expect(yield* Effect.flip(using(file, first, () => Effect.void))).toMatchObject({ reason });
      expect(readFileSync(file).equals(before)).toBe(true);
    }),
  );
});

describe("a migration", () => {
  const ours = (...steps) => ({ name: "notes", migrations: [...first.migrations, steps] });
  const shout = SqlClient.use((sql) => sql`UPDATE notes SET text = UPPER(text)`);
  const withNote = Effect.tap(tempFile, (file) =>
    using(file, first, (sql) => sql`INSERT INTO notes VALUES ('kept')`),
  );
  const expectUnchanged = Effect.fnUntraced(function* (file) {
    expect(yield* using(file, first, (sql) => sql`SELECT * FROM notes`)).toEqual([{ text: "kept" }]);
    expect(readdirSync(dirname(file))).toEqual(["test.db"]);
  });

  it.effect("may run code", () =>
    Effect.gen(function* () {
      const rows = yield* using(yield* withNote, ours(shout), (sql) => sql`SELECT * FROM notes`);
      expect(rows).toEqual([{ text: "KEPT" }]);
    }),
  );

  it.effect("that meets a full disk is undone, with those of the other packages", () =>
    Effect.gen(function* () {
      const file = yield* withNote;
      const filling = ["PRAGMA max_page_count = 1", "CREATE TABLE big AS SELECT zeroblob(1000000)"];
      const opening = Layer.build(Sqlite.layer(file, [ours(shout), { name: "big", migrations: [filling] }]));
      expect(yield* Effect.flip(Effect.scoped(opening))).toMatchObject({ reason: "full" });
      yield* expectUnchanged(file);
    }),
  );

  it.effect("that is killed is undone", () =>
    Effect.gen(function* () {
      const file = yield* withNote;
      // The large table pushes the unfinished transaction out of memory and into the log.
      const program = `
        import { Effect, Layer } from "effect";
        import * as Sqlite from "@crumble/gateway/store/sqlite";
        const kill = Effect.sync(() => process.kill(process.pid, "SIGKILL"));
        const steps = ["DELETE FROM notes", "CREATE TABLE big AS SELECT randomblob(30000000)", kill];
        const tables = { name: "notes", migrations: [[], steps] };
        await Effect.runPromise(Layer.launch(Sqlite.layer(process.argv[1], [tables])));`;
      const { signal } = spawnSync(process.execPath, ["--input-type=module", "-e", program, file]);
      expect(signal).toBe("SIGKILL");
      yield* expectUnchanged(file);
    }),
  );
});

it.effect("a write that fails is undone alone, and the others of its group are kept in order", () =>
  using(":memory:", first, (sql, database) =>
    Effect.gen(function* () {
      const add = (text) => database.write(sql`INSERT INTO notes VALUES (${text})`);
      const writes = [add("a"), database.write(Effect.andThen(add("undone"), add(null))), add("b")];
      const exits = yield* Effect.forEach(writes, Effect.exit, { concurrency: "unbounded" });
      expect(exits.map(Exit.isSuccess)).toEqual([true, false, true]);
      expect(yield* sql`SELECT text FROM notes`).toEqual([{ text: "a" }, { text: "b" }]);
    }),
  ),
);

describe("a carried write", () => {
  const notes = (sql) => Effect.map(sql`SELECT text FROM notes`, (rows) => rows.map((row) => row.text));

  it.effect("goes ahead of the next write, which fails for as long as it does", () =>
    using(":memory:", first, (sql, database) =>
      Effect.gen(function* () {
        const later = database.write(sql`INSERT INTO notes VALUES ('later')`);
        yield* sql`CREATE TRIGGER broken BEFORE INSERT ON notes WHEN new.text = 'carried' BEGIN SELECT RAISE(FAIL, 'no'); END`;
        yield* database.carry(sql`INSERT INTO notes VALUES ('carried')`);
        yield* Effect.flip(later);
        yield* sql`DROP TRIGGER broken`;
        yield* later;
        yield* later;
        expect(yield* notes(sql)).toEqual(["carried", "later", "later"]);
      }),
    ),
  );

  it.effect("gets a commit of its own after 50 ms, or on closing", () =>
    Effect.gen(function* () {
      const file = yield* tempFile;
      yield* using(
        file,
        first,
        Effect.fnUntraced(function* (sql, database) {
          yield* database.carry(sql`INSERT INTO notes VALUES ('timed')`);
          yield* TestClock.adjust(49);
          expect(yield* notes(sql)).toEqual([]);
          yield* TestClock.adjust(1);
          expect(yield* notes(sql)).toEqual(["timed"]);
          yield* database.carry(sql`INSERT INTO notes VALUES ('closing')`);
        }),
      );
      expect(yield* using(file, first, notes)).toEqual(["timed", "closing"]);
    }),
  );
});
