/** Adding, changing, removing and trying one bot. */
import type { TurnError } from "@crumble/bots/backend";
import { apiKeyName, type BotConfig, BotConfigs, botInfo, defaultBots } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import { modelsAt, tryBot } from "@crumble/bots/probe";
import { type AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Equal, Record, Redacted, Schema, Struct } from "effect";
import type { Account } from "../account-runtime.ts";
import type { BotDraft, Endpoint } from "../api/schemas.ts";
import { builtinAdapters } from "../builtin-plugins.ts";
import type { Stored } from "../config/differences.ts";
import { quote, refusal } from "../config/problems.ts";
import { addressOf, comparable } from "../config/secret-addresses.ts";
import { HostError } from "../host-error.ts";
import { cleanSecret, SettingsStore } from "../settings-store.ts";
import { changeConfiguration, type ChangeOptions, type Changing } from "./change.ts";

export const isOnlyDefault = (bots: ReadonlyArray<BotConfig>): boolean => Equal.equals(bots, defaultBots);

const unknownBot = (id: string, bots: ReadonlyArray<BotConfig>): HostError =>
  new HostError({
    message: `No bot has the ID ${quote(id)}. Use one of: ${bots.map((bot) => bot.id).join(", ")}.`,
  });

/** An empty field in a form is no key. */
const entered = (apiKey: string | undefined): Redacted.Redacted<string> | undefined =>
  apiKey?.trim() ? Redacted.make(apiKey) : undefined;

const optionsFor = ({ bot, apiKey }: BotDraft): ChangeOptions => {
  const value = addressOf(bot) === undefined ? undefined : entered(apiKey);
  return { isRemote: true, secret: value && { key: apiKeyName(bot.id), value } };
};

const withoutDefault = <A extends { readonly defaultBotId?: string }>(holder: A, botId: string): A =>
  holder.defaultBotId === botId ? (Struct.omit(holder, ["defaultBotId"]) as A) : holder;

const withoutBot = (stored: Stored, botId: string): Stored => ({
  ...stored,
  bots: stored.bots.filter(({ id }) => id !== botId),
  adapters: Record.map(stored.adapters, (config): AdapterConfig => ({
    ...withoutDefault(config, botId),
    aliases: Record.filter(config.aliases, (target) => target !== botId),
    channels: Record.map(config.channels, (options) => withoutDefault(options, botId)),
  })),
});

/** The only enabled bot answers without being named. It has to become the default when a second one joins it. */
const withBots = (stored: Stored, bots: ReadonlyArray<BotConfig>): Stored => {
  const enabledOf = (list: ReadonlyArray<BotConfig>): ReadonlyArray<BotConfig> =>
    list.filter((bot) => botInfo(bot).enabled);
  const [only, another] = enabledOf(stored.bots);
  if (!only || another || enabledOf(bots).length < 2) return { ...stored, bots };
  const pinned = Record.fromIterableWith(builtinAdapters, ({ id }) => [
    id,
    { defaultBotId: only.id, ...(stored.adapters[id] ?? defaultAdapterConfig) },
  ]);
  return { ...stored, bots, adapters: { ...stored.adapters, ...pinned } };
};

const refuseId = (message: string): HostError => refusal([{ path: ["bot", "id"], message }]);

/** The first bot replaces the built-in one. */
export const addBot = (draft: BotDraft): Changing =>
  changeConfiguration((stored) => {
    const base = isOnlyDefault(stored.bots)
      ? stored.bots.reduce((rest, { id }) => withoutBot(rest, id), stored)
      : stored;
    const bots = [...base.bots, draft.bot];
    return Schema.is(BotConfigs)(bots)
      ? withBots(base, bots)
      : refuseId("Another bot has this ID. Choose another");
  }, optionsFor(draft));

export const changeBot = (id: string, draft: BotDraft): Changing =>
  changeConfiguration((stored) => {
    if (!stored.bots.some((bot) => bot.id === id)) return unknownBot(id, stored.bots);
    if (draft.bot.id !== id)
      return refuseId("An ID cannot change, since the transcript belongs to it. Change the name");
    return withBots(
      stored,
      stored.bots.map((bot) => (bot.id === id ? draft.bot : bot)),
    );
  }, optionsFor(draft));

export const removeBot = (id: string): Changing =>
  changeConfiguration((stored) => {
    if (!stored.bots.some((bot) => bot.id === id)) return unknownBot(id, stored.bots);
    const after = withoutBot(stored, id);
    const notes = Equal.equals(after.adapters, stored.adapters)
      ? []
      : [`The aliases and defaults that named ${id} were removed with it.`];
    return { ...after, notes };
  });

/** The key that was typed, or else the saved bot's, if this is the address that it belongs to. */
const keyFor = Effect.fnUntraced(function* ({
  baseUrl,
  botId,
  apiKey,
}: Endpoint): Effect.fn.Return<Redacted.Redacted<string> | undefined, HostError | StoreError, Account> {
  const typed = entered(apiKey);
  if (typed) return yield* cleanSecret("apiKey", typed);
  const saved = (yield* BotStore.use((store) => store.configs)).find(({ id }) => id === botId);
  if (!saved || addressOf(saved) !== comparable(baseUrl)) return undefined;
  return yield* SettingsStore.use((settings) => settings.secret(apiKeyName(saved.id)));
});

const advised = ({ advice }: TurnError): HostError => new HostError({ message: advice });

export const listModels = (
  endpoint: Endpoint,
): Effect.Effect<ReadonlyArray<string>, HostError | StoreError, Account> =>
  Effect.flatMap(keyFor(endpoint), (key) =>
    Effect.mapError(modelsAt(endpoint.baseUrl, key, endpoint.botId), advised),
  );

export const tryDraft = Effect.fnUntraced(function* (
  { bot, apiKey = "" }: BotDraft,
  text: string | undefined,
): Effect.fn.Return<string, HostError | StoreError, Account> {
  const baseUrl = addressOf(bot);
  const key = baseUrl === undefined ? undefined : yield* keyFor({ baseUrl, botId: bot.id, apiKey });
  return yield* Effect.mapError(tryBot(bot, key, text), advised);
});
