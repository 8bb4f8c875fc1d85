// One runner on the built library. It saves each list of accounts that comes on standard input, and ends with that.
import { request } from "node:http";
import { createInterface } from "node:readline";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { Accounts, Bots } from "crumble-gateway";
import * as Cluster from "crumble-gateway/cluster";
import { discordPlugin } from "crumble-gateway/discord";
import * as Postgres from "crumble-gateway/postgres";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";

/** @type {import("./runner.ts").RunnerSettings} */
const { url, token, modelUrl, ...options } = JSON.parse(process.env.BENCH_RUNNER ?? "");

/**
 * Like the command's own bots, it does without `fetch`, whose streams would be a third of this process's work.
 * @param {string} content
 * @returns {Effect.Effect<string>}
 */
const askModel = (content) =>
  Effect.callback((resume) => {
    const options = { method: "POST", headers: { "content-type": "application/json" } };
    request(`${modelUrl}/chat/completions`, options, (response) => {
      let body = "";
      response.setEncoding("utf8").on("data", (text) => (body += text));
      response.on("end", () => resume(Effect.succeed(JSON.parse(body).choices[0].message.content)));
    }).end(JSON.stringify({ model: "test", messages: [{ role: "user", content }] }));
  });

// The question is its own submission ID, so any runner can answer it.
const bots = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "helper", name: "Helper", enabled: true }]),
  submit: ({ text }) => Effect.succeed(text),
  answer: (text) => (modelUrl ? askModel(text) : Effect.succeed(text.replace("ask-", "answer-"))),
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
