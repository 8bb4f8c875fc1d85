/** A stored secret belongs to the address that it was entered for, so a configuration cannot send it elsewhere. */
import { apiKeyName, type BotConfig } from "@crumble/bots/bot-config";
import type { SettingValue } from "@crumble/gateway/adapter";
import { type CrumblePlugin, resolveSettings, settingsOf } from "@crumble/gateway/plugins";
import { builtinPlugins } from "../builtin-plugins.ts";

export interface Addresses {
  readonly bots: ReadonlyArray<BotConfig>;
  readonly settings: Readonly<Record<string, SettingValue>>;
}

export interface StrandedSecret {
  readonly key: string;
  /** What to tell the owner if it was stored. */
  readonly note: string;
}

export const comparable = (address: SettingValue): string => String(address).replace(/\/+$/, "");

/** Where a bot's API key is sent. */
export const addressOf = (bot: BotConfig): string | undefined =>
  "baseUrl" in bot ? comparable(bot.baseUrl) : undefined;

/** Every secret's key, with all the addresses that it is sent to as one text. */
export const secretAddresses = ({ bots, settings }: Addresses): ReadonlyMap<string, string> =>
  new Map([
    ...builtinPlugins.flatMap((plugin) => {
      const declared = settingsOf(plugin);
      const addresses = Object.entries(resolveSettings(plugin, settings))
        .filter(([key]) => declared.get(key)?.type === "url")
        .map(([, address]) => comparable(address));
      return [...declared]
        .filter(([, { type }]) => type === "secret")
        .map(([key]) => [key, addresses.join(" ")] as const);
    }),
    ...bots.flatMap((bot) => {
      const address = addressOf(bot);
      return address === undefined ? [] : [[apiKeyName(bot.id), address] as const];
    }),
  ]);

const moved = (key: string, setting: string): StrandedSecret => ({
  key,
  note: `The secret ${key} was removed, because ${setting} changed. If the new address needs it, run "crumble-gateway secret set ${key}".`,
});

const ofBots = (before: Addresses, after: Addresses): ReadonlyArray<StrandedSecret> => {
  const addresses = new Map(after.bots.map((bot) => [bot.id, addressOf(bot)]));
  return before.bots
    .filter((bot) => addresses.get(bot.id) !== addressOf(bot))
    .map(({ id }) =>
      addresses.get(id) === undefined
        ? { key: apiKeyName(id), note: `The secret ${apiKeyName(id)} was removed with its bot.` }
        : moved(apiKeyName(id), "the bot's baseUrl"),
    );
};

const ofPlugin = (
  plugin: CrumblePlugin,
  before: Addresses,
  after: Addresses,
): ReadonlyArray<StrandedSecret> => {
  const declared = [...settingsOf(plugin)];
  const changed = declared.find(
    ([key, setting]) =>
      setting.type === "url" &&
      comparable(before.settings[key] ?? setting.default) !==
        comparable(after.settings[key] ?? setting.default),
  );
  if (!changed) return [];
  return declared.filter(([, { type }]) => type === "secret").map(([key]) => moved(key, changed[0]));
};

/** The secrets whose address differs between two configurations. */
export const strandedSecrets = (before: Addresses, after: Addresses): ReadonlyArray<StrandedSecret> => [
  ...ofBots(before, after),
  ...builtinPlugins.flatMap((plugin) => ofPlugin(plugin, before, after)),
];
