// One runner of a cluster: DATABASE_URL=postgres://... node cluster.ts ACCOUNTS.json PORT
// The file is a list of { id, settings, adapters }. Start more runners on other ports, and they share the accounts.
import { readFileSync } from "node:fs";
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import { type Account, Accounts, Bots, settingsOf } from "crumble-gateway";
import * as Cluster from "crumble-gateway/cluster";
import { discordPlugin } from "crumble-gateway/discord";
import * as Postgres from "crumble-gateway/postgres";
import { slackPlugin } from "crumble-gateway/slack";
import { telegramPlugin } from "crumble-gateway/telegram";
import { Effect, Layer, Record, Result, Schedule } from "effect";

const [file, port] = process.argv.slice(2);
const { DATABASE_URL } = process.env;
if (!file || !port || !DATABASE_URL) {
  console.error("Usage: DATABASE_URL=postgres://... node cluster.ts ACCOUNTS.json PORT");
  process.exit(2);
}

const plugins = [discordPlugin, slackPlugin, telegramPlugin];
const isSecret = (key: string): boolean =>
  plugins.some((plugin) => settingsOf(plugin).get(key)?.type === "secret");

// The file stands in for a vault. A parser's error is not shown, since it would quote the tokens.
const text = new TextDecoder().decode(readFileSync(file));
const parsed: unknown = Result.getOrUndefined(Result.try(() => JSON.parse(text)));
if (!Array.isArray(parsed)) {
  console.error(`${file} must hold a JSON list of accounts, in UTF-8.`);
  process.exit(2);
}
const listed = new Map(parsed.map((account: Account) => [account.id, account]));

// The text is its own submission ID, so any runner can give the answer. Real bots keep turns in a database that all share.
const echo = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "echo", name: "Echo", enabled: true }]),
  submit: ({ text }) => Effect.succeed(text),
  answer: Effect.succeed,
  cancel: () => Effect.void,
});

const runner = Cluster.layer({
  port: Number(port),
  plugins,
  secret: (accountId, key) => Effect.succeed(listed.get(accountId)?.settings?.[key]?.toString()),
  bots: () => echo,
}).pipe(Layer.provide(Postgres.layer({ url: DATABASE_URL })));

const serve = Effect.gen(function* () {
  const accounts = yield* Accounts;
  const save = ({ settings = {}, ...account }: Account) =>
    accounts.save({ ...account, settings: Record.filter(settings, (_, key) => !isSecret(key)) }).pipe(
      // A database or another runner that is away for a while is no reason to stop.
      Effect.retry({
        while: ({ reason }) => reason === "unreachable" || reason === "unavailable",
        schedule: Schedule.spaced("1 second"),
      }),
    );
  yield* Effect.forEach(listed.values(), save, { concurrency: 4 });
  return yield* Effect.never;
});

NodeRuntime.runMain(Effect.provide(serve, runner));
