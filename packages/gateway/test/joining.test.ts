import { describe, expect, it } from "@effect/vitest";
import { Effect } from "effect";
import { makeWorld, MINUTE, SECOND, splittingPlatform } from "./support/world.ts";

const split = (options) => makeWorld({ platform: splittingPlatform(2000), bots: ["ada", "bob"], ...options });
const turns = (world) => world.bots.submissions.map(({ botId, text }) => [botId, text]);
const forward = (text) => ({ routingText: "", shownText: "", quotes: [{ kind: "forward", text }] });
const PASTE = ["@bob why? ", "@ada crash", "ed"];
const JOINED = [["bob", "@bob why? @ada crashed"]];

const sayAll = (world, texts, fields) =>
  Effect.forEach(texts, (text) => Effect.tap(world.say(text, fields), () => world.pass(60)));

describe("one action", () => {
  it.effect("is one turn, for the bot that it opens with, and one answer to its first piece", () =>
    Effect.gen(function* () {
      const world = yield* split();
      const [first, , last] = yield* sayAll(world, PASTE);
      yield* world.pass(SECOND);
      expect(turns(world)).toEqual(JOINED);
      expect(world.bots.submissions[0].prompt).toBe("why? @ada crashed");
      expect(world.platform.sent).toMatchObject([{ replyTo: first.id }]);
      yield* world.say("more", { replyTo: last.id });
      yield* world.pass(SECOND);
      expect(turns(world)[1]).toEqual(["bob", "more"]);
    }),
  );

  it.effect("gets one notice when its bot is unknown", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* sayAll(world, ["@eve why? ", "tail"]);
      yield* world.pass(SECOND);
      expect([turns(world), world.platform.texts()]).toEqual([
        [],
        [expect.stringContaining("No bot goes by")],
      ]);
    }),
  );

  it.effect("is routed by the piece with the owner's words, also where a mention is needed", () =>
    Effect.gen(function* () {
      const world = yield* split({ config: { channels: { room: { requireMention: true } } } });
      const album = (groupId) => ({ channelId: "room", groupId });
      yield* sayAll(world, ["", "@bob look", ""], album("first"));
      yield* sayAll(world, ["", "for a colleague"], album("second"));
      yield* world.pass(MINUTE);
      expect(turns(world)).toEqual([["bob", "@bob look"]]);
      expect((yield* world.receipts).length).toBe(1);
      expect(yield* world.dump).not.toContain("colleague");
    }),
  );

  it.effect("takes in the forwards that follow a comment", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* world.say("@bob sum up");
      for (const text of ["@ada one", "/stop"]) yield* world.say(`> ${text}`, forward(text));
      yield* world.pass(SECOND);
      expect(world.bots.submissions).toMatchObject([
        { botId: "bob", prompt: expect.stringMatching(/^sum up\n\n\[.*\]\n> @ada one\n\n\[.*\]\n> \/stop$/) },
      ]);
    }),
  );

  it.effect("may be longer than one message is allowed to be", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* sayAll(world, Array(10).fill("x".repeat(4096)), { groupId: "paste" });
      yield* world.pass(SECOND);
      expect(turns(world)[0][1].length).toBeGreaterThan(40_000);
    }),
  );

  it.effect("is one turn whichever write the process dies at, with every piece replayed", () =>
    Effect.gen(function* () {
      for (let deadline = 1; ; deadline++) {
        const world = yield* split({ history: true });
        const pieces = yield* Effect.forEach(PASTE, (text) => world.platform.write(text));
        let steps = 0;
        world.onStep = () => ++steps === deadline && world.die();
        for (const piece of pieces) {
          yield* Effect.forkChild(world.platform.deliver(piece));
          yield* world.pass(60);
        }
        yield* world.pass(SECOND);
        const survived = !world.isDead();
        world.onStep = undefined;
        yield* world.restart;
        for (const piece of pieces) yield* world.replay(piece);
        yield* world.pass(MINUTE);
        expect([deadline, turns(world), world.platform.sent.length]).toEqual([deadline, JOINED, 1]);
        if (survived) return expect(deadline).toBeGreaterThan(8);
      }
    }).pipe(Effect.scoped),
  );

  it.effect("waits for its rest after a long stop", () =>
    Effect.gen(function* () {
      const world = yield* split({ history: true });
      yield* world.say(PASTE[0]);
      yield* world.kill;
      for (const text of PASTE.slice(1)) yield* world.platform.write(text);
      yield* world.pass(5 * MINUTE);
      world.platform.onRead = () => Effect.sleep(2 * SECOND);
      yield* world.start;
      yield* world.pass(MINUTE);
      expect(turns(world)).toEqual(JOINED);
    }),
  );

  it.effect.each([
    ["missed", "a ONE b TWO c"],
    ["live", "a ONE b TWO c"],
    ["missed", "a ONE b a TWO ONE c"],
    ["live", "a ONE b TWO a c"],
  ])("is one turn when it is %s, and arrives mixed with the other kind as %s", ([kind, order]) =>
    Effect.gen(function* () {
      const world = yield* split();
      const writeAll = (texts, isBacklog) =>
        Effect.forEach(texts, (text) =>
          Effect.tap(world.platform.write(text, { isBacklog }), () => world.pass(60)),
        );
      yield* world.pass(MINUTE);
      const missed = yield* writeAll(kind === "missed" ? PASTE : ["one", "two"], true);
      yield* world.pass(5 * SECOND);
      const live = yield* writeAll(kind === "live" ? PASTE : ["one", "two"], false);
      const [[a, b, c], [ONE, TWO]] = kind === "missed" ? [missed, live] : [live, missed];
      for (const name of order.split(" ")) yield* world.platform.deliver({ a, b, c, ONE, TWO }[name]);
      yield* world.pass(MINUTE);
      // Each bot has its own queue, so only the order within one is fixed.
      const byBot = turns(world).toSorted(([first], [second]) => first.localeCompare(second));
      expect(byBot).toEqual([["ada", "one"], ["ada", "two"], ...JOINED]);
    }),
  );

  it.effect("sends a piece that comes too late to the same bot", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* world.say(PASTE[0]);
      yield* world.pass(1500);
      yield* world.say("@ada tail");
      yield* world.pass(SECOND);
      expect(turns(world).map(([botId]) => botId)).toEqual(["bob", "bob"]);
    }),
  );

  it.effect.each([
    ["/stop", (world) => world.say("/stop")],
    [
      "deleting a piece",
      (world, { id }) => world.platform.host.onDeleted({ channelId: "dm", messageId: id }),
    ],
  ])("is ended by %s while it waits", ([, end]) =>
    Effect.gen(function* () {
      const world = yield* split();
      const pieces = yield* sayAll(world, PASTE.slice(0, 2));
      yield* end(world, pieces[1]);
      yield* world.pass(MINUTE);
      expect(turns(world)).toEqual([]);
      expect(yield* world.dump).not.toContain("crash");
    }),
  );
});

describe("a lone message", () => {
  it.effect("waits under 300 ms on a platform that splits, and is shown as waiting", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* world.say("hello");
      expect(yield* world.gateway.waitingFor((yield* world.receipts)[0])).toBe("pieces");
      yield* world.pass(299);
      expect(turns(world)).toEqual([["ada", "hello"]]);
    }),
  );

  it.effect("stays apart from its neighbours, and in order", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* world.say("an album", { groupId: "slow" });
      yield* Effect.forEach(["one", "two", "three"], (text) => world.say(text));
      yield* world.pass(MINUTE);
      expect(turns(world).map(([, text]) => text)).toEqual(["an album", "one", "two", "three"]);
    }),
  );

  it.effect("stays in the conversation in which it was written, though /new is taken at once", () =>
    Effect.gen(function* () {
      const world = yield* split();
      yield* Effect.forEach(["before", "/new", "after"], (text) => world.say(text));
      expect(world.platform.texts()).toEqual([expect.stringContaining("fresh conversation")]);
      yield* world.pass(SECOND);
      expect(world.bots.submissions.map(({ conversation }) => conversation)).toEqual([undefined, "2"]);
    }),
  );
});
