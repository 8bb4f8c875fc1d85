/** Which secrets there are, and whether this process can use each. */
import { BotStore } from "@crumble/bots/bot-store";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Result } from "effect";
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
  const secret = yield* Effect.result(SettingsStore.use((settings) => settings.secret(key)));
  return Result.isFailure(secret)
    ? { key, state: "unreadable", error: secret.failure.message, ...source }
    : { key, state: secret.success ? "set" : "unset", ...source };
});

export const secretReports: Effect.Effect<
  ReadonlyArray<SecretReport>,
  StoreError,
  BotStore | SettingsStore
> = Effect.flatMap(BotStore.use(secretKeys), (keys) => Effect.forEach(keys, reportSecret));
