/** The bots that run in this process, behind the gateway's `Bots` port. */
import { type BotInfo, Bots } from "@crumble/gateway/bots";
import type { Database } from "@crumble/gateway/database";
import { PluginSettings } from "@crumble/gateway/plugins";
import type { StoreError } from "@crumble/gateway/store-error";
import { Context, Effect, Layer, Scope, Semaphore } from "effect";
import type { SqlClient } from "effect/sql/SqlClient";
import type { Agents } from "./acp/agents.ts";
import * as SessionStore from "./acp/session-store.ts";
import { type Backend, echo, TurnError } from "./backend.ts";
import { apiKeyName, type BotConfig, botInfo } from "./bot-config.ts";
import { BotStore } from "./bot-store.ts";
import { makeTurns } from "./turns.ts";

export class LocalBots extends Context.Service<
  LocalBots,
  {
    /** Reads the bots and their keys again. Running turns keep what they started with; a failure changes nothing. */
    readonly reload: Effect.Effect<void, StoreError>;
  }
>()("crumble/LocalBots") {
  static readonly layer: Layer.Layer<
    LocalBots | Bots,
    StoreError,
    BotStore | Database | PluginSettings | SqlClient
  > = Layer.effectContext(Effect.suspend(() => make));
}

/** A key that cannot be read is that bot's trouble alone. Calling without it would only hide the cause. */
const withoutKey = (botId: string, { message }: StoreError): Effect.Effect<Backend> => {
  const advice = `This bot's API key cannot be read. See why with \`crumble-gateway status\`, or store it again with \`crumble-gateway secret set ${apiKeyName(botId)}\`.`;
  return Effect.as(Effect.logWarning(`The bot "${botId}" cannot answer. ${message}`), {
    run: () => Effect.fail(new TurnError({ message, advice })),
  });
};

const make = Effect.gen(function* () {
  const store = yield* BotStore;
  const settings = yield* PluginSettings;
  // Made before the turns, so it closes after them: a turn that lost its socket would be recorded as failed.
  const backendScope = yield* Scope.fork(yield* Effect.scope);
  const openAi = yield* Effect.promise(() => import("./openai/backend.ts")).pipe(
    Effect.flatMap((module) => module.make),
    Scope.provide(backendScope),
    Effect.uninterruptible,
    Effect.cached,
  );

  const sessions = yield* SessionStore.make;
  let agents: Agents | undefined;
  const loadAgents = Effect.promise(() => import("./acp/agents.ts")).pipe(
    Effect.flatMap((module) => module.make(sessions)),
    Effect.map((made) => (agents = made)),
    Scope.provide(backendScope),
    Effect.uninterruptible,
  );

  const backendFor = Effect.fnUntraced(function* (config: BotConfig): Effect.fn.Return<Backend, StoreError> {
    switch (config.kind) {
      case "echo":
        return echo;
      case "acp":
        return agents ?? (yield* loadAgents);
      case "openai":
        return yield* settings.secret(apiKeyName(config.id)).pipe(
          Effect.flatMap((key) => Effect.map(openAi, (backend) => backend(config, key))),
          // The other reasons are faults of the database, which must not replace a key that works.
          Effect.catchIf(
            (error) => error.reason === "other",
            (error) => withoutKey(config.id, error),
          ),
        );
    }
  });

  let list: ReadonlyArray<BotInfo> = [];
  let backends = new Map<string, Backend>();

  const reload = Effect.gen(function* () {
    const configs = yield* store.configs;
    const next = new Map<string, Backend>();
    for (const config of configs) {
      if (botInfo(config).enabled) next.set(config.id, yield* backendFor(config));
    }
    if (agents)
      yield* agents.configure(configs.filter((bot) => bot.kind === "acp").filter(({ id }) => next.has(id)));
    list = configs.map(botInfo);
    backends = next;
  }).pipe(Semaphore.makeUnsafe(1).withPermit);

  yield* reload;
  const turns = yield* makeTurns((botId) => backends.get(botId));
  return Context.make(LocalBots, { reload }).pipe(
    Context.add(Bots, { ...turns, list: Effect.sync(() => list) }),
  );
});
