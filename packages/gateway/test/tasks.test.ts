import { describe, expect, it } from "@effect/vitest";
import { Deferred, Effect } from "effect";
import { FakePlatform, transportError } from "../src/testing/fake-platform.ts";
import * as Outbox from "../src/triggers/outbox.ts";
import { HOUR, makeWorld, MINUTE, SECOND } from "./support/world.ts";

const room = { channelId: "room" };
const agentWorld = (reply, options) =>
  Effect.tap(
    makeWorld({
      history: true,
      rich: true,
      platform: new FakePlatform("fake", 2000, 1000),
      traits: { ada: { hasSideEffects: true } },
      ...options,
    }),
    (world) => Effect.sync(() => (world.bots.reply = reply)),
  );
const requests = (world) => world.platform.sent.filter((sent) => sent.buttons);
const valueOf = (world, label) => requests(world)[0].buttons.find((each) => each.label === label).value;
const press = (world, label) => world.press(valueOf(world, label));
const codeOf = (world) => requests(world)[0].buttons[0].value.split(" ")[1];
const tool = (title, kind) => ({ title, detail: title, kind });
const deciding =
  (...all) =>
  (_, owner) =>
    Effect.map(Effect.forEach(all, owner.decide), JSON.stringify);

describe("Allow for this task", () => {
  it.effect("takes one press for 40 commands, leaves only the answer, and ends with the turn", () =>
    Effect.gen(function* () {
      let late;
      const world = yield* agentWorld((_, owner) => {
        late ??= owner;
        const all = Effect.forEach(Array.from({ length: 40 }), () => owner.approve(tool("ls")));
        return Effect.map(all, (verdicts) => `${verdicts.filter(Boolean).length} ran`);
      });
      yield* world.say("tidy up");
      expect(requests(world)[0].buttons.map(({ label }) => label)).toEqual([
        "Allow",
        "Allow for this task",
        "Reject",
      ]);
      expect(yield* press(world, "Allow for this task")).toBe("Allowed for this task.");
      expect(world.platform.texts()).toEqual(["40 ran"]);
      expect(yield* late.approve(tool("rm"))).toBe(false);
      yield* world.say("and again");
      expect(requests(world)).toHaveLength(1);
    }),
  );

  it.effect("settles the task's other open requests, and no other task's", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld((_, owner) =>
        Effect.map(
          Effect.forEach(["a", "b"], (title) => owner.approve(tool(title)), { concurrency: 2 }),
          String,
        ),
      );
      yield* world.say("one", room);
      yield* world.say("two", { channelId: "hall" });
      yield* press(world, "Allow for this task");
      expect(world.platform.texts("room")).toEqual(["true,true"]);
      expect(requests(world).map(({ text }) => text.split("\n")[1])).toEqual(
        Array(2).fill("For “two”, in the chat hall."),
      );
    }),
  );

  it.effect.each(["mode", "plan", "single"])("does not cover a %s", (kind) =>
    Effect.gen(function* () {
      const world = yield* agentWorld(deciding(tool("ls"), tool("change", kind)));
      yield* world.say("go");
      yield* world.say(`allow ${codeOf(world)} for this task`);
      expect(requests(world)).toMatchObject([{ text: expect.stringContaining("change") }]);
      expect(requests(world)[0].buttons).toHaveLength(kind === "single" ? 2 : 3);
    }),
  );

  it.effect("does not outlast a crash, nor a /stop", () =>
    Effect.gen(function* () {
      const [go, verdicts] = [yield* Deferred.make(), []];
      const world = yield* agentWorld(
        Effect.fnUntraced(function* (_, owner) {
          verdicts.push(yield* owner.approve(tool("first")));
          yield* Deferred.await(go);
          return String(verdicts.push(yield* owner.approve(tool("second"))));
        }),
      );
      yield* world.say("one");
      yield* press(world, "Allow for this task");
      yield* world.restart;
      yield* world.say("two");
      yield* press(world, "Allow for this task");
      yield* world.say("/stop");
      yield* Effect.andThen(Deferred.succeed(go, undefined), world.settle);
      expect(verdicts).toEqual([true, true]);
    }),
  );
});

describe("a typed reply", () => {
  it.effect("passes the reason for a rejection on", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld(deciding(tool("npm i")));
      yield* world.say("install");
      yield* world.say(`Reject ${codeOf(world).toLowerCase()}, use pnpm\nand be quick`);
      expect(JSON.parse(world.platform.texts().at(-1))).toEqual([
        { isAllowed: false, reason: "use pnpm\nand be quick" },
      ]);
    }),
  );

  it.effect("that hedges decides nothing, and one about a commit goes to the bot", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld(deciding(tool("rm a b")));
      yield* world.say("clean");
      yield* world.say(`allow ${codeOf(world)} but only a`);
      expect(world.platform.texts().at(-1)).toMatch(/Nothing was decided/);
      yield* world.say("reject a1b2c3 and say why", room);
      expect(world.bots.submissions.map(({ text }) => text)).toEqual(["clean", "reject a1b2c3 and say why"]);
    }),
  );
});

it.effect("a request that has expired stays, to say so", () =>
  Effect.gen(function* () {
    const world = yield* agentWorld(deciding(tool("ls")));
    yield* world.say("go", room);
    yield* world.pass(HOUR);
    yield* world.restart;
    expect(world.platform.sent[0]).toMatchObject({
      buttons: undefined,
      text: expect.stringMatching(/Expired/),
    });
  }),
);

it.effect("a plan is Markdown in the task's own chat, and stays there", () =>
  Effect.gen(function* () {
    const world = yield* agentWorld(
      deciding({ title: "Go ahead", detail: "# Plan\n\n1. **Test**", kind: "plan" }),
    );
    yield* world.say("plan it", room);
    yield* press(world, "Allow");
    expect(world.platform.texts("room")[0]).toMatch(/\n\n# Plan\n\n1\. \*\*Test\*\*\n\n.*Allowed/s);
  }),
);

describe("a question", () => {
  const choices = [{ label: "SQLite", description: "one file" }, { label: "Postgres" }];
  const asking =
    (fields) =>
    ({ text }, owner) =>
      text.startsWith("build")
        ? Effect.map(owner.ask({ text: "Which store?", choices, takesText: true, ...fields }), JSON.stringify)
        : Effect.succeed("later");

  it.effect.each([
    ["a press", {}, (world) => press(world, "Postgres"), { _tag: "Chosen", choices: [1] }],
    ["Skip", {}, (world) => press(world, "Skip"), { _tag: "None" }],
    ["a number", {}, (world) => world.say("1"), { _tag: "Chosen", choices: [0] }],
    ["a label", { takesText: false }, (world) => world.say("postgres"), { _tag: "Chosen", choices: [1] }],
    ["numbers", { takesSeveral: true }, (world) => world.say("2, 1"), { _tag: "Chosen", choices: [1, 0] }],
    [
      "words",
      {},
      (world) => world.say("@ada neither, use files"),
      { _tag: "Written", text: "neither, use files" },
    ],
    ["a number of its own", {}, (world) => world.say("8080"), { _tag: "Written", text: "8080" }],
    ["silence", {}, (world) => world.pass(30 * MINUTE), { _tag: "None" }],
  ])("takes %s", ([, fields, answer, expected]) =>
    Effect.gen(function* () {
      const world = yield* agentWorld(asking(fields));
      yield* world.say("build it");
      expect(requests(world)[0].text).toContain("Which store?\n\n1. SQLite: one file\n2. Postgres");
      yield* answer(world);
      expect(JSON.parse(world.platform.texts().at(-1))).toEqual(expected);
      expect([requests(world), world.bots.submissions.length]).toEqual([[], 1]);
    }),
  );

  it.effect(
    "is not answered by a message for another bot or chat, by chatter, or by words that it does not take",
    () =>
      Effect.gen(function* () {
        const config = { channels: { room: { requireMention: true } } };
        const world = yield* agentWorld(asking({ takesText: false }), { bots: ["ada", "bob"], config });
        yield* world.say("build it", { ...room, addressed: true });
        for (const text of ["1", "@bob 1", "@ada also add tests"]) yield* world.say(text, room);
        yield* world.say("1");
        expect(requests(world)).toHaveLength(1);
        yield* world.say("2", { ...room, replyTo: requests(world)[0].id });
        expect(world.platform.texts("room").slice(-2).join()).toMatch(/"choices":\[1\].*later/s);
      }),
  );
});

describe("a bot's file", () => {
  const file = { name: "../out/re\nport.pdf", bytes: Buffer.from([0, 255, 1]) };
  const sending =
    (...files) =>
    (_, owner) =>
      Effect.forEach(files, owner.sendFile).pipe(
        Effect.as("done"),
        Effect.catch(({ advice }) => Effect.succeed(advice)),
      );
  const filesIn = (world) => world.platform.sent.flatMap(({ attachment }) => attachment ?? []);

  it.effect("goes once, ahead of the answer, and is not kept", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld(sending(file, file));
      yield* world.say("report");
      expect(world.platform.texts()).toEqual(["📎 report.pdf", "done"]);
      expect(filesIn(world).map(({ name, bytes }) => [name, ...bytes])).toEqual([["report.pdf", 0, 255, 1]]);
      expect(yield* world.sql`SELECT name FROM attachments`).toEqual([]);
      expect(yield* world.sql`SELECT start FROM attachment_chunks`).toEqual([]);
    }),
  );

  it.effect.each(Array.from({ length: 16 }, (_, step) => step))(
    "arrives at most once with a kill at step %i",
    (at) =>
      Effect.gen(function* () {
        let [steps, wasStored] = [0, false];
        const world = yield* agentWorld((_, owner) =>
          Effect.map(owner.sendFile(file), () => String((wasStored = true))),
        );
        world.platform.nonceMemory = 0;
        world.onStep = () => steps++ === at && world.die();
        yield* Effect.forkChild(world.say("report"));
        yield* world.settle;
        world.onStep = undefined;
        yield* world.restart;
        yield* world.pass(MINUTE);
        expect(wasStored ? [1] : [0, 1]).toContain(filesIn(world).length);
      }),
  );

  it.effect("is kept for /retry when the platform refuses it, and dropped by /stop while it waits", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld(sending(file));
      const failing = (fields) => (message, accept) => (message.attachment ? transportError(fields) : accept);
      world.platform.onSend = failing({ permanent: true });
      yield* world.say("one");
      world.platform.onSend = undefined;
      yield* world.say("/retry");
      expect(filesIn(world)).toHaveLength(1);
      world.platform.onSend = failing({ status: 503 });
      yield* world.say("two");
      yield* world.say("/stop");
      world.platform.onSend = undefined;
      yield* world.pass(HOUR);
      expect(filesIn(world)).toHaveLength(1);
    }),
  );

  it.effect.each([
    [/takes at most/, [{ name: "a", bytes: Buffer.alloc(1001) }]],
    [/can send 50 files/, Array.from({ length: 51 }, (_, n) => ({ ...file, name: `${n}` }))],
  ])("is refused with the cause: %s", ([cause, files]) =>
    Effect.gen(function* () {
      const world = yield* agentWorld(sending(...files));
      yield* world.say("send");
      expect(world.platform.texts().at(-1)).toMatch(cause);
    }),
  );

  it.effect("shares its way with send", () =>
    Effect.gen(function* () {
      const world = yield* agentWorld(sending(), { start: false });
      yield* world.command(Outbox.send({ adapter: world.platform.adapter, text: "Here:", file }));
      yield* world.start;
      expect(world.platform.texts()).toEqual(["Here:", "📎 report.pdf"]);
    }),
  );
});

describe("a continuation", () => {
  const backgroundWorld = Effect.gen(function* () {
    const result = yield* Deferred.make();
    const world = yield* agentWorld(({ text, isContinuation }, owner) =>
      isContinuation
        ? Effect.flatMap(Deferred.await(result), (finish) => finish(owner))
        : Effect.as(text === "start" ? owner.continueLater : Effect.void, `on ${text}`),
    );
    yield* world.say("start");
    return { world, finish: (how) => Effect.andThen(Deferred.succeed(result, how), world.settle) };
  });

  it.effect("holds up no turn, shows nothing meanwhile, asks, and answers as a message of its own", () =>
    Effect.gen(function* () {
      const { world, finish } = yield* backgroundWorld;
      yield* world.say("next");
      yield* world.pass(HOUR);
      expect(yield* world.press("/status")).toMatch(/working in the background/);
      expect(world.platform.calls).toEqual([]);
      yield* finish((owner) => Effect.map(owner.approve(tool("cat log")), (ran) => `passed ${ran}`));
      expect(requests(world)[0].text).toContain("For its work in the background");
      yield* press(world, "Allow");
      expect(world.platform.texts()).toEqual(["on start", "on next", "passed true"]);
      expect(world.platform.sent.at(-1).replyTo).toBeUndefined();
    }),
  );

  it.effect("ends in silence when there is nothing to say", () =>
    Effect.gen(function* () {
      const { world, finish } = yield* backgroundWorld;
      yield* finish(() => Effect.succeed(""));
      expect(world.platform.texts()).toEqual(["on start"]);
      expect((yield* world.receipts).map(({ state }) => state)).toEqual(["delivered", "delivered"]);
    }),
  );

  it.effect("is ended by /stop", () =>
    Effect.gen(function* () {
      const { world } = yield* backgroundWorld;
      expect(yield* world.press("/stop")).toBe("Stopped 1 turn.");
      expect(world.bots.cancelled).toEqual([world.bots.submissions[1].requestId]);
    }),
  );

  it.effect("that a crash has cut off is reported once, and cannot be asked again", () =>
    Effect.gen(function* () {
      const { world } = yield* backgroundWorld;
      yield* Effect.andThen(world.restart, world.restart);
      yield* world.pass(SECOND);
      expect(world.platform.texts()).toEqual(["on start", expect.stringMatching(/cut off\.$/)]);
    }),
  );
});
