/** Keeps one adapter connected: one connection at a time, each in its own scope, with backoff in between. */
import { Clock, Deferred, Effect, Equal, FiberHandle, Latch, type Scope } from "effect";
import {
  ChatAdapter,
  type ConnectionStatus,
  type Credentials,
  type GatewayConnection,
  type GatewayHost,
  type GatewayTransportError,
} from "../adapter.ts";
import { CLOSE_DEADLINE, CONNECT_DEADLINE, SEND_DEADLINE, STABLE_CONNECTION } from "../limits.ts";
import type { ConnectionReport } from "../reports.ts";
import { delayAfter, reconnect } from "../support/schedules.ts";
import { elapsed } from "../support/time.ts";
import { guard, guardTransfer, sanitize } from "../transport-guard.ts";

/** Why there is to be no connection. */
export type Off = Pick<ConnectionReport, "status" | "error">;

/** One open connection. */
export interface Session {
  readonly connection: GatewayConnection;
  /** Guards a call on the connection. One that finds the token dead ends the session. */
  readonly call: <A>(
    call: () => Effect.Effect<A, GatewayTransportError>,
  ) => Effect.Effect<A, GatewayTransportError>;
  /** The same for a download, which only a stall ends. */
  readonly transfer: <A>(
    call: (onProgress: () => void) => Effect.Effect<A, GatewayTransportError>,
  ) => Effect.Effect<A, GatewayTransportError>;
  readonly hasEnded: () => boolean;
}

export type Listener = Omit<GatewayHost, keyof Credentials | "onStatus" | "onInvalidated">;

export interface Connection {
  /** Closes the old connection completely, then opens the new. The same credentials again change nothing. */
  readonly configure: (wanted: Credentials | Off, listener: Listener) => Effect.Effect<void>;
  /** Connects anew at once, whatever the backoff. Does nothing while there is to be no connection. */
  readonly reconnect: (listener: Listener) => Effect.Effect<void>;
  /** For how many milliseconds in all the adapter has not been connected. */
  readonly downtime: () => number;
  /** Waits until the adapter is connected. */
  readonly session: Effect.Effect<Session>;
  /** Runs `effect` until it ends, or the present connection does. */
  readonly whileOpen: (effect: Effect.Effect<void>) => Effect.Effect<void>;
  readonly current: () => Session | undefined;
  readonly report: () => ConnectionReport;
}

/** `onRecovered` is called whenever the adapter is connected again after a drop or a failed attempt. */
export const make = Effect.fnUntraced(function* (
  onRecovered: () => void,
): Effect.fn.Return<Connection, never, ChatAdapter | Scope.Scope> {
  const adapter = yield* ChatAdapter;
  const clock = yield* Clock.Clock;
  const supervisor = yield* FiberHandle.make();
  const available = Latch.makeUnsafe();
  let configured: Credentials | Off | undefined;
  let usable: Session | undefined;
  let state: Omit<ConnectionReport, "adapterId" | "label"> = { status: "disabled" };

  let closed = Deferred.makeUnsafe<void>();
  let hasDropped = false;
  let pastDowntime = 0;
  const readClocks = (): readonly [number, number] => [clock.currentTimeMillisUnsafe(), elapsed(clock)];
  let changedAt = readClocks();

  /** The time of day goes on while the machine sleeps, and the other clock when the time is set back. */
  const downtime = (): number => {
    const now = readClocks();
    return pastDowntime + (usable ? 0 : Math.max(now[0] - changedAt[0], now[1] - changedAt[1]));
  };

  const offer = (session: Session | undefined): void => {
    if (session === usable) return;
    pastDowntime = downtime();
    changedAt = readClocks();
    if (session && hasDropped) onRecovered();
    hasDropped = true;
    usable = session;
    if (session) available.openUnsafe();
    else available.closeUnsafe();
  };

  const show = (next: typeof state): Effect.Effect<void> => {
    const previous = state;
    state = next;
    if (next.status === previous.status && next.error === previous.error) return Effect.void;
    return next.error
      ? Effect.logWarning(`${adapter.label}: ${next.error}`)
      : Effect.logInfo(`${adapter.label}: ${next.status}`);
  };

  /** Connects, and gives the reason once that connection is over and closed. */
  const live = Effect.fnUntraced(function* (
    { token, settings }: Credentials,
    listener: Listener,
    onStable: () => void,
  ): Effect.fn.Return<GatewayTransportError> {
    const ended = Deferred.makeUnsafe<never, GatewayTransportError>();
    const mine = (closed = Deferred.makeUnsafe<void>());
    let over = false;
    let session: Session | undefined;
    let link: Exclude<ConnectionStatus, "error"> | undefined;
    let connectedAt = Infinity;

    const setLink = (status: NonNullable<typeof link>): void => {
      const now = elapsed(clock);
      if (now - connectedAt >= STABLE_CONNECTION) onStable();
      connectedAt = status === "connected" ? Math.min(connectedAt, now) : Infinity;
      link = status;
      offer(status === "connected" ? session : undefined);
    };
    const end = Effect.sync(() => {
      if (!over) setLink("disconnected");
      over = hasDropped = true;
      Deferred.doneUnsafe(mine, Effect.void);
    });
    const invalidate = (error: GatewayTransportError): Effect.Effect<void> =>
      Effect.andThen(end, Effect.asVoid(Deferred.fail(ended, sanitize(error, token))));
    const onStatus: GatewayHost["onStatus"] = (status, error) =>
      Effect.suspend(() => {
        if (over) return Effect.void;
        // Where nothing can be read back, any drop may have cost a message.
        const isBlind = usable && !usable.connection.history && !usable.connection.flushBacklog;
        if (status !== "error") setLink(status);
        const shown = show({ status, error: error && sanitize(error, token).message });
        return isBlind && !usable ? Effect.andThen(listener.onGap, shown) : shown;
      });

    const open = Effect.gen(function* () {
      const host = { ...listener, token, settings, onStatus, onInvalidated: invalidate };
      yield* host.onGap;
      const connection = yield* guard(() => adapter.connect(host), token, CONNECT_DEADLINE);
      yield* Effect.addFinalizer(() =>
        guard(() => Effect.interruptible(connection.close), token, CLOSE_DEADLINE).pipe(
          Effect.catch((error) =>
            Effect.logWarning(`${adapter.label} did not close cleanly: ${error.message}`),
          ),
        ),
      );
      const endIfTokenIsDead = <A>(call: Effect.Effect<A, GatewayTransportError>): typeof call =>
        Effect.tapError(call, (error) => (error.status === 401 ? invalidate(error) : Effect.void));
      session = {
        connection,
        hasEnded: () => over,
        call: (call) => endIfTokenIsDead(guard(call, token, SEND_DEADLINE)),
        transfer: (call) => endIfTokenIsDead(guardTransfer(call, token, SEND_DEADLINE)),
      };
      if (link === undefined) yield* onStatus("connected");
      else if (!over) setLink(link);
      return yield* Effect.never;
    });

    yield* show({ status: "connecting" });
    return yield* Effect.raceFirst(open, Deferred.await(ended)).pipe(
      Effect.ensuring(end),
      Effect.scoped,
      Effect.catchDefect((defect) => Effect.fail(sanitize(defect, token))),
      Effect.flip,
    );
  });

  const supervise = Effect.fnUntraced(function* (
    credentials: Credentials,
    listener: Listener,
  ): Effect.fn.Return<never> {
    let failures = 0;
    const forgive = (): void => {
      failures = 0;
    };
    for (;;) {
      const error = yield* live(credentials, listener, forgive);
      const wait = Math.max(yield* delayAfter(reconnect, ++failures), error.retryAfterMs ?? 0);
      yield* show({ status: "error", error: error.message, retryAt: clock.currentTimeMillisUnsafe() + wait });
      yield* Effect.sleep(wait);
    }
  });

  const context = yield* Effect.context<never>();
  const session: Effect.Effect<Session> = Effect.suspend(() =>
    usable ? Effect.succeed(usable) : Effect.andThen(available.await, session),
  );

  const restart = Effect.fnUntraced(function* (
    wanted: Credentials | Off,
    listener: Listener,
  ): Effect.fn.Return<void> {
    configured = wanted;
    yield* FiberHandle.clear(supervisor);
    if ("token" in wanted)
      yield* FiberHandle.run(supervisor, Effect.setContext(supervise(wanted, listener), context));
    else yield* show(wanted);
  }, Effect.uninterruptible);

  return {
    session,
    downtime,
    whileOpen: (effect) => Effect.suspend(() => Effect.raceFirst(effect, Deferred.await(closed))),
    current: () => usable,
    report: () => ({ adapterId: adapter.id, label: adapter.label, ...state }),
    configure: (wanted, listener) =>
      Effect.suspend(() => (Equal.equals(wanted, configured) ? Effect.void : restart(wanted, listener))),
    reconnect: (listener) => Effect.suspend(() => (configured ? restart(configured, listener) : Effect.void)),
  };
});
