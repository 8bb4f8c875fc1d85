/** The accounts of a server, which can be added, changed and removed while it runs. */
import { checkAdapters } from "@crumble/gateway/host-config";
import { contributions, type CrumblePlugin, type PluginError } from "@crumble/gateway/plugins";
import { accountRows } from "@crumble/gateway/store/accounts";
import { Driver } from "@crumble/gateway/store/driver";
import { Store } from "@crumble/gateway/store/store";
import { type Stored, StoreError } from "@crumble/gateway/store-error";
import { coalesce } from "@crumble/gateway/support/coalesce";
import { doubling } from "@crumble/gateway/support/schedules";
import { ask, type AskRequest } from "@crumble/gateway/triggers/ask";
import * as Hooks from "@crumble/gateway/triggers/hooks";
import type { BotList, Started, Triggered, TriggerError } from "@crumble/gateway/triggers/orders";
import * as Outbox from "@crumble/gateway/triggers/outbox";
import { Cause, Context, Effect, Exit, Fiber, FiberSet, Layer, RcMap, Scope } from "effect";
import { openStore } from "./account-store.ts";
import type { Call, Calls } from "./calls.ts";
import {
  type Account,
  AccountError,
  type AccountsOptions,
  type AccountStatus,
  noAccount,
} from "./contract.ts";
import { groupRunner, unavailable } from "./group.ts";
import { groupOf } from "./placement.ts";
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
        const runGroup = yield* groupRunner(options);
        return yield* makeAccounts(options.plugins, yield* runGroup());
      }),
    );
}

const MAX_ID_LENGTH = 200;
/** Twice what a takeover needs. */
const CALL_DEADLINE = "20 seconds";
const RECEIPTS_IN_STATUS = 100;

const REMOVED = new StoreError({ reason: "lost", message: "The account has been removed." });
const NO_RESPONSE = `The account's runner did not respond within ${CALL_DEADLINE}.`;

const invalid = ({ message }: { readonly message: string }): AccountError =>
  new AccountError({ reason: "invalid", message });

const checkId = (id: string): Call<void> =>
  typeof id === "string" && id !== "" && id.length <= MAX_ID_LENGTH && id.isWellFormed()
    ? Effect.void
    : invalid({ message: `An account's ID must be a string of 1 to ${MAX_ID_LENGTH} characters.` });

const inTime = <A>(call: Call<A>, cure: string = "Check that the runners can reach each other."): Call<A> =>
  Effect.timeoutOrElse(call, {
    duration: CALL_DEADLINE,
    orElse: () => unavailable({ message: `${NO_RESPONSE} ${cure}` }),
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
      const opened = yield* openStore(id, { admit: (row) => (row ? Effect.void : REMOVED) });
      const [row, takeUp] = [yield* coalesce(opened.rows.find(id)), yield* coalesce(calls.takeUp(id))];
      return { store: opened.store, row, takeUp };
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

  /**
   * Runs `write`, and then `call` until the account's runner has taken it, also if the caller has gone by then.
   * `isTold` waits for that.
   */
  const writeAndTell = <A, E>(write: Effect.Effect<A, E>, call: Call<void>) =>
    Effect.gen(function* () {
      const exit = yield* Effect.exit(write);
      const telling = Effect.retry(call, {
        while: ({ reason }) => reason === "unavailable",
        schedule: doubling("250 millis", "5 seconds"),
      });
      // A write that has lost its connection may have been committed.
      const mayBeStored = Exit.isSuccess(exit) || Cause.squash(exit.cause) instanceof StoreError;
      const fiber = fork(mayBeStored ? telling : Effect.void);
      const isTold = inTime(
        Fiber.join(fiber),
        "The change is stored, and takes effect once the runner is reached.",
      );
      return { result: yield* exit, isTold };
    }).pipe(Effect.uninterruptible);

  const change = <E>(id: string, write: Effect.Effect<unknown, E>): Effect.Effect<void, E | AccountError> =>
    Effect.flatMap(writeAndTell(write, calls.reload(id)), ({ isTold }) => isTold);

  /** The receipt is stored by then, so a runner that is late is no failure of the call. */
  const addReceipt = <A, E>(id: string, write: Effect.Effect<A, E, Store>): OnAccount<A, E> => {
    const takeUp = Effect.scoped(Effect.flatMap(RcMap.get(visits, id), (visit) => visit.takeUp));
    return Effect.flatMap(writeAndTell(use(id, write), takeUp), ({ result, isTold }) =>
      Effect.as(
        Effect.catch(isTold, ({ message }) =>
          Effect.annotateLogs(Effect.logWarning(message), { account: id }),
        ),
        result,
      ),
    );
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

    save: Effect.fnUntraced(function* ({ id, settings, adapters: entries }) {
      yield* checkId(id);
      const encoded = settings && (yield* Effect.mapError(encodeSettings(plugins, settings), invalid));
      const saveAdapters = yield* Effect.mapError(checkAdapters(plugins, entries), invalid);
      const saving = Effect.flatMap(openStore(id), ({ store, rows }) =>
        store.atomically(Effect.andThen(rows.save(id, groupOf(id), encoded), saveAdapters(store))),
      );
      yield* change(id, saving.pipe(Effect.scoped, Effect.provideService(Driver, driver)));
    }),

    remove: Effect.fnUntraced(function* (id, { erase = false } = {}) {
      yield* checkId(id);
      // Once its row is gone, no runner can commit or send for it, whether or not that runner has been told.
      const { isTold } = yield* writeAndTell(rows.remove(id), calls.reload(id));
      if (erase) yield* rows.erase(id);
      yield* isTold;
    }),

    reload: (id) => change(id, use(id, Effect.void)),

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
