/** Erases the turns that are older than `keepDays`, for as long as the server runs. */
import { BotStore } from "@crumble/bots/bot-store";
import { HOUR } from "@crumble/gateway/limits";
import type { StoreError } from "@crumble/gateway/store-error";
import { Clock, Effect, FiberHandle, Schedule, type Scope, Semaphore } from "effect";
import { SettingsStore } from "./settings-store.ts";

const DAY = 24 * HOUR;

export interface Retention {
  /** Reads `keepDays`, and begins a pass if it has changed. Without the setting, no timer runs. */
  readonly reload: Effect.Effect<void, StoreError>;
}

/** `reloadServer` makes the server drop what it holds in memory of the erased turns. */
export const makeRetention = Effect.fnUntraced(function* (
  reloadServer: Effect.Effect<void, StoreError>,
): Effect.fn.Return<Retention, never, BotStore | SettingsStore | Scope.Scope> {
  const [botStore, settings] = yield* Effect.all([BotStore, SettingsStore]);
  const run = yield* FiberHandle.makeRuntime<never>();

  const pass = Effect.gen(function* () {
    // Read again, so that a change which has not reached this server yet cannot cost a turn.
    const days = yield* settings.keepDays;
    if (days === undefined) return;
    const before = (yield* Clock.currentTimeMillis) - days * DAY;
    const count = yield* Effect.tapError(botStore.erase({ before }), () => reloadServer);
    if (count === 0) return;
    yield* reloadServer;
    yield* Effect.logInfo(`Turns erased because of keepDays: ${count}.`);
  }).pipe(Effect.uninterruptible);

  const daily = pass.pipe(
    Effect.tapError(({ message }) =>
      Effect.logWarning(`keepDays will be tried again in an hour: ${message}`),
    ),
    Effect.retry(Schedule.spaced(HOUR)),
    Effect.repeat(Schedule.spaced(DAY)),
  );

  let current: number | undefined;
  const reload = Effect.map(settings.keepDays, (days) => {
    if (days !== current) run(days === undefined ? Effect.void : daily);
    current = days;
  });
  return { reload: Semaphore.makeUnsafe(1).withPermit(reload) };
});
