// One runner on the built library. It saves each list of accounts that comes on standard input, and ends with that.
import { createInterface } from "node:readline";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { Accounts, Bots } from "crumble-gateway";
import * as Cluster from "crumble-gateway/cluster";
import { discordPlugin } from "crumble-gateway/discord";
import * as Postgres from "crumble-gateway/postgres";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import { askModel } from "../compare/bots/ask-model.mjs";

/** @type {import("./runner.ts").RunnerSettings} */
const { url, token, modelUrl, ...options } = JSON.parse(process.env.BENCH_RUNNER ?? "");

// The question is its own submission ID, so any runner can answer it. The model is asked just as the peers ask it.
const bots = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "helper", name: "Helper", enabled: true }]),
  submit: ({ text }) => Effect.succeed(text),
  answer: (text) =>
    modelUrl
      ? Effect.promise(() => askModel(modelUrl, text))
      : Effect.succeed(text.replace("ask-", "answer-")),
  cancel: () => Effect.void,
});

const runner = Cluster.layer({
  ...options,
  plugins: [discordPlugin],
  secret: (_accountId, key) => Effect.succeed(key === "discord:token" ? token : undefined),
  bots: () => bots,
}).pipe(Layer.provide(Postgres.layer({ url })));

/** @type {(line: string) => ReadonlyArray<import("crumble-gateway").Account>} */
const parse = JSON.parse;

const serve = Effect.gen(function* () {
  const accounts = yield* Accounts;
  console.log("ready");
  const lines = Stream.fromAsyncIterable(createInterface(process.stdin), String);
  yield* Stream.runForEach(lines, (line) => Effect.forEach(parse(line), accounts.save, { concurrency: 10 }));
});

NodeRuntime.runMain(Effect.provide(serve, runner));
