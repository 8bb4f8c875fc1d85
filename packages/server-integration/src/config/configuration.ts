/** The configuration as the owner writes it, and the references in it that have to hold. */
import { type BotConfig, BotConfigs } from "@crumble/bots/bot-config";
import { TranscriptionConfig } from "@crumble/bots/transcription/config";
import { AdapterEntry } from "@crumble/gateway/adapter-entry";
import type { SettingValue } from "@crumble/gateway/adapter";
import type { AdapterConfig } from "@crumble/gateway/adapter-config";
import type { PluginSetting } from "@crumble/gateway/plugins";
import { foldHandle } from "@crumble/gateway/intake/routing";
import { Schema, Struct } from "effect";
import { builtinAdapters, builtinSettings } from "../builtin-plugins.ts";
import { TERMINAL_FIELDS, TERMINAL_ID } from "../terminal.ts";
import { noSuchBot, type Problem, quote } from "./problems.ts";

const optional = Schema.optionalKey;

const TerminalEntry = AdapterEntry.mapFields(Struct.pick(TERMINAL_FIELDS));

const WebAddress = Schema.String.check(
  Schema.makeFilter((text: string) => {
    const url = URL.parse(text);
    if (!url || !/^https?:$/.test(url.protocol))
      return "Expected an address that starts with http:// or https://";
    return (
      (url.username === "" && url.password === "") || "Expected an address without a user name or password"
    );
  }),
);

const settingSchema = (setting: Exclude<PluginSetting, { type: "secret" }>): Schema.Codec<SettingValue> => {
  if (setting.type !== "number") {
    return { string: Schema.String, url: WebAddress, boolean: Schema.Boolean }[setting.type];
  }
  return Schema.Finite.check(Schema.isGreaterThanOrEqualTo(setting.minimum ?? -Infinity));
};

/** A struct and not a record, so that a key outside the list is refused by name. */
const keyed = <A>(
  entries: ReadonlyArray<readonly [string, Schema.Codec<A>]>,
): Schema.Codec<Readonly<Record<string, A>>> =>
  Schema.Struct(Object.fromEntries(entries.map(([key, schema]) => [key, optional(schema)]))) as Schema.Codec<
    Record<string, A>
  >;

const adapterEntries = builtinAdapters.map(({ id }) => [id, AdapterEntry] as const);

const settingEntries = [...builtinSettings].flatMap(([key, setting]) =>
  setting.type === "secret" ? [] : [[key, settingSchema(setting)] as const],
);

const Revision = Schema.String.check(
  Schema.isPattern(/^[\w-]{1,40}$/, { message: "must stay as it was exported, or be left out" }),
);

const KeepDays = Schema.Finite.check(
  Schema.makeFilter(
    (days: number) =>
      (Number.isInteger(days) && days >= 1 && days <= 36_500) ||
      "must be a whole number of days from 1 to 36500. Leave it out to keep transcripts",
  ),
);

export const Configuration = Schema.Struct({
  /** Names the export that the file began as. */
  revision: optional(Revision),
  bots: optional(BotConfigs),
  adapters: optional(keyed<Partial<AdapterConfig>>([...adapterEntries, [TERMINAL_ID, TerminalEntry]])),
  settings: optional(keyed(settingEntries)),
  transcription: optional(TranscriptionConfig),
  keepDays: optional(KeepDays),
});
export type Configuration = typeof Configuration.Type;

function* adapterProblems(
  adapterId: string,
  entry: Partial<AdapterConfig>,
  botIds: ReadonlySet<string>,
): Generator<Problem> {
  const idPattern = builtinAdapters.find(({ id }) => id === adapterId)?.idPattern;
  const problem = (message: string, ...path: Problem["path"]): Problem => ({
    path: ["adapters", adapterId, ...path],
    message,
  });
  function* checkBot(id: string | undefined, ...path: Problem["path"]): Generator<Problem> {
    if (id !== undefined && !botIds.has(id)) yield problem(noSuchBot(id, [...botIds].slice(0, 20)), ...path);
  }
  function* checkId(id: string, ...path: Problem["path"]): Generator<Problem> {
    if (idPattern?.test(id) ?? true) return;
    yield problem(
      `${quote(id)} is not an ID. Give the ID and not a name. Checking the set-up of ${adapterId} lists its channels, and pairing sets its owner`,
      ...path,
    );
  }

  if (entry.ownerId) yield* checkId(entry.ownerId, "ownerId");
  for (const [index, id] of (entry.allowedChannelIds ?? []).entries()) {
    yield* checkId(id, "allowedChannelIds", index);
  }
  yield* checkBot(entry.defaultBotId, "defaultBotId");

  const handles = new Set<string>();
  for (const [alias, botId] of Object.entries(entry.aliases ?? {})) {
    if (/^(@|$)/.test(alias)) yield problem("Write the alias itself, without the @", "aliases", alias);
    if (handles.has(foldHandle(alias))) {
      yield problem(
        "Another alias differs from this one only in case or spacing. Remove one",
        "aliases",
        alias,
      );
    }
    handles.add(foldHandle(alias));
    yield* checkBot(botId, "aliases", alias);
  }

  const allowed = new Set(entry.allowedChannelIds);
  for (const [id, options] of Object.entries(entry.channels ?? {})) {
    if (!allowed.has(id)) {
      yield problem(
        "This channel is not allowed. Add it to allowedChannelIds, or remove its options",
        "channels",
        id,
      );
    }
    yield* checkBot(options.defaultBotId, "channels", id, "defaultBotId");
  }
}

/** What is wrong with a configuration of the right shape. */
export function* referenceProblems(
  bots: ReadonlyArray<BotConfig>,
  adapters: NonNullable<Configuration["adapters"]>,
): Generator<Problem> {
  const botIds = new Set(bots.map((bot) => bot.id));
  for (const [adapterId, entry] of Object.entries(adapters)) yield* adapterProblems(adapterId, entry, botIds);
}
