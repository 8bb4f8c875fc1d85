/** The one way to change the configuration: read, edit, check and write, all in one commit. */
import { defaultBots } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import { Database } from "@crumble/gateway/store/database";
import { Store } from "@crumble/gateway/store/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { hash } from "node:crypto";
import { Context, Effect, Redacted } from "effect";
import type { Account } from "../account-runtime.ts";
import { referenceProblems } from "../config/configuration.ts";
import type { Stored } from "../config/differences.ts";
import { refusal } from "../config/problems.ts";
import { secretAddresses, type StrandedSecret, strandedSecrets } from "../config/secret-addresses.ts";
import { HostError } from "../host-error.ts";
import { wakeServer } from "../running-server.ts";
import { cleanSecret, secretOverride, SettingsStore, variableFor } from "../settings-store.ts";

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

export const readConfiguration: Effect.Effect<Stored, StoreError, Store | BotStore | SettingsStore> =
  Effect.all({
    bots: BotStore.use((store) => store.configs),
    adapters: Store.use((store) => store.configs),
    settings: SettingsStore.use((store) => store.values),
    keepDays: SettingsStore.use((store) => store.keepDays),
  });

type Edit = (stored: Stored) => (Stored & { readonly notes?: ReadonlyArray<string> }) | HostError;

export interface Plan {
  readonly before: Stored;
  readonly after: Stored;
  /** The stored secrets that `save` removes and does not replace. */
  readonly lostSecrets: ReadonlyArray<StrandedSecret>;
  /** What to tell the owner once it is saved. */
  readonly notes: ReadonlyArray<string>;
  readonly save: Effect.Effect<void, StoreError>;
}

/** Call it and the plan's `save` inside one write. A refusal is a value, since a failed write is a storage fault. */
export type Planner = (edit: Edit) => Effect.Effect<Plan | HostError, StoreError>;

export const makePlanner = Effect.fnUntraced(function* ({
  isRemote = false,
  secret,
}: ChangeOptions): Effect.fn.Return<Planner, HostError | StoreError, Account> {
  const [store, botStore, settingsStore] = yield* Effect.all([Store, BotStore, SettingsStore]);
  const stores = Context.make(Store, store).pipe(
    Context.add(BotStore, botStore),
    Context.add(SettingsStore, settingsStore),
  );
  const saveSecret = secret
    ? yield* settingsStore.prepareSecret(secret.key, yield* cleanSecret(secret.key, secret.value))
    : Effect.void;

  return Effect.fnUntraced(function* (edit: Edit): Effect.fn.Return<Plan | HostError, StoreError> {
    const before = yield* Effect.provide(readConfiguration, stores);
    const edited = edit(before);
    if (edited instanceof HostError) return edited;
    const after = { ...edited, bots: edited.bots.length > 0 ? edited.bots : defaultBots };
    const problems = [...referenceProblems(after.bots, after.adapters)];
    if (problems.length > 0) return refusal(problems);
    const refused = isRemote ? yield* redirectedVariable(before, after, secret) : undefined;
    if (refused) return refused;

    const stranded = yield* Effect.filter(strandedSecrets(before, after), ({ key }) =>
      settingsStore.hasSecret(key),
    );
    const lostSecrets = stranded.filter(({ key }) => key !== secret?.key);
    const save = Effect.gen(function* () {
      // A secret goes in the same commit as the address that it was entered for, so it can reach no other.
      for (const { key } of stranded) yield* settingsStore.removeSecret(key);
      yield* botStore.saveConfigs(after.bots);
      yield* store.saveConfigs(after.adapters);
      yield* settingsStore.saveValues(after.settings);
      yield* settingsStore.saveKeepDays(after.keepDays);
      yield* saveSecret;
    });
    const notes = [...(edited.notes ?? []), ...lostSecrets.map(({ note }) => note)];
    return { before, after, lostSecrets, notes, save };
  });
});

/** `edit` sees what is stored at the moment of the commit, so it cannot undo a pairing or another change. */
export const changeConfiguration = Effect.fnUntraced(function* (
  edit: Edit,
  options: ChangeOptions = {},
): Effect.fn.Return<ReadonlyArray<string>, HostError | StoreError, Account> {
  const [database, plan] = yield* Effect.all([Database, makePlanner(options)]);
  const planned = yield* database.write(
    Effect.tap(plan(edit), (made) => (made instanceof HostError ? Effect.void : made.save)),
  );
  if (planned instanceof HostError) return yield* planned;
  yield* wakeServer;
  return planned.notes;
});
