// A server that links the built library, with one gateway for each account and one database for all.
import {
  AccountId,
  Bots,
  defaultAdapterConfig,
  Gateway,
  PluginSettings,
  Sqlite,
  Store,
} from "crumble-gateway";
import { discordPlugin } from "crumble-gateway/discord";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Redacted from "effect/Redacted";

/** @typedef {{ token: string, ownerId: string, settings: Record<string, string | number> }} Account */

/** @type {ReadonlyArray<Account>} */
const accounts = JSON.parse(process.env.BENCH_ACCOUNTS ?? "");

// It repeats the question, with the tag last. The answer is its own submission ID, so nothing has to be kept.
const bots = Layer.succeed(Bots, {
  list: Effect.succeed([{ id: "repeat", name: "Repeat", enabled: true }]),
  submit: ({ text }) => Effect.succeed(text.replace(/^ask-(\d+)(.*)/s, "$2 answer-$1")),
  answer: (submissionId) => Effect.succeed(submissionId),
  cancel: () => Effect.void,
});

/**
 * @param {Account} account
 * @param {number} index
 */
const gatewayOf = ({ token, ownerId, settings }, index) => {
  const discord = { ...defaultAdapterConfig, enabled: true, ownerId, allowDirectMessages: true };
  return Gateway.layer([discordPlugin]).pipe(
    Layer.provide(Layer.effectDiscard(Store.use((store) => store.saveConfigs({ discord })))),
    Layer.provide(Store.layer),
    Layer.provide([
      Layer.succeed(AccountId, `account-${index}`),
      Layer.succeed(PluginSettings, {
        secret: () => Effect.succeed(Redacted.make(token)),
        values: Effect.succeed(settings),
      }),
    ]),
    Layer.fresh,
    Layer.launch,
  );
};

await Effect.forEach(accounts, gatewayOf, { concurrency: "unbounded" }).pipe(
  Effect.provide([Sqlite.layer("gateway.db"), bots]),
  Effect.runPromise,
);
