/** Orders that an outside service starts. Checking who calls one is the host's job. */
import { Clock, Effect } from "effect";
import { MAX_HOOK_BYTES, MAX_HOOKS, MAX_PENDING_PER_HOOK } from "../limits.ts";
import type { HookReport } from "../reports.ts";
import type { StoreError } from "../store-error.ts";
import { Store } from "../store/store.ts";
import {
  type BotList,
  invalid,
  onceForKey,
  type OrderRequest,
  problemOf,
  reportOf,
  resolveOrder,
  type Started,
  startRun,
  TriggerError,
  type TriggerSteps,
} from "./orders.ts";

export interface HookCall {
  /** Other people's words. */
  readonly body: string;
  /** Names this delivery, so that a second one runs nothing. */
  readonly key?: string | undefined;
}

const NAME = /^[a-z\d][a-z\d_-]{0,63}$/;

const unknown = (name: string): TriggerError =>
  new TriggerError({ reason: "unknown", message: `There is no hook ${JSON.stringify(name.slice(0, 64))}.` });

export const add = Effect.fnUntraced(function* (
  name: string,
  request: OrderRequest,
  bots: BotList,
): TriggerSteps<void> {
  const store = yield* Store;
  if (!NAME.test(name))
    return yield* invalid(
      "A hook's name is 1 to 64 small letters, digits, hyphens or underscores, such as ci or failed-build.",
    );
  const order = yield* resolveOrder(request, bots);
  if ((yield* store.countHooks) >= MAX_HOOKS) return yield* invalid(`There are ${MAX_HOOKS} hooks already.`);
  if (!(yield* store.addHook(name, order, yield* Clock.currentTimeMillis)))
    return yield* invalid(`There is a hook "${name}" already. Remove it first, or choose another name.`);
});

export const list = Effect.fnUntraced(function* (
  bots: BotList,
): Effect.fn.Return<ReadonlyArray<HookReport & { readonly id: number }>, StoreError, Store> {
  const store = yield* Store;
  const configs = yield* store.configs;
  return (yield* store.hooks).map((hook) => ({
    id: hook.id,
    name: hook.name,
    ...reportOf(hook),
    problem: problemOf(hook, configs[hook.adapterId], bots) ?? null,
    lastRunAt: hook.lastRunAt,
    createdAt: hook.createdAt,
  }));
});

/** Calls that have been stored still run. */
export const remove = Effect.fnUntraced(function* (name: string): TriggerSteps<void> {
  if (!(yield* (yield* Store).removeHook(name))) return yield* unknown(name);
});

export const call = Effect.fnUntraced(function* (
  name: string,
  { body, key }: HookCall,
  bots: BotList,
): TriggerSteps<Started> {
  const store = yield* Store;
  const hook = yield* store.hook(name);
  if (!hook) return yield* unknown(name);
  if (body.length > MAX_HOOK_BYTES) return yield* invalid("The body is over 1 MiB.");
  // By its ID, so that a later hook of the same name has none of this one's conversation or keys.
  const track = `hook-${hook.id}`;
  const start = Effect.fnUntraced(function* (now: number) {
    const problem = problemOf(hook, (yield* store.configs)[hook.adapterId], bots);
    if (problem)
      return yield* new TriggerError({
        reason: "blocked",
        message: `The hook "${name}" cannot run: ${problem}.`,
      });
    if ((yield* store.countPendingIn(track)) >= MAX_PENDING_PER_HOOK)
      return yield* new TriggerError({
        reason: "busy",
        message: `${MAX_PENDING_PER_HOOK} calls of the hook "${name}" are waiting already.`,
      });
    yield* store.markHookRun(hook.id, now);
    const quote =
      body.trim() === "" ? {} : { quote: { kind: "request", text: body.toWellFormed() } as const };
    return yield* startRun(hook, { trigger: { kind: "hook", name }, track, ...quote }, now);
  });
  return yield* onceForKey(track, key, start);
});
