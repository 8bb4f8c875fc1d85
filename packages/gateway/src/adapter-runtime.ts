/** Everything that runs for one adapter. Adapters share only the store and the bots, so none can hold up another. */
import { Context, Effect, Equal, Layer, Predicate, type Redacted } from "effect";
import { ChatAdapter, type Credentials } from "./adapter.ts";
import { type Advice, advice, adviceText, pointTo } from "./advice.ts";
import { catchUpStage } from "./catch-up/layer.ts";
import { Access } from "./connection/access.ts";
import { Connection, type Off } from "./connection/connection.ts";
import { connectionStage } from "./connection/layer.ts";
import { Waits } from "./connection/waits.ts";
import { Attempts } from "./delivery/attempts.ts";
import { deliveryStage } from "./delivery/layer.ts";
import { Intake } from "./intake/intake.ts";
import { intakeStage } from "./intake/layer.ts";
import { PairingDesk } from "./intake/pairing-desk.ts";
import { type Contribution, PluginSettings, readSecrets, resolveSettings } from "./plugins.ts";
import { Alerts } from "./receipts/alerts.ts";
import { receiptsStage } from "./receipts/layer.ts";
import { Worker } from "./receipts/worker.ts";
import type { Stored } from "./store-error.ts";
import { Alarm } from "./triggers/alarm.ts";
import { turnStage } from "./turn/layer.ts";

/** In the order in which a message meets them. Each uses only those below it. */
const stages = intakeStage.pipe(
  Layer.provideMerge(receiptsStage),
  Layer.provideMerge(turnStage),
  Layer.provideMerge(catchUpStage),
  Layer.provideMerge(deliveryStage),
  Layer.provideMerge(Alarm.layer),
  Layer.provideMerge(connectionStage),
);

/** Why an adapter has no credentials. */
interface Unavailable {
  readonly message: string;
  readonly advice?: Advice | undefined;
}

export const startAdapter = Effect.fnUntraced(function* ({ plugin, adapter }: Contribution) {
  const settings = yield* PluginSettings;
  const built = yield* Layer.build(Layer.fresh(stages)).pipe(
    Effect.provideService(ChatAdapter, adapter),
    Effect.annotateLogs({ adapter: adapter.id }),
  );
  const [access, connection, worker] = [
    Context.get(built, Access),
    Context.get(built, Connection),
    Context.get(built, Worker),
  ];
  // Added last, so that it runs before any stage closes.
  yield* Effect.addFinalizer(() => Context.get(built, Attempts).drain);

  /** Whether the configuration decodes. If not, nothing is known about the permission of receipts, so they are left alone. */
  let isReadable = false;

  const takeUp: Stored<void> = Effect.suspend(() =>
    isReadable ? Effect.asVoid(Effect.andThen(worker.load, Context.get(built, Alarm).open)) : Effect.void,
  );

  const readSecret = (key: string): Effect.Effect<Redacted.Redacted<string>, Unavailable> =>
    Effect.filterOrFail(settings.secret(key), Predicate.isNotUndefined, () => {
      const cure = advice`No token is set. Store one ${pointTo.Secret.make({ key })}.`;
      return { message: adviceText(cure), advice: cure };
    });

  const credentials: Effect.Effect<Credentials, Unavailable> = Effect.gen(function* () {
    // In this order, a token that was removed along with an address is never paired with the new address.
    const values = resolveSettings(plugin, yield* settings.values);
    return { ...(yield* readSecrets(adapter, readSecret)), settings: values };
  });

  const reload: Stored<void> = Effect.gen(function* () {
    // Permission changes first, so that they hold even if the rest cannot be read.
    const before = access.config();
    const problem = yield* access.refresh;
    isReadable = !problem;
    if (problem) return yield* connection.configure({ status: "error", error: problem });
    const config = access.config();
    if (!Equal.equals(before, config))
      yield* Effect.andThen(worker.endForbiddenOrExpired, Context.get(built, Alerts).check);
    if (!config.enabled) yield* connection.configure({ status: "disabled" });
    yield* Effect.andThen(Context.get(built, PairingDesk).reload, takeUp);
    if (!config.enabled) return;
    yield* connection.configure(
      yield* Effect.catch(credentials, (cause) =>
        Effect.succeed<Off>({
          status: "error",
          error: cause.message,
          ...(cause.advice && { advice: cause.advice }),
        }),
      ),
    );
  });

  return {
    id: adapter.id,
    reload,
    takeUp,
    isOutdated: access.isOutdated,
    connection,
    worker,
    waits: Context.get(built, Waits),
    intake: Context.get(built, Intake),
  };
});
