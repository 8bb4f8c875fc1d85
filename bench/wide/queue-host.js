// A server that links the built library. Discord has no token, so all that is queued stays so. It prints its times.
import { Bots, embeddedGateway, Gateway, Hooks, Outbox, Schedules } from "crumble-gateway";
import { discordPlugin } from "crumble-gateway/discord";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";

const [warmUp = 0, count = 0] = process.argv.slice(2).map(Number);
const known = [{ id: "repeat", name: "Repeat", enabled: true }];
const order = { adapterId: "discord", prompt: "Hello" };

const bots = Layer.succeed(Bots, {
  list: Effect.succeed(known),
  submit: ({ text }) => Effect.succeed(text),
  answer: (submissionId) => Effect.succeed(submissionId),
  cancel: () => Effect.void,
});

const measure = Effect.gen(function* () {
  const gateway = yield* Gateway;
  let hooks = 0;
  /** @type {Record<string, Effect.Effect<unknown, Error, Gateway | import("crumble-gateway").Store>>} */
  const calls = {
    "Outbox.send": Effect.andThen(Outbox.send({ adapter: "discord", text: "Hello" }), gateway.reload),
    "gateway.ask": gateway.ask(order),
    "Schedules.add": Effect.andThen(Schedules.add({ ...order, cron: "0 9 1 1 *" }, known), gateway.takeUp),
    "Hooks.add": Effect.suspend(() => Hooks.add(`hook-${hooks++}`, order, known)),
  };
  for (const [name, call] of Object.entries(calls)) {
    yield* Effect.replicateEffect(call, warmUp);
    const began = performance.now();
    yield* Effect.replicateEffect(call, count);
    process.stdout.write(`${JSON.stringify([name, performance.now() - began])}\n`);
  }
});

const running = embeddedGateway({
  database: "gateway.db",
  plugins: [discordPlugin],
  adapters: { discord: { enabled: true, ownerId: "1300000000000000001", allowDirectMessages: true } },
});

await measure.pipe(Effect.provide(Layer.provide(running, bots)), Effect.runPromise);
