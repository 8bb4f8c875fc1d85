import { BotsError } from "@crumble/gateway/bots";
import * as Pairing from "@crumble/gateway/intake/pairing";
import { Store } from "@crumble/gateway/store/store";
import { transportError } from "@crumble/gateway/testing/fake-platform";
import * as Hooks from "@crumble/gateway/triggers/hooks";
import * as Schedules from "@crumble/gateway/triggers/schedules";
import { describe, expect, it } from "@effect/vitest";
import { Effect, Fiber, Layer, Redacted } from "effect";
import { live, makeHost, OPEN, statusWhen, until } from "./host.ts";

describe("an account", () => {
  live(
    "is added while the server runs, with an owner, a token and bots of its own",
    function* (accounts, host) {
      const ann = yield* accounts.add("ann");
      const ben = yield* accounts.add("ben", { adapters: { fake: { ...OPEN, ownerId: "ben" } } });
      yield* ann.say("one");
      yield* ben.say("not his owner");
      yield* ben.say("two", { senderId: "ben" });
      yield* Effect.all([ann.hears("ada heard: one"), ben.hears("ada heard: two")]);
      expect([ann, ben].map(({ bots }) => bots.submissions.map(({ text }) => text))).toEqual([
        ["one"],
        ["two"],
      ]);
      expect(ben.platform.connects).toMatchObject([{ token: "ben:s3cret" }]);
      expect(yield* accounts.list).toEqual(["ann", "ben"]);
      expect(JSON.stringify([yield* host.rows, host.logs])).not.toContain("s3cret");
    },
  );

  live("is changed without a new connection, and keeps what the change leaves out", function* (accounts) {
    const ann = yield* accounts.add("ann", { settings: { "fake:apiUrl": "http://127.0.0.1/ann" } });
    yield* accounts.save({ id: "ann", adapters: { fake: { ...OPEN, ownerId: "heir" } } });
    yield* accounts.save({ id: "ann" });
    yield* ann.say("too late");
    yield* ann.say("mine now", { senderId: "heir" });
    yield* ann.hears("ada heard: mine now");
    expect(ann.platform.sent).toHaveLength(1);
    expect(ann.platform.connects).toHaveLength(1);
    expect(ann.platform.host.settings).toEqual({ "fake:apiUrl": "http://127.0.0.1/ann" });
  });

  live("takes a new token at a reload", function* (accounts) {
    const ann = yield* accounts.add("ann");
    ann.secret = Effect.succeed(Redacted.make(" ann:new\n"));
    yield* accounts.reload("ann");
    yield* until(() => ann.platform.connects.length === 2);
    expect(ann.platform.connects[1].token).toBe("ann:new");
  });

  live("starts again with the server, and answers what it has missed", function* (accounts, host) {
    const ann = yield* accounts.add("ann");
    yield* accounts.stop;
    expect(ann.platform.hosts.size).toBe(0);
    yield* ann.say("anyone?");
    yield* host.start();
    yield* ann.hears("ada heard: anyone?");
  });

  live("takes sends, prompts, hooks and anything else that its Store can do", function* (accounts) {
    const ann = yield* accounts.add("ann");
    const order = { adapterId: "fake", prompt: "look" };
    yield* accounts.send("ann", { adapter: "fake", text: "built" });
    yield* ann.hears("built");
    const first = yield* accounts.ask("ann", { ...order, key: "k" });
    expect(yield* accounts.ask("ann", { ...order, key: "k" })).toEqual({ ...first, isDuplicate: true });
    yield* accounts.use("ann", Hooks.add("ci", order, yield* accounts.bots("ann")));
    yield* accounts.callHook("ann", "ci", { body: "red" });
    yield* until(() => ann.platform.sent.length === 3);

    const { code } = yield* accounts.use("ann", Pairing.issue("fake"));
    yield* accounts.reload("ann");
    yield* ann.say(code, { senderId: "heir" });
    expect(
      yield* accounts.use(
        "ann",
        Store.use((store) => store.configs),
      ),
    ).toMatchObject({ fake: { ownerId: "heir" } });
  });

  live("reports its connections, and what each receipt waits for", function* (accounts) {
    const ann = yield* accounts.add("ann");
    ann.platform.onSend = () => transportError({ status: 500 });
    yield* ann.say("hello");
    expect(
      yield* statusWhen(accounts, "ann", ({ receipts }) => receipts.pending[0].waitingFor === "retry"),
    ).toMatchObject({
      runner: null,
      state: "running",
      connections: [{ adapterId: "fake", status: "connected" }],
      receipts: { pendingCount: 1, failedCount: 0 },
    });
  });
});

describe("removing an account", () => {
  const fill = Effect.fnUntraced(function* (accounts, id) {
    const someone = yield* accounts.add(id);
    const [order, bots] = [{ adapterId: "fake", prompt: "look" }, yield* accounts.bots(id)];
    const [channel, adapterId] = [{ adapterId: "fake", channelId: "room" }, "fake"];
    someone.bots.reply = () => Effect.never;
    const { receiptId } = yield* accounts.ask(id, { ...order, key: "k", channelId: "room" });
    const preview = {
      nonce: "n",
      channelId: "room",
      isDirectMessage: false,
      digest: "",
      messageId: null,
      createdAt: 0,
    };
    const start = { channelId: "room", botId: "ada", conversation: "1", startedAt: 0 };
    const writes = Store.use((store) =>
      Effect.all([
        Hooks.add("ci", order, bots),
        Schedules.add({ ...order, cron: "0 0 1 1 *" }, bots),
        Pairing.issue(adapterId),
        store.saveStop(channel, 0),
        store.saveDefaultBot(channel, 0, "ada"),
        store.startBotConversation(adapterId, start),
        store.savePreview(adapterId, preview),
        store.saveGap(adapterId, { _tag: "Channel", channelId: "attic" }, 0),
        store.saveCooldown(adapterId, { channelKey: "room", endsAt: 2 ** 50, length: 1 }),
        Effect.andThen(store.allowFiles(receiptId), store.saveFile(receiptId, 0, new Uint8Array(1))),
        store.saveAside(receiptId, "aside"),
        store.linkMessage(receiptId, "piece"),
        store.saveLoss(receiptId, "lost"),
      ]),
    );
    yield* accounts.use(id, writes);
    someone.platform.onSend = () => transportError({ status: 500 });
    yield* accounts.send(id, {
      adapter: "fake",
      text: "",
      file: { name: "a.txt", bytes: new Uint8Array(1) },
    });
  });

  live("closes its connection, and keeps its rows for when it comes back", function* (accounts) {
    const ann = yield* accounts.add("ann");
    ann.bots.reply = () => Effect.never;
    yield* ann.say("hello");
    yield* accounts.remove("ann");
    expect(ann.platform.hosts.size).toBe(0);
    expect(yield* Effect.flip(accounts.status("ann"))).toMatchObject({ reason: "unknown" });
    ann.bots.reply = () => Effect.succeed("at last");
    yield* accounts.save({ id: "ann" });
    yield* ann.hears("at last");
  });

  live("can erase it from every table, and leaves the others' rows", function* (accounts, host) {
    yield* Effect.andThen(fill(accounts, "ann"), fill(accounts, "ben"));
    const tablesWith = (test) =>
      Effect.map(host.rows, (rows) => Object.keys(rows).filter((table) => rows[table].some(test)));
    const every = Object.keys(yield* host.rows);
    // An attachment belongs to its account only through its receipt.
    const isBens = ({ account_id = "ben" }) => account_id === "ben";
    expect(yield* tablesWith(({ account_id = "ann" }) => account_id === "ann")).toEqual(every);

    yield* accounts.remove("ann", { erase: true });
    expect(yield* tablesWith(isBens)).toEqual(every);
    expect(yield* tablesWith((row) => !isBens(row))).toEqual([]);
    yield* Effect.andThen(accounts.remove("ben"), accounts.remove("ben", { erase: true }));
    expect(yield* tablesWith(() => true)).toEqual([]);
  });
});

describe("one account does not touch another through", () => {
  const expectAnswer = Effect.fnUntraced(function* (someone) {
    yield* someone.say("still there?");
    yield* someone.hears("ada heard: still there?");
  });

  live("bots that cannot be built, which are tried again", function* (accounts, host) {
    const ann = host.person("ann");
    ann.layer = Layer.effectDiscard(Effect.die("the password is s3cret"));
    yield* accounts.save({ id: "ann", adapters: { fake: OPEN } });
    yield* expectAnswer(yield* accounts.add("ben"));
    expect(yield* accounts.status("ann")).toMatchObject({
      state: "failed",
      error: expect.stringContaining("`bots`"),
    });
    expect(yield* Effect.flip(accounts.bots("ann"))).toMatchObject({ reason: "unavailable" });
    ann.layer = undefined;
    yield* expectAnswer(ann);
    expect(host.logs.join()).not.toContain("s3cret");
  });

  live("a secret that fails, which is asked for again", function* (accounts, host) {
    const ann = host.person("ann");
    ann.secret = Effect.fail(new Error("no s3cret for you"));
    yield* accounts.save({ id: "ann", adapters: { fake: OPEN } });
    yield* expectAnswer(yield* accounts.add("ben"));
    const { connections } = yield* statusWhen(accounts, "ann", ({ state }) => state === "running");
    expect(connections[0].error).toContain("fake:token");
    ann.secret = undefined;
    yield* expectAnswer(ann);

    // It does not cost a connection that works.
    ann.secret = Effect.die("s3cret");
    yield* accounts.reload("ann");
    expect([ann.platform.hosts.size, ann.platform.connects.length]).toEqual([1, 1]);
    // But the last token does not go to a new address.
    yield* accounts.save({ id: "ann", settings: { "fake:apiUrl": "http://127.0.0.1/new" } });
    expect([ann.platform.hosts.size, ann.platform.connects.length]).toEqual([0, 1]);
    expect(host.logs.join()).not.toContain("s3cret");
  });

  live("a secret or a layer that hangs", function* (accounts, host) {
    let hanging = 0;
    const hang = Effect.suspend(() => (hanging++, Effect.never));
    host.person("ann").secret = hang;
    host.person("cyd").layer = Layer.effectDiscard(hang);
    for (const id of ["ann", "cyd"]) yield* accounts.save({ id, adapters: { fake: OPEN } });
    yield* until(() => hanging === 2);
    yield* expectAnswer(yield* accounts.add("ben"));
    for (const id of ["ann", "cyd"]) yield* accounts.remove(id);
    expect(yield* accounts.list).toEqual(["ben"]);
  });

  live("bots that fail every call", function* (accounts) {
    const [ann, ben] = [yield* accounts.add("ann"), yield* accounts.add("ben")];
    ann.bots.reply = () => new BotsError({ reason: "unavailable", message: "Down." });
    yield* ann.say("hello");
    yield* expectAnswer(ben);
    expect(ann.platform.sent).toEqual([]);
  });

  live("a write that fails", function* (accounts, host) {
    const [ann, ben] = [yield* accounts.add("ann"), yield* accounts.add("ben")];
    // The table refuses a receipt without a channel.
    const broken = ann.say("hello", { channelId: null, isDirectMessage: true });
    const [failed] = yield* Effect.all([Effect.flip(broken), expectAnswer(ben)], { concurrency: 2 });
    expect(failed._tag).toBe("StoreError");
    expect(host.logs.filter((line) => line.includes('"ben"') && /ERROR|WARN/.test(line))).toEqual([]);
  });

  live("a flood", function* (accounts) {
    const [ann, ben] = [yield* accounts.add("ann"), yield* accounts.add("ben")];
    ann.bots.reply = () => Effect.never;
    let stored = 0;
    const one = Effect.map(ann.say("more"), () => stored++);
    const flood = yield* Effect.forkChild(Effect.replicateEffect(one, 5000, { concurrency: "unbounded" }));
    yield* until(() => stored > 0);
    yield* ben.say("me too");
    expect(stored).toBeLessThan(5000);
    yield* Fiber.join(flood);
  });
});

describe("it refuses", () => {
  it.live.each([
    [{ id: "" }, "1 to 200 characters"],
    [{ id: 7 }, "must be a string"],
    [{ settings: { "fake:token": "s3cret" } }, "fake:token is a secret"],
    [{ settings: { "fake:apiUrl": Redacted.make("s3cret") } }, "fake:apiUrl must be a plain url"],
    [{ settings: { "fake:apiUrl": "https://me:s3cret@127.0.0.1/" } }, "has a user name or password"],
    [{ settings: { "fake:apiUrl": "me:s3cret@127.0.0.1/" } }, "must start with http"],
    [{ settings: { "fake:apiUrl": 42 } }, "must be a plain url"],
    [{ adaptors: {} }, 'The account "ann" was not saved. It has "adaptors"'],
    [{ settings: { "fake:colour": "red" } }, 'the setting "fake:colour"'],
    [{ adapters: { pigeon: {} } }, 'the adapter "pigeon"'],
    [{ adapters: { fake: { ownerId: 7 } } }, "adapters.fake"],
  ])("to save %j", ([account, expected]) =>
    Effect.gen(function* () {
      const accounts = yield* (yield* makeHost()).start();
      const { reason, message } = yield* Effect.flip(accounts.save({ id: "ann", ...account }));
      expect([reason, yield* accounts.list]).toEqual(["invalid", []]);
      expect(message).toContain(expected);
      expect(message).not.toContain("s3cret");
    }),
  );

  live("calls for an account that is not there", function* (accounts) {
    const calls = [
      accounts.send("ann", { adapter: "fake", text: "hello" }),
      accounts.ask("ann", { adapterId: "fake", prompt: "hello" }),
      accounts.reload("ann"),
      accounts.use("ann", Pairing.issue("fake")),
    ];
    for (const call of calls) expect(yield* Effect.flip(call)).toMatchObject({ reason: "unknown" });
  });
});
