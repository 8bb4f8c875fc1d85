/**
 * Reads the SDK's gateway socket, and closes it for certain.
 *
 * `Client.destroy()` works only on a settled connection: at any other moment the client goes on to connect, or
 * throws from an event handler. Closing therefore reaches into the shard, which is why the SDK's version is pinned.
 */
import type { EventEmitter } from "node:events";
import { type SessionInfo, SimpleShardingStrategy, type WebSocketOptions } from "discord.js";
import { Clock, Effect, type Scope } from "effect";
import type { WebSocket } from "ws";
import { ClientEvent, Failure } from "../client.ts";
import { toFailure } from "./rest.ts";

type Manager = ConstructorParameters<typeof SimpleShardingStrategy>[0];

/** discord.js hides the enum of these names behind one of its own. */
type ManagerEvents = EventEmitter<{
  dispatch: [{ readonly data: { readonly t: string; readonly d: unknown } }];
  hello: [];
  closed: [{ readonly code: number }];
  error: [{ readonly error: Error }];
  debug: [{ readonly message: string }];
}>;

interface Shard {
  readonly connection: WebSocket | null;
  destroy: () => Promise<void>;
}

const FATAL_CLOSE_CODES = new Set([4004, 4010, 4011, 4012, 4013, 4014]);
const IDENTIFY_GAP_MS = 5500;
/** Discord keeps a session for a few minutes. After that its resume address may be gone for good. */
const SESSION_LIFE_MS = 5 * 60_000;
const GOODBYE_DEADLINE = "1 second";

/** Stops the SDK at whatever step awaits it. It holds no timer, so the whole client can be collected. */
const never = (): Promise<never> => new Promise(() => {});

/** Keeps its shards when the SDK gives up on a login, so that they can still be closed. */
class Strategy extends SimpleShardingStrategy {
  override async destroy(): Promise<void> {}
}

const closeShard = Effect.fnUntraced(function* (shard: Shard): Effect.fn.Return<void> {
  const socket = shard.connection;
  socket?.on("error", () => {});
  const goodbye = shard.destroy();
  // An aborted wait for hello or READY calls this again, to reconnect.
  shard.destroy = never;
  yield* Effect.timeoutOption(
    Effect.promise(() => goodbye),
    GOODBYE_DEADLINE,
  );
  socket?.terminate();
});

export interface Socket {
  readonly options: WebSocketOptions;
  /**
   * To be called straight after `login` has started. Events then come here and not to the `Client`, which would
   * build and cache an object for every message, user and member.
   */
  readonly takeOver: () => void;
}

export const makeSocket = Effect.fnUntraced(function* (
  emit: (event: ClientEvent) => void,
): Effect.fn.Return<Socket, never, Scope.Scope> {
  const clock = yield* Clock.Clock;
  const runPromise = Effect.runPromiseWith(yield* Effect.context<never>());
  let sdk: { readonly events: ManagerEvents; readonly strategy: Strategy } | undefined;
  let session: SessionInfo | null = null;
  let nextIdentifyAt = 0;
  /** Whether Discord has said hello on the current socket, and whether it had on the one that closed last. */
  const greeted = { now: false, last: false };
  let lostAt = 0;

  yield* Effect.addFinalizer(() => {
    sdk?.events.removeAllListeners().on("error", () => {});
    const shard: Shard | undefined = sdk?.strategy["shards"].first();
    return shard ? closeShard(shard) : Effect.void;
  });
  const closing = yield* Effect.abortSignal;

  /** The SDK's own wait cannot be cut short. */
  const waitForIdentify = async (_shardId: number, dropped: AbortSignal): Promise<void> => {
    const wait = nextIdentifyAt - clock.currentTimeMillisUnsafe();
    const signal = AbortSignal.any([dropped, closing]);
    if (wait > 0) await runPromise(Effect.sleep(wait), { signal }).catch(never);
    if (signal.aborted) await never();
    nextIdentifyAt = clock.currentTimeMillisUnsafe() + IDENTIFY_GAP_MS;
  };

  const buildStrategy = (manager: Manager): Strategy => {
    // Every attempt to connect asks this first.
    manager.options.retrieveSessionInfo = () => (closing.aborted ? never() : session);
    manager.options.updateSessionInfo = (_shardId, info) => {
      // The SDK also drops the session when Discord cannot be reached, which would lose what was written meanwhile.
      const unreached = !greeted.now && !greeted.last;
      if (info || !unreached || clock.currentTimeMillisUnsafe() - lostAt > SESSION_LIFE_MS) session = info;
    };
    sdk = { events: manager as unknown as ManagerEvents, strategy: new Strategy(manager) };
    return sdk.strategy;
  };

  const takeOver = (): void => {
    sdk?.events
      .removeAllListeners()
      .on("dispatch", ({ data }) => emit(ClientEvent.Dispatch({ type: data.t, data: data.d })))
      .on("hello", () => void (greeted.now = true))
      .on("error", ({ error }) => emit(ClientEvent.Trouble({ failure: toFailure(error) })))
      .on("closed", ({ code }) => {
        if (greeted.now) lostAt = clock.currentTimeMillisUnsafe();
        greeted.last = greeted.now;
        greeted.now = false;
        const fatal = FATAL_CLOSE_CODES.has(code);
        emit(fatal ? ClientEvent.Ended({ failure: Failure.Closed({ code }) }) : ClientEvent.Dropped());
      })
      .on("debug", ({ message }) => {
        // On missed heartbeats, the only sign for the 30 s that the SDK waits for a silent peer to say goodbye.
        if (message.startsWith("Destroying shard")) emit(ClientEvent.Dropped());
      });
  };

  return { options: { buildStrategy, buildIdentifyThrottler: () => ({ waitForIdentify }) }, takeOver };
});
