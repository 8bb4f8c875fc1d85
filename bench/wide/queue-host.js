// A server that links the built library, with a small and a large gateway. It prints the time of each kind of call.
// Discord has no token, so all that is queued stays so.
import { Bots, embeddedGateway, Gateway, Hooks, Outbox, Schedules } from "crumble-gateway";
import { discordPlugin } from "crumble-gateway/discord";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as ManagedRuntime from "effect/ManagedRuntime";

/** @typedef {Effect.Effect<unknown, Error, Gateway | import("crumble-gateway").Store>} Call */

const [warmUp = 0, count = 0] = process.argv.slice(2).map(Number);
const known = [{ id: "repeat", name: "Repeat", enabled: true }];
const order = { adapterId: "discord", prompt: "Hello" };

const bots = Layer.succeed(Bots, {
  list: Effect.succeed(known),
  submit: ({ text }) => Effect.succeed(text),
  answer: (submissionId) => Effect.succeed(submissionId),
  cancel: () => Effect.void,
});

let hooks = 0;
/** @type {Record<string, Call>} */
const calls = {
  "Outbox.send": Gateway.use(({ reload }) =>
    Effect.andThen(Outbox.send({ adapter: "discord", text: "Hello" }), reload),
  ),
  "gateway.ask": Gateway.use(({ ask }) => ask(order)),
  "Schedules.add": Gateway.use(({ takeUp }) =>
    Effect.andThen(Schedules.add({ ...order, cron: "0 9 1 1 *" }, known), takeUp),
  ),
  "Hooks.add": Effect.suspend(() => Hooks.add(`hook-${hooks++}`, order, known)),
};

const adapters = { discord: { enabled: true, ownerId: "1300000000000000001", allowDirectMessages: true } };
const sides = [1, 10].map((times) => {
  const gateway = embeddedGateway({ database: `${times}.db`, plugins: [discordPlugin], adapters });
  return { times, ms: 0, runtime: ManagedRuntime.make(Layer.provide(gateway, bots)) };
});

for (const [name, call] of Object.entries(calls)) {
  for (const side of sides) {
    await side.runtime.runPromise(Effect.replicateEffect(call, warmUp));
    side.ms = 0;
  }
  // They take turns, so that a busy moment costs both alike.
  for (let made = 0; made < count; made++) {
    for (const side of sides) {
      const began = performance.now();
      await side.runtime.runPromise(Effect.replicateEffect(call, side.times));
      side.ms += performance.now() - began;
    }
  }
  process.stdout.write(`${JSON.stringify([name, sides.map(({ ms }) => ms)])}\n`);
}
for (const { runtime } of sides) await runtime.dispose();
