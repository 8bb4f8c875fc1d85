/** An account's settings: the values in its row, and the secrets that the host supplies. */
import type { SettingValue } from "@crumble/gateway/adapter";
import { notInPlugins } from "@crumble/gateway/host-config";
import {
  type CrumblePlugin,
  PluginError,
  type PluginSetting,
  type PluginSettings,
  settingsOf,
} from "@crumble/gateway/plugins";
import type { AccountRow } from "@crumble/gateway/store/accounts";
import { type Stored, StoreError } from "@crumble/gateway/store-error";
import { Effect, Redacted, Schema } from "effect";
import type { Account } from "./contract.ts";

const Value = Schema.Union([Schema.String, Schema.Finite, Schema.Boolean]);
const decodeValues = Schema.decodeEffect(Schema.fromJsonString(Schema.Record(Schema.String, Value)));

const SECRET_DEADLINE = "10 seconds";

const UNREADABLE = new StoreError({
  reason: "unreadable",
  message: "The account's stored settings cannot be read. Save them again.",
});

const whyNotStorable = (setting: PluginSetting, value: SettingValue): string | undefined => {
  if (setting.type === "secret")
    return "is a secret, and the database holds none. Give it through the option `secret`";
  if (!Schema.is(Value)(value) || typeof value !== typeof setting.default)
    return `must be a plain ${setting.type}`;
  if (setting.type !== "url") return undefined;
  const url = URL.parse(String(value));
  if (url?.protocol !== "http:" && url?.protocol !== "https:") return "must start with http:// or https://";
  return url.username || url.password
    ? "has a user name or password in it, and the database holds no secret"
    : undefined;
};

/** Gives them as they are stored. An error names the key and never the value. */
export const encodeSettings = Effect.fnUntraced(function* (
  plugins: ReadonlyArray<CrumblePlugin>,
  settings: NonNullable<Account["settings"]>,
): Effect.fn.Return<string, PluginError> {
  const declared = new Map(plugins.flatMap((plugin) => [...settingsOf(plugin)]));
  for (const [key, value] of Object.entries(settings)) {
    const setting = declared.get(key);
    if (!setting) return yield* notInPlugins("setting", key, declared.keys());
    const problem = value !== undefined && whyNotStorable(setting, value);
    if (problem) return yield* new PluginError({ message: `${key} ${problem}.` });
  }
  return JSON.stringify(settings);
});

export interface Sources {
  readonly row: Stored<AccountRow | undefined>;
  readonly askHost: (key: string) => Effect.Effect<Redacted.Redacted<string> | string | undefined, unknown>;
  /** Runs when the host has failed to supply a secret. */
  readonly onMiss: Effect.Effect<unknown>;
  /** Cuts a slow call to the host short, since a reload cannot be interrupted. */
  readonly stopping: Effect.Effect<void>;
}

export const makeSettings = ({ row, askHost, onMiss, stopping }: Sources): PluginSettings["Service"] => {
  /** A vault that is down for a moment must not close a connection that works. */
  const lastKnown = new Map<string, Redacted.Redacted<string> | undefined>();
  let lastSettings: string | undefined;

  // The host's own error is left out, since it could hold the secret.
  const fallBack = (key: string): Stored<Redacted.Redacted<string> | undefined> => {
    const message = `The host's \`secret\` failed for ${key}, or took over ${SECRET_DEADLINE}. It will be asked again.`;
    const known = lastKnown.get(key);
    return known
      ? Effect.as(Effect.logWarning(message), known)
      : Effect.fail(new StoreError({ reason: "other", message }));
  };

  return {
    secret: (key) =>
      Effect.suspend(() => askHost(key)).pipe(
        Effect.map((given) => {
          const value = (Redacted.isRedacted(given) ? Redacted.value(given) : given)?.trim();
          lastKnown.set(key, value ? Redacted.make(value) : undefined);
          return lastKnown.get(key);
        }),
        Effect.raceFirst(Effect.andThen(stopping, Effect.interrupt)),
        Effect.timeout(SECRET_DEADLINE),
        Effect.catchCause(() => Effect.andThen(onMiss, fallBack(key))),
      ),

    // A token must not go to another address than its own: neither to a new one, nor to the default if the row is gone.
    values: Effect.flatMap(row, (found) => {
      if (found?.settings !== lastSettings) lastKnown.clear();
      lastSettings = found?.settings;
      return Effect.mapError(decodeValues(lastSettings ?? ""), () => UNREADABLE);
    }),
  };
};
