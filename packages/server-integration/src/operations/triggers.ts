/** Prompts from outside the chat, schedules and hooks. They are stored first, so they need no running server. */
import { botInfo } from "@crumble/bots/bot-config";
import { BotStore } from "@crumble/bots/bot-store";
import type { ScheduleTime } from "@crumble/gateway/bots";
import type { ScheduleReport } from "@crumble/gateway/reports";
import { Store } from "@crumble/gateway/store/store";
import type { StoreError } from "@crumble/gateway/store-error";
import { ask, type AskRequest } from "@crumble/gateway/triggers/ask";
import * as Hooks from "@crumble/gateway/triggers/hooks";
import {
  type OrderRequest,
  type Started,
  type Triggered,
  TriggerError,
} from "@crumble/gateway/triggers/orders";
import * as Schedules from "@crumble/gateway/triggers/schedules";
import { Effect, Redacted } from "effect";
import type { Account, Notes } from "../account/account.ts";
import { HookSecrets, randomSecret } from "../account/hook-secrets.ts";
import { askServer, wakeScheduler } from "../account/running-server.ts";
import type { HostError } from "../host-error.ts";
import { findAdapter } from "./adapters.ts";
import { notifyServer } from "./outbox.ts";
import type { AddedHook, AddedSchedule, HookView, Queued } from "./schemas.ts";

type Failure = HostError | TriggerError | StoreError;
type Steps<A> = Effect.fn.Return<A, Failure, Account>;

const knownBots = BotStore.use((store) => Effect.map(store.configs, (bots) => bots.map(botInfo)));

/** The gateway takes any adapter's ID for one that is disabled, so a mistyped one is refused here. */
export const checked = <Request extends OrderRequest>(request: Request): Effect.Effect<Request, HostError> =>
  Effect.as(findAdapter(request.adapterId), { ...request, channelId: request.channelId?.trim() });

/** `steps` must refuse before it writes. Its refusal leaves the write as a value, or it would count as a storage fault. */
const inOneCommit = Effect.fnUntraced(function* (steps: Triggered<unknown>): Steps<void> {
  const store = yield* Store;
  const outcome = yield* store.atomically(
    steps.pipe(Effect.catchTag("TriggerError", Effect.succeed), Effect.provideService(Store, store)),
  );
  if (outcome instanceof TriggerError) return yield* outcome;
});

export const queuePrompt = Effect.fnUntraced(function* (request: AskRequest): Steps<Started & Queued> {
  const started = yield* ask(yield* checked(request), yield* knownBots);
  // Also after a used key, since the first command may have been killed before it told the server.
  return { ...started, ...(yield* notifyServer([{ id: started.receiptId, adapterId: request.adapterId }])) };
});

/** Never fails: the schedule is committed, and a script that saw a failure would add it a second time. */
const announceSchedule: Effect.Effect<Notes, never, Account> = Effect.match(wakeScheduler, {
  onFailure: ({ message }) => [message],
  onSuccess: (reply) =>
    reply === undefined
      ? ['No server is running, and only a server runs it. Start one with "crumble-gateway serve".']
      : [],
});

export const addSchedule = Effect.fnUntraced(function* (
  request: OrderRequest & ScheduleTime,
): Steps<AddedSchedule> {
  const { id, nextAt, timeZone } = yield* Schedules.add(yield* checked(request), yield* knownBots);
  return { id, nextAt, timeZone, notes: yield* announceSchedule };
});

export const listSchedules: Effect.Effect<
  ReadonlyArray<ScheduleReport>,
  StoreError,
  Account
> = Effect.flatMap(knownBots, Schedules.list);

export const removeSchedule = (id: number): Effect.Effect<void, Failure, Account> =>
  Effect.tap(Schedules.remove(id), wakeScheduler);

export const resumeSchedule = (id: number): Effect.Effect<Notes, Failure, Account> =>
  Effect.andThen(Schedules.resume(id), announceSchedule);

/** A server reads a hook when it is called, so it need not be told. */
export const addHook = Effect.fnUntraced(function* (name: string, request: OrderRequest): Steps<AddedHook> {
  const adding = Hooks.add(name, yield* checked(request), yield* knownBots);
  const secret = randomSecret();
  const saveSecret = yield* HookSecrets.use((secrets) => secrets.prepare(name, secret));
  // Asked before the commit, after which nothing may keep the secret from being shown.
  const origin = yield* askServer("origin", null);
  yield* inOneCommit(Effect.andThen(adding, saveSecret));
  return {
    url: `${origin ?? ""}/hooks/${name}`,
    secret: Redacted.value(secret),
    notes: origin ? [] : ['No server is running to take its calls. Start one with "crumble-gateway serve".'],
  };
});

const SECRET_LOST =
  "its secret cannot be read. Restore secrets.key in the data folder, or remove the hook and add it again";

export const listHooks: Effect.Effect<ReadonlyArray<HookView>, StoreError, Account> = Effect.gen(
  function* () {
    const reports = yield* Hooks.list(yield* knownBots);
    const readable = yield* HookSecrets.use((secrets) => secrets.readable);
    return reports.map((report) =>
      readable.has(report.name) ? report : { ...report, problem: SECRET_LOST },
    );
  },
);

export const removeHook = Effect.fnUntraced(function* (name: string): Steps<void> {
  const secrets = yield* HookSecrets;
  yield* inOneCommit(Effect.andThen(Hooks.remove(name), secrets.remove(name)));
});
