import { existsSync } from "node:fs";
import { join } from "node:path";
import * as Sqlite from "@crumble/gateway/store/sqlite";
import { describe, expect, it } from "@effect/vitest";
import { Deferred, Effect, Layer } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { initial } from "../src/migrations/001-initial.ts";
import { agentBot } from "../src/testing/agent-bot.ts";
import { adviceOf, tempFolder } from "./agent-harness.ts";
import { input, listen, setUp } from "./harness.ts";

const echo = { id: "echo", kind: "echo" };
const hang = { text: "so far", cut: "hang" };

describe.each([
  ["removed", () => [[echo]], "disabled or removed"],
  ["disabled", (bot) => [[{ ...bot, enabled: false }]], "disabled or removed"],
  ["removed and added again", (bot) => [[echo], [bot]], "set up anew"],
])("when a bot is %s", (_, changesOf, cause) => {
  it.effect("its running and waiting turns end at once, and no other bot's", () =>
    Effect.gen(function* () {
      const { bots, model, called, store, ada, reload } = yield* setUp();
      const bob = { ...ada, id: "bob" };
      yield* Effect.andThen(store.saveConfigs([ada, bob]), reload);
      const slow = Promise.withResolvers();
      model.reply = ({ prompt }) => (prompt === "for bob" ? slow.promise : hang);
      yield* bots.submit(input("running", "a"));
      yield* bots.submit(input("waiting", "b"));
      const call = yield* called(0);
      yield* bots.submit(input("other", "for bob", "dm", "bob"));
      for (const configs of changesOf(ada)) yield* store.saveConfigs([...configs, bob]);
      yield* reload;
      for (const id of ["running", "waiting"]) expect(yield* adviceOf(bots.answer(id))).toContain(cause);
      expect(yield* Effect.promise(() => call.aborted)).toBe(true);
      slow.resolve("bob's");
      expect(yield* bots.answer("other")).toBe("bob's");
      expect(model.calls).toHaveLength(2);
    }),
  );

  it.effect("an agent's approval is withdrawn, and Allow runs nothing", () =>
    Effect.gen(function* () {
      const folder = yield* tempFolder;
      const { bots, store, reload } = yield* setUp();
      const coder = agentBot(folder);
      yield* Effect.andThen(store.saveConfigs([coder]), reload);
      const [asked, withdrawn, verdict] = yield* Effect.replicateEffect(Deferred.make(), 3);
      const approve = () =>
        Deferred.succeed(asked, null).pipe(
          Effect.andThen(Deferred.await(verdict)),
          Effect.onInterrupt(() => Deferred.succeed(withdrawn, null)),
        );
      yield* bots.submit(input("1", "touch a", "dm", "coder"), { approve });
      yield* bots.submit(input("2", "touch b", "dm", "coder"), { approve });
      yield* Deferred.await(asked);
      for (const configs of changesOf(coder)) yield* store.saveConfigs(configs);
      yield* reload;
      yield* Deferred.await(withdrawn);
      yield* Deferred.succeed(verdict, true);
      expect(yield* adviceOf(bots.answer("1"))).toMatch(new RegExp(`${cause}.*may be partly done`));
      expect(yield* adviceOf(bots.answer("2"))).toContain("nothing was run");
      expect(["a", "b"].filter((file) => existsSync(join(folder, file)))).toEqual([]);
    }),
  );
});

describe("a bot starts afresh, and keeps its transcript,", () => {
  const changes = [
    ["it is removed and added again", (ada) => [[echo], [ada]]],
    ["its kind changes", (ada) => [[{ ...echo, id: "ada" }], [ada]]],
    ["it moves to another origin", (ada, other) => [[{ ...ada, baseUrl: other.baseUrl }]]],
  ];

  it.effect.each(changes)("when %s while no server runs", ([, changesOf]) =>
    Effect.gen(function* () {
      const { ask, stop, start, store, ada, model, leaveOpen } = yield* setUp();
      const other = yield* listen();
      yield* ask("1", "old");
      yield* stop;
      yield* leaveOpen(input("2", "cut off"));
      for (const configs of changesOf(ada, other)) yield* store.saveConfigs(configs);
      const next = yield* start;
      expect(yield* adviceOf(next.ask("2", "cut off"))).toContain("set up anew");
      yield* next.ask("3", "new");
      yield* next.ask("4", "newer");
      const sent = [...model.calls, ...other.calls].map(({ messages }) => messages.map((m) => m.content));
      expect(sent).toEqual([["old"], ["new"], ["new", "You said: new", "newer"]]);
      expect(yield* store.transcript("ada")).toHaveLength(4);
      expect(yield* next.bots.answer("1")).toBe("You said: old");
    }),
  );

  it.effect.each(changes)("when %s, even if the server answers once more before it hears", ([, changesOf]) =>
    Effect.gen(function* () {
      const { ask, reload, store, ada, model } = yield* setUp();
      const other = yield* listen();
      yield* ask("1", "old");
      for (const configs of changesOf(ada, other)) yield* store.saveConfigs(configs);
      yield* ask("2", "old too");
      yield* reload;
      yield* ask("3", "new");
      expect([...model.calls, ...other.calls].at(-1).messages).toEqual([{ role: "user", content: "new" }]);
    }),
  );

  it.effect("when it is an agent", () =>
    Effect.gen(function* () {
      const coder = agentBot(yield* tempFolder);
      const { ask, store, reload } = yield* setUp();
      yield* Effect.andThen(store.saveConfigs([coder]), reload);
      yield* ask("1", "say old", "dm", "coder");
      expect(yield* ask("2", "history", "dm", "coder")).toBe("[say old;]");
      yield* Effect.all([store.saveConfigs([echo]), store.saveConfigs([coder]), reload]);
      expect(yield* ask("3", "history", "dm", "coder")).toBe("[]");
    }),
  );

  it.effect("when it was removed under 0.1.0", () =>
    Effect.gen(function* () {
      const file = join(yield* tempFolder, "gateway.db");
      yield* SqlClient.use(
        (sql) => sql`INSERT INTO turns (account_id, request_id, bot_id, adapter_id, channel_id, conversation,
            author, state, asked_at, history_end, question, answer, files, attached)
          VALUES ('default', '1', 'ada', 'chat', 'dm', '', 'owner', 'answered', 0, 6, 'old', 'yes', '[]', '')`,
      ).pipe(Effect.provide(Layer.fresh(Sqlite.layer(file, [{ name: "bots", migrations: [initial] }]))));
      const { ask, seen, store } = yield* setUp({}, file);
      yield* ask("2", "new");
      expect(seen(0)).toEqual(["new"]);
      expect(yield* store.transcript("ada")).toMatchObject([{ question: "old" }, { question: "new" }]);
    }),
  );
});

it.effect("a bot keeps its conversation through any other change", () =>
  Effect.gen(function* () {
    const { ask, reload, store, ada, seen } = yield* setUp();
    yield* ask("1", "old");
    yield* Effect.andThen(store.saveConfigs([echo, { ...ada, enabled: false }]), reload);
    yield* store.saveConfigs([{ ...ada, name: "Ada", model: "other", baseUrl: `${ada.baseUrl}/?v=2` }]);
    yield* Effect.andThen(reload, ask("2", "new"));
    expect(seen(1)).toEqual(["old", "You said: old", "new"]);
  }),
);
