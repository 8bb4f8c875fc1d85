/** Which secrets there are, and whether this process can use each. */
import { BotStore } from "@crumble/bots/bot-store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import { secretAddresses } from "../config/secret-addresses.ts";
import type { SecretReport } from "./reports.ts";
import { secretOverride, SettingsStore, variableFor } from "./settings-store.ts";

/** Those of the plugins, and one for each bot that calls an endpoint. */
export const secretKeys = (botStore: BotStore["Service"]): Effect.Effect<ReadonlyArray<string>, StoreError> =>
  Effect.map(botStore.configs, (bots) => [...secretAddresses({ bots, settings: {} }).keys()]);

export const reportSecret = Effect.fnUntraced(function* (
  key: string,
): Effect.fn.Return<SecretReport, never, SettingsStore> {
  const source = (yield* secretOverride(key)) && { variable: variableFor(key) };
  return yield* Effect.match(
    SettingsStore.use((settings) => settings.secret(key)),
    {
      onSuccess: (value): SecretReport => ({ key, state: value ? "set" : "unset", ...source }),
      onFailure: ({ message }): SecretReport => ({ key, state: "unreadable", error: message, ...source }),
    },
  );
});

export const secretReports: Effect.Effect<
  ReadonlyArray<SecretReport>,
  StoreError,
  BotStore | SettingsStore
> = Effect.flatMap(BotStore.use(secretKeys), (keys) => Effect.forEach(keys, reportSecret));
