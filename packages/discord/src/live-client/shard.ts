/**
 * One gateway socket, from opening to closing. The SDK's shard speaks the protocol and sends the heartbeats. This
 * gives each step a deadline, and stops the shard from reconnecting, which it would do for ever with no backoff.
 */
import {
  type IContextFetchingStrategy,
  type WebSocketShardDestroyOptions,
  WebSocketShardDestroyRecovery,
  WebSocketShardEvents,
} from "@discordjs/ws";
import { Deferred, Effect, Exit, FiberHandle, type Scope } from "effect";
import { ClientEvent, Failure } from "../client.ts";
import { PatchedShard } from "./patched-shard.ts";
import { toFailure } from "./rest.ts";

const DEADLINE_MS = { hello: 10_000, login: 15_000, resume: 10_000, heartbeat: 10_000 };
type Step = keyof typeof DEADLINE_MS;

const OP = { heartbeat: 1, resume: 6 };
const CONNECTION_CUT = 1006;
const FATAL_CLOSE_CODES = new Set([4004, 4010, 4011, 4012, 4013, 4014]);
const GOODBYE_DEADLINE = "1 second";

/** What the next socket has to do. */
export type Recovery = "resume" | "new session";

export interface ShardHooks {
  readonly emit: (event: ClientEvent) => void;
  /** Discord has accepted the login or the resume. */
  readonly onReady: () => void;
  /** Whether a socket error should end the connection, instead of leading to another socket. */
  readonly isErrorFatal: () => boolean;
}

/** Succeeds when the socket is lost, and fails when another one would not help. */
export const runShard = Effect.fnUntraced(function* (
  strategy: IContextFetchingStrategy,
  { emit, onReady, isErrorFatal }: ShardHooks,
): Effect.fn.Return<Recovery, Failure, Scope.Scope> {
  const ended = yield* Deferred.make<Recovery, Failure>();
  const end = (exit: Exit.Exit<Recovery, Failure>): boolean => Deferred.doneUnsafe(ended, exit);
  const giveUp = (failure: Failure, recovery: Recovery = "resume"): void => {
    if (end(Exit.succeed(recovery))) emit(ClientEvent.Trouble({ failure }));
  };
  const setTimer = yield* FiberHandle.makeRuntime<never>();
  let awaited: Step | undefined;

  /** Replaces the deadline. Without a step, it only clears it. */
  const expect = (step?: Step): void => {
    awaited = step;
    if (!step) return void setTimer(Effect.void);
    const waitedMs = DEADLINE_MS[step];
    // A resume that got no answer would get none the next time either.
    const recovery = step === "resume" ? "new session" : "resume";
    const expire = Effect.sync(() => giveUp(Failure.Silent({ step, waitedMs }), recovery));
    setTimer(Effect.delay(expire, waitedMs));
  };

  class Shard extends PatchedShard {
    override send(payload: Parameters<PatchedShard["send"]>[0]): Promise<void> {
      if (payload.op === OP.resume) expect("resume");
      if (payload.op === OP.heartbeat && !awaited) expect("heartbeat");
      return super.send(payload);
    }

    /** The SDK calls this to reconnect. The promise never settles, so the SDK goes no further. */
    override destroy({ code, recover }: WebSocketShardDestroyOptions = {}): Promise<void> {
      // The SDK also asks for a new session after a network fault, which would lose the messages sent meanwhile.
      const isNetworkFault = awaited === "hello" || code === CONNECTION_CUT;
      const isSessionOver = recover === WebSocketShardDestroyRecovery.Reconnect && !isNetworkFault;
      end(Exit.succeed(isSessionOver ? "new session" : "resume"));
      return new Promise(() => {});
    }

    close(): Promise<void> {
      return super.destroy();
    }
  }

  const shard = new Shard(strategy, (error) => giveUp(toFailure(error)));
  shard
    .on(WebSocketShardEvents.Hello, () => expect("login"))
    .on(WebSocketShardEvents.HeartbeatComplete, () => awaited === "heartbeat" && expect())
    .on(WebSocketShardEvents.Dispatch, ({ data }) => {
      if (data.t === "READY" || data.t === "RESUMED") {
        expect();
        onReady();
      }
      emit(ClientEvent.Dispatch({ type: data.t, data: data.d }));
    })
    .on(WebSocketShardEvents.Error, ({ error }) => {
      // Cutting a socket that is still connecting causes an error too.
      if (Deferred.isDoneUnsafe(ended)) return;
      emit(ClientEvent.Trouble({ failure: toFailure(error) }));
      if (isErrorFatal()) end(Exit.fail(toFailure(error)));
    })
    .on(WebSocketShardEvents.Closed, ({ code }) => {
      if (FATAL_CLOSE_CODES.has(code)) end(Exit.fail(Failure.Closed({ code })));
    });

  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* (exit) {
      // The SDK makes its socket one promise after `connect`, so there may be none to close yet.
      yield* Effect.yieldNow;
      // A lost socket is cut, which keeps the session. Any other says goodbye, which ends it.
      if (Exit.isSuccess(exit)) shard.terminate();
      yield* Effect.timeoutOption(
        Effect.promise(() => shard.close()),
        GOODBYE_DEADLINE,
      );
      shard.terminate();
    }),
  );
  expect("hello");
  // It rejects with what the listener for errors has already been given.
  shard.connect().catch(() => {});
  return yield* Deferred.await(ended);
}, Effect.scoped);
