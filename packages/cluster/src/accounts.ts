/** The accounts of a server, which can be added, changed and removed while it runs. */
import { checkAdapters } from "@crumble/gateway/host-config";
import { contributions, type CrumblePlugin, type PluginError } from "@crumble/gateway/plugins";
import { accountRows } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import { type Stored, StoreError } from "@crumble/gateway/store-error";
import { coalesce } from "@crumble/gateway/support/coalesce";
import { ask, type AskRequest } from "@crumble/gateway/triggers/ask";
import * as Hooks from "@crumble/gateway/triggers/hooks";
import type { BotList, Started, Triggered, TriggerError } from "@crumble/gateway/triggers/orders";
import * as Outbox from "@crumble/gateway/triggers/outbox";
import { Context, Effect, FiberSet, Layer, RcMap, Scope } from "effect";
import { openStore } from "./account-store.ts";
import type { Call, Calls } from "./calls.ts";
import {
  type Account,
  AccountError,
  type AccountsOptions,
  type AccountStatus,
  noAccount,
  unavailable,
} from "./contract.ts";
import { groupOf, makeGroups } from "./groups.ts";
import { encodeSettings } from "./settings.ts";

type OnAccount<A, E = never> = Effect.Effect<A, AccountError | StoreError | E>;

export class Accounts extends Context.Service<
  Accounts,
  {
    /** Their IDs. */
    readonly list: Stored<ReadonlyArray<string>>;
    /** Adds an account, or changes it. It ends once the change is in force. A new account starts in its turn. */
    readonly save: (account: Account) => OnAccount<void>;
    /** Stops an account. Unless they are erased, its rows stay, and saving it again goes on from them. */
    readonly remove: (accountId: string, options?: { readonly erase?: boolean }) => OnAccount<void>;
    /** Has the account read its rows and ask for its secrets again. */
    readonly reload: (accountId: string) => OnAccount<void>;
    /** As `Outbox.send`. */
    readonly send: (
      accountId: string,
      outgoing: Outbox.OutgoingTo<string>,
    ) => OnAccount<number, Outbox.OutboxError>;
    /** As those of `Gateway`. */
    readonly ask: (accountId: string, request: AskRequest) => OnAccount<Started, TriggerError>;
    readonly callHook: (
      accountId: string,
      name: string,
      call: Hooks.HookCall,
    ) => OnAccount<Started, TriggerError>;
    readonly status: (accountId: string) => OnAccount<AccountStatus>;
    /** What the account's `Bots` lists, which `Schedules` and `Hooks` ask for. */
    readonly bots: (accountId: string) => OnAccount<BotList>;
    /** Runs anything else on the account's Store, such as `Pairing.issue`. Reload after a change. */
    readonly use: <A, E, R>(
      accountId: string,
      effect: Effect.Effect<A, E, R>,
    ) => Effect.Effect<A, AccountError | StoreError | E, Exclude<R, Store>>;
  }
>()("crumble/Accounts") {
  /** Runs every account in this process, for as long as the layer's scope is open. */
  static readonly layer = <R = never>(
    options: AccountsOptions<R>,
  ): Layer.Layer<Accounts, PluginError, Driver | R> =>
    Layer.effect(
      Accounts,
      Effect.gen(function* () {
        const groups = yield* makeGroups(options);
        return yield* makeAccounts(options.plugins, yield* groups.run());
      }),
    );
}

const MAX_ID_LENGTH = 200;
/** Twice what a takeover needs. */
const CALL_DEADLINE = "20 seconds";
const RECEIPTS_IN_STATUS = 100;

const REMOVED = new StoreError({ reason: "lost", message: "The account has been removed." });
const FIELDS = ["id", "settings", "adapters"];

const invalid = (message: string): AccountError => new AccountError({ reason: "invalid", message });

const checkId = (id: string): Call<void> =>
  typeof id === "string" && id !== "" && id.length <= MAX_ID_LENGTH && id.isWellFormed()
    ? Effect.void
    : invalid(`An account's ID must be a string of 1 to ${MAX_ID_LENGTH} characters.`);

const inTime = <A>(
  call: Call<A>,
  more = "Check that it has started, and that the runners can reach each other.",
): Call<A> =>
  Effect.timeoutOrElse(call, {
    duration: CALL_DEADLINE,
    orElse: () => unavailable(`The account did not respond within ${CALL_DEADLINE}. ${more}`),
  });

/** It writes to the database itself, and uses `calls` to reach the process that runs an account. */
export const makeAccounts = Effect.fnUntraced(function* (
  plugins: ReadonlyArray<CrumblePlugin>,
  calls: Calls,
): Effect.fn.Return<Accounts["Service"], PluginError, Driver | Scope.Scope> {
  const driver = yield* Driver;
  const rows = accountRows(driver);
  const adapters = (yield* contributions(plugins)).map(({ adapter }) => adapter);

  // Callers for one account share its commits, its connection and its calls.
  const visits = yield* RcMap.make({
    lookup: Effect.fnUntraced(function* (id: string) {
      const { store, rows } = yield* openStore(id, ({ request }) => ({
        check: Effect.flatMap(request(id, "takeUp"), (isThere) => (isThere ? Effect.void : REMOVED)),
      }));
      return {
        store,
        row: yield* coalesce(rows.find(id)),
        takeUp: yield* coalesce(inTime(calls.takeUp(id))),
      };
    }),
    idleTimeToLive: "1 second",
  });
  const fork = yield* FiberSet.makeRuntime();

  const use: Accounts["Service"]["use"] = (id, effect) =>
    Effect.scopedWith((scope) =>
      Effect.gen(function* () {
        yield* checkId(id);
        const { store, row } = yield* Scope.provide(RcMap.get(visits, id), scope);
        return yield* (yield* row) ? Effect.provideService(effect, Store, store) : noAccount(id);
      }),
    );

  const reloadNow = (id: string): Call<void> =>
    inTime(calls.reload(id), "The change is stored, and takes effect when the account's runner finds it.");

  /** It does not wait for the call. If that is lost, the account's process finds the request in its row. */
  const addReceipt = <A, E>(id: string, write: Effect.Effect<A, E, Store>): OnAccount<A, E> => {
    const takeUp = Effect.scoped(Effect.flatMap(RcMap.get(visits, id), (visit) => visit.takeUp));
    return Effect.tap(use(id, write), () => Effect.sync(() => fork(Effect.ignore(takeUp))));
  };

  const bots = (id: string): Call<BotList> => Effect.andThen(checkId(id), () => inTime(calls.bots(id)));
  const trigger = (
    id: string,
    start: (known: BotList) => Triggered<Started>,
  ): OnAccount<Started, TriggerError> => Effect.flatMap(bots(id), (known) => addReceipt(id, start(known)));

  return {
    list: rows.list,
    use,
    bots,

    save: Effect.fnUntraced(function* (account) {
      const { id, settings } = account;
      yield* checkId(id);
      const refuse = ({ message }: { readonly message: string }): AccountError =>
        invalid(`The account ${JSON.stringify(id)} was not saved. ${message}`);
      const stray = Object.keys(account).find((field) => !FIELDS.includes(field));
      if (stray)
        return yield* refuse({ message: `It has "${stray}", but can have only: ${FIELDS.join(", ")}.` });
      const encoded = settings && (yield* Effect.mapError(encodeSettings(plugins, settings), refuse));
      const saveAdapters = yield* Effect.mapError(checkAdapters(plugins, account.adapters), refuse);
      yield* Effect.flatMap(openStore(id), ({ store, rows }) =>
        store.atomically(
          Effect.all([rows.save(id, groupOf(id), encoded), saveAdapters(store), rows.request(id, "reload")]),
        ),
      ).pipe(Effect.scoped, Effect.provideService(Driver, driver));
      yield* reloadNow(id);
    }),

    remove: Effect.fnUntraced(function* (id, { erase = false } = {}) {
      yield* checkId(id);
      // Once its row is gone, no runner can commit or send for it, whether or not that runner has been told.
      yield* rows.remove(id);
      const stopped = yield* Effect.exit(reloadNow(id));
      if (erase) yield* rows.erase(id);
      yield* stopped;
    }),

    reload: Effect.fnUntraced(function* (id) {
      yield* checkId(id);
      yield* (yield* rows.request(id, "reload")) ? reloadNow(id) : noAccount(id);
    }),

    send: (id, { adapter, ...outgoing }) =>
      Effect.flatMap(Outbox.adapterNamed(adapters, adapter), (found) =>
        addReceipt(id, Outbox.send({ ...outgoing, adapter: found })),
      ),
    ask: (id, request) => trigger(id, (known) => ask(request, known)),
    callHook: (id, name, call) => trigger(id, (known) => Hooks.call(name, call, known)),

    status: Effect.fnUntraced(function* (id) {
      const stored = yield* use(
        id,
        Store.use((store) => store.report({ limit: RECEIPTS_IN_STATUS })),
      );
      const { waitingFor, ...live } = yield* inTime(calls.status(id, stored.pending));
      const pending = stored.pending.map((receipt, index) => ({
        ...receipt,
        waitingFor: waitingFor[index] ?? null,
      }));
      return { ...live, receipts: { ...stored, pending } };
    }),
  };
});
