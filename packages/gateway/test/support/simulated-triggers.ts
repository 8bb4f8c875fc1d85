/** The simulation's asks, hooks and schedules, and what must hold for them. */
import { Effect } from "effect";
import { ask } from "../../src/triggers/ask.ts";
import * as Hooks from "../../src/triggers/hooks.ts";
import * as Schedules from "../../src/triggers/schedules.ts";
import { MINUTE, START } from "./world.ts";

const SLOT = 20 * MINUTE;
const MARK = /\{(ask|hook|once|cron) ?\d*\}/;

export const makeTriggers = Effect.fnUntraced(function* (world, pick) {
  const order = (prompt, botId) => ({
    adapterId: "fake",
    channelId: pick([undefined, "room"]),
    botId,
    prompt,
  });
  const { bots } = world.bots;
  /** The receipt of each mark, once its caller has been told that it is stored. */
  const stored = new Map();
  const onceIds = new Map();
  const violations = [];
  /** The bot's answers, each with its mark. */
  const answers = new Map();
  yield* world.command(Hooks.add("ci", order("look", pick(["ada", "coder"])), bots));
  const cron = yield* world.command(
    Schedules.add(
      { ...order("{cron}", pick(["ada", "coder"])), cron: "*/20 * * * *", timeZone: "UTC" },
      bots,
    ),
  );

  const remember = (mark) => (started) => {
    if ((stored.get(mark) ?? started.receiptId) !== started.receiptId)
      violations.push(`${mark} has two receipts`);
    stored.set(mark, started.receiptId);
  };
  // A call cannot be interrupted, so one that a kill has cut off must not be waited for.
  const inGateway = (call) =>
    world.isDead()
      ? Effect.void
      : Effect.forkDetach(Effect.ignore(Effect.provide(call(world.gateway), world.storage)), {
          startImmediately: true,
        });
  // There are few keys, so that some come again.
  const keyed = (kind) => `{${kind} ${pick([1, 2, 3])}}`;

  const askByCommand = () => {
    const key = keyed("ask");
    return Effect.ignore(world.command(Effect.map(ask({ ...order(key, "bob"), key }, bots), remember(key))));
  };
  const callHook = () => {
    const key = keyed("hook");
    return inGateway((gateway) => Effect.map(gateway.callHook("ci", { body: key, key }), remember(key)));
  };
  const scheduleOnce = Effect.fnUntraced(function* () {
    const mark = `{once ${onceIds.size}}`;
    const at = (yield* Effect.clockWith((clock) => clock.currentTimeMillis)) + pick([1000, 5 * MINUTE]);
    const adding = Effect.map(Schedules.add({ ...order(mark, "coder"), at }, bots), ({ id }) =>
      onceIds.set(mark, id),
    );
    yield* Effect.ignore(world.command(adding));
  });

  return {
    actions: [
      [2, askByCommand],
      [2, callHook],
      [1, scheduleOnce],
    ],
    isTriggered: ({ text, prompt = text }) => MARK.test(prompt),
    reply: ({ text, prompt = text, mustAsk, destination }) => {
      const [mark, kind] = MARK.exec(prompt);
      if ((kind === "hook") !== Boolean(mustAsk && destination.channelId.includes("/hook")))
        violations.push(`${mark} ran in the wrong conversation`);
      const answer = `result ${answers.size}.`;
      answers.set(answer, mark);
      return Effect.delay(Effect.succeed(answer), pick([0, 3000, 25 * MINUTE]));
    },
    stopRepeating: world.command(Schedules.remove(cron.id)),

    audit: Effect.fnUntraced(function* (receipts) {
      const submitted = (mark) =>
        world.bots.submissions.filter(({ text, prompt = text }) => prompt.includes(mark));
      const shown = (mark) =>
        world.platform.texts().filter((text) => answers.get(/result \d+\./.exec(text)?.[0]) === mark).length;
      for (const mark of [...stored.keys(), ...onceIds.keys()]) {
        if (submitted(mark).length > 1 || shown(mark) > 1) violations.push(`${mark} was repeated`);
      }
      for (const [mark, id] of stored) {
        const { state, reason } = receipts.find((receipt) => receipt.id === id) ?? {};
        if (!state || (state === "delivered" && !reason && shown(mark) === 0))
          violations.push(`${mark} was lost`);
      }
      const left = yield* world.command(Schedules.list(bots));
      const runs = receipts
        .filter(({ startedBy }) => startedBy?.kind === "schedule")
        .map(({ startedBy, createdAt }) => ({ schedule: startedBy.id, at: createdAt }));
      for (const [mark, id] of onceIds) {
        const count = runs.filter(({ schedule }) => schedule === id).length;
        if (count + left.filter((found) => found.id === id && found.lastProblem).length !== 1)
          violations.push(`${mark} ran ${count} times, and was not held back`);
      }
      const slots = runs
        .filter(({ schedule }) => schedule === cron.id)
        .map(({ at }) => Math.floor((at - START) / SLOT));
      if (slots.some((slot, index) => slot <= (slots[index - 1] ?? 0)))
        violations.push("a due time ran twice");
      return violations;
    }),
  };
});
