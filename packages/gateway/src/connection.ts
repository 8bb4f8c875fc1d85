/** Keeps one adapter connected: one connection at a time, each in its own scope, with backoff in between. */
import { Clock, Deferred, Effect, Equal, FiberHandle, Latch, type Scope } from "effect";
import {
  ChatAdapter,
  type ConnectionStatus,
  type Credentials,
  type GatewayConnection,
  type GatewayHost,
  type GatewayTransportError,
} from "./adapter.ts";
import { CLOSE_DEADLINE, CONNECT_DEADLINE, SEND_DEADLINE, STABLE_CONNECTION } from "./limits.ts";
import type { ConnectionReport } from "./reports.ts";
import { delayAfter, reconnect } from "./schedules.ts";
import { guard, sanitize } from "./transport-guard.ts";

/** Why there is to be no connection. */
export type Off = Pick<ConnectionReport, "status" | "error">;

/** One open connection. */
export interface Session {
  readonly connection: GatewayConnection;
  /** Guards a call on the connection. One that finds the token dead ends the session. */
  readonly call: <A>(
    call: () => Effect.Effect<A, GatewayTransportError>,
  ) => Effect.Effect<A, GatewayTransportError>;
  readonly hasEnded: () => boolean;
}

export type Listener = Omit<GatewayHost, keyof Credentials | "onStatus" | "onInvalidated">;

export interface Connection {
  /** Closes the old connection completely, then opens the new. The same credentials again change nothing. */
  readonly configure: (wanted: Credentials | Off, listener: Listener) => Effect.Effect<void>;
  /** Waits until the adapter is connected. */
  readonly session: Effect.Effect<Session>;
  readonly current: () => Session | undefined;
  readonly report: () => ConnectionReport;
}

export const make: Effect.Effect<Connection, never, ChatAdapter | Scope.Scope> = Effect.gen(function* () {
  const adapter = yield* ChatAdapter;
  const clock = yield* Clock.Clock;
  const supervisor = yield* FiberHandle.make();
  const available = Latch.makeUnsafe();
  let configured: Credentials | Off | undefined;
  let usable: Session | undefined;
  let state: Omit<ConnectionReport, "adapterId" | "label"> = { status: "disabled" };

  const offer = (session: Session | undefined): void => {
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
    let over = false;
    let session: Session | undefined;
    let link: Exclude<ConnectionStatus, "error"> | undefined;
    let connectedAt = Infinity;

    const setLink = (status: NonNullable<typeof link>): void => {
      const now = clock.currentTimeMillisUnsafe();
      if (now - connectedAt >= STABLE_CONNECTION) onStable();
      connectedAt = status === "connected" ? Math.min(connectedAt, now) : Infinity;
      link = status;
      offer(status === "connected" ? session : undefined);
    };
    const end = Effect.sync(() => {
      if (!over) setLink("disconnected");
      over = true;
    });
    const invalidate = (error: GatewayTransportError): Effect.Effect<void> =>
      Effect.andThen(end, Effect.asVoid(Deferred.fail(ended, sanitize(error, token))));
    const onStatus: GatewayHost["onStatus"] = (status, error) =>
      Effect.suspend(() => {
        if (over) return Effect.void;
        if (status !== "error") setLink(status);
        return show({ status, error: error && sanitize(error, token).message });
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
      session = {
        connection,
        hasEnded: () => over,
        call: (call) =>
          Effect.tapError(guard(call, token, SEND_DEADLINE), (error) =>
            error.status === 401 ? invalidate(error) : Effect.void,
          ),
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

  return {
    session,
    current: () => usable,
    report: () => ({ adapterId: adapter.id, label: adapter.label, ...state }),
    configure: Effect.fnUntraced(function* (wanted: Credentials | Off, listener: Listener) {
      if (Equal.equals(wanted, configured)) return;
      configured = wanted;
      yield* FiberHandle.clear(supervisor);
      if ("token" in wanted)
        yield* FiberHandle.run(supervisor, Effect.setContext(supervise(wanted, listener), context));
      else yield* show(wanted);
    }, Effect.uninterruptible),
  };
});
