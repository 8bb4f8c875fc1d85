/** An account's settings: the values in its row, and the secrets that the host supplies. */
import type { SettingValue } from "@crumble/gateway/adapter";
import { notInPlugins } from "@crumble/gateway/host-config";
import { type CrumblePlugin, PluginError, type PluginSettings, settingsOf } from "@crumble/gateway/plugins";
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

const holdsLogin = (value: SettingValue): boolean => {
  const url = URL.parse(String(value));
  return Boolean(url?.username || url?.password);
};

/** Gives them as they are stored. An error names the key and never the value. */
export const encodeSettings = Effect.fnUntraced(function* (
  plugins: ReadonlyArray<CrumblePlugin>,
  settings: NonNullable<Account["settings"]>,
): Effect.fn.Return<string, PluginError> {
  const declared = new Map(plugins.flatMap((plugin) => [...settingsOf(plugin)]));
  for (const [key, value] of Object.entries(settings)) {
    const setting = declared.get(key);
    const refuse = (problem: string): PluginError => new PluginError({ message: `${key} ${problem}.` });
    if (!setting) return yield* notInPlugins("setting", key, declared.keys());
    if (value === undefined) continue;
    if (setting.type === "secret")
      return yield* refuse("is a secret, and the database holds none. Give it through the option `secret`");
    if (!Schema.is(Value)(value)) return yield* refuse(`must be a plain ${setting.type}`);
    if (holdsLogin(value))
      return yield* refuse("has a user name or password in it, and the database holds no secret");
  }
  return JSON.stringify(settings);
});

export interface Settings {
  readonly service: PluginSettings["Service"];
  /** Whether the host has failed to supply a secret since the last call. */
  readonly takeMiss: () => boolean;
}

/** `stopping` cuts a slow call to the host short, since a reload cannot be interrupted. */
export const makeSettings = (
  row: Stored<AccountRow | undefined>,
  askHost: (key: string) => Effect.Effect<Redacted.Redacted<string> | string | undefined, unknown>,
  stopping: Effect.Effect<void>,
): Settings => {
  /** A vault that is down for a moment must not close a connection that works. */
  const lastKnown = new Map<string, Redacted.Redacted<string> | undefined>();
  let hasMissed = false;

  // The host's own error is left out, since it could hold the secret.
  const onMiss = (key: string): Stored<Redacted.Redacted<string> | undefined> => {
    hasMissed = true;
    const message = `The host's \`secret\` failed for ${key}, or took over ${SECRET_DEADLINE}. It will be asked again.`;
    const known = lastKnown.get(key);
    return known
      ? Effect.as(Effect.logWarning(message), known)
      : Effect.fail(new StoreError({ reason: "other", message }));
  };

  const secret = (key: string): Stored<Redacted.Redacted<string> | undefined> =>
    Effect.suspend(() => askHost(key)).pipe(
      Effect.map((given) => {
        const value = (Redacted.isRedacted(given) ? Redacted.value(given) : given)?.trim();
        lastKnown.set(key, value ? Redacted.make(value) : undefined);
        return lastKnown.get(key);
      }),
      Effect.raceFirst(Effect.andThen(stopping, Effect.interrupt)),
      Effect.timeout(SECRET_DEADLINE),
      Effect.catchCause(() => onMiss(key)),
    );

  return {
    service: {
      secret,
      // The defaults must not stand in for a row that is gone, or the token would go to another address.
      values: Effect.flatMap(row, (found) =>
        Effect.mapError(decodeValues(found?.settings ?? ""), () => UNREADABLE),
      ),
    },
    takeMiss: () => {
      const result = hasMissed;
      hasMissed = false;
      return result;
    },
  };
};
