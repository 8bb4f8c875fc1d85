/** A runner whose `Accounts` its parent calls by IPC. Its bot signs each answer with the runner's port. */
import { readFileSync } from "node:fs";
import { NodeRuntime } from "@effect/platform-node";
import { Effect, Layer } from "effect";
import * as Cluster from "../../../server-integration/src/library/cluster.ts";
import { discordPlugin } from "../../../server-integration/src/library/discord.ts";
import { Accounts, Bots } from "../../../server-integration/src/library/index.ts";
import * as Postgres from "../../../server-integration/src/library/postgres.ts";

export type Method = "save" | "remove" | "send" | "ask" | "reload" | "status";

const [file, port] = process.argv.slice(2);

const bots = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "sign", name: "Sign", enabled: true }]),
  submit: ({ text }) => Effect.succeed(text),
  answer: (text) => Effect.succeed(`${text} on port ${port}`),
  cancel: () => Effect.void,
});

const runner = Cluster.layer({
  port: Number(port),
  plugins: [discordPlugin],
  // The file is read each time, so that a test can change a token.
  secret: (accountId, key) =>
    Effect.sync(
      () => JSON.parse(readFileSync(file, "utf8")).find(({ id }) => id === accountId)?.settings[key],
    ),
  bots: () => bots,
}).pipe(Layer.provide(Postgres.layer({ url: process.env.DATABASE_URL! })));

const serve = Accounts.use((accounts) => {
  process.on("message", ({ method, args }) =>
    accounts[method](...args).pipe(
      Effect.match({
        onSuccess: (value) => ({ value }),
        onFailure: ({ _tag, message }) => ({ error: { _tag, message } }),
      }),
      Effect.tap((outcome) => Effect.sync(() => process.send!(outcome))),
      Effect.runPromise,
    ),
  );
  process.send!("ready");
  return Effect.never;
});

NodeRuntime.runMain(Effect.provide(serve, runner));
