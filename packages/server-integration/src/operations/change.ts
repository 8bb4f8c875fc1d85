/** The one way to change the configuration: read, edit, check and write, all in one commit. */
import { type BotConfig, defaultBots } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import type { SettingValue } from "@crumble/gateway/adapter";
import { Database } from "@crumble/gateway/database";
import { Store } from "@crumble/gateway/store";
import type { StoreError } from "@crumble/gateway/store-error";
import type { AdapterConfigs } from "@crumble/gateway/store/adapters";
import { hash } from "node:crypto";
import { Effect, Redacted } from "effect";
import type { Account } from "../account-runtime.ts";
import { referenceProblems } from "../config/configuration.ts";
import { refusal } from "../config/problems.ts";
import { secretAddresses, strandedSecrets } from "../config/secret-addresses.ts";
import { HostError } from "../host-error.ts";
import { wakeServer } from "../running-server.ts";
import { cleanSecret, secretOverride, SettingsStore, variableFor } from "../settings-store.ts";

export interface Stored {
  readonly bots: ReadonlyArray<BotConfig>;
  readonly adapters: AdapterConfigs;
  readonly settings: Readonly<Record<string, SettingValue>>;
}

export interface ChangeOptions {
  /** The change comes from someone who cannot see the server's environment. */
  readonly isRemote?: boolean;
  /** Stored in the same commit, for the address that the change gives it. */
  readonly secret?: { readonly key: string; readonly value: Redacted.Redacted<string> } | undefined;
}

/** Gives what the owner should be told besides. */
export type Changing = Effect.Effect<ReadonlyArray<string>, HostError | StoreError, Account>;

/** Digests are compared, so that the time taken tells nothing about the secret. */
const isSame = (a: Redacted.Redacted<string>, b: Redacted.Redacted<string>): boolean =>
  hash("sha256", Redacted.value(a).trim()) === hash("sha256", Redacted.value(b).trim());

/** After a restart, a variable's secret would go wherever the configuration then points. */
const redirectedVariable = Effect.fnUntraced(function* (
  before: Stored,
  after: Stored,
  entered: ChangeOptions["secret"],
): Effect.fn.Return<HostError | undefined> {
  const earlier = secretAddresses(before);
  for (const [key, address] of secretAddresses(after)) {
    const override = earlier.get(key) === address ? undefined : yield* secretOverride(key);
    if (!override || (entered?.key === key && isSame(entered.value, override))) continue;
    return new HostError({
      message: `Nothing has changed: the server has ${variableFor(key)} set, and this would send it to a new address. Use "crumble-gateway config apply" on the server, or start the server without that variable.`,
    });
  }
  return undefined;
});

/** `edit` sees what is stored at the moment of the commit, so it cannot undo a pairing or another change. */
export const changeConfiguration = Effect.fnUntraced(function* (
  edit: (stored: Stored) => (Stored & { readonly notes?: ReadonlyArray<string> }) | HostError,
  { isRemote = false, secret }: ChangeOptions = {},
): Effect.fn.Return<ReadonlyArray<string>, HostError | StoreError, Account> {
  const [database, store, botStore, settingsStore] = yield* Effect.all([
    Database,
    Store,
    BotStore,
    SettingsStore,
  ]);
  const saveSecret = secret
    ? yield* settingsStore.prepareSecret(secret.key, yield* cleanSecret(secret.key, secret.value))
    : Effect.void;

  const outcome = yield* database.write(
    Effect.gen(function* () {
      const before = yield* Effect.all({
        bots: botStore.configs,
        adapters: store.configs,
        settings: settingsStore.values,
      });
      const edited = edit(before);
      if (edited instanceof HostError) return { refused: edited };
      const after = { ...edited, bots: edited.bots.length > 0 ? edited.bots : defaultBots };
      const problems = [...referenceProblems(after.bots, after.adapters)];
      if (problems.length > 0) return { refused: refusal(problems) };
      const refused = isRemote ? yield* redirectedVariable(before, after, secret) : undefined;
      if (refused) return { refused };

      // A secret goes in the same commit as the address that it was entered for, so it can reach no other.
      const removed = yield* Effect.filter(strandedSecrets(before, after), ({ key }) =>
        settingsStore.removeSecret(key),
      );
      yield* botStore.saveConfigs(after.bots);
      yield* store.saveConfigs(after.adapters);
      yield* settingsStore.saveValues(after.settings);
      yield* saveSecret;
      const lost = removed.filter(({ key }) => key !== secret?.key).map(({ note }) => note);
      return { notes: [...(edited.notes ?? []), ...lost] };
    }),
  );
  if (outcome.refused) return yield* outcome.refused;
  yield* wakeServer;
  return outcome.notes;
});
