/**
 * Gives the SDK's shard deadlines, and makes it safe to drop or close at any moment. The SDK still beats, resumes
 * and reconnects.
 *
 * Left alone, it waits for ever for an answer to a resume and 30 s for a dead peer's goodbye, reconnects twice when
 * dropped during a wait, and throws from places where nothing can catch it. It has no options for these, so its
 * private methods are wrapped here, which is why its version is pinned.
 */
import type { EventEmitter } from "node:events";
import { Effect, FiberHandle, type Scope } from "effect";
import type { WebSocket } from "ws";
import { Failure } from "../client.ts";
import { toFailure } from "./rest.ts";

/** discord.js hides the enums of these values and event names behind its own. */
const RECOVER = { newSession: 0, resume: 1 };
const IDLE = 0;

export interface Shard extends EventEmitter<{
  dispatch: [{ readonly data: { readonly t: string; readonly d: unknown } }];
  hello: [];
  ready: [];
  resumed: [];
  heartbeat: [];
  closed: [{ readonly code: number }];
  error: [{ readonly error: Error }];
}> {
  readonly status: number;
  readonly connection: WebSocket | null;
  internalConnect: () => Promise<void>;
  resume: (session: unknown) => Promise<void>;
  heartbeat: (requested?: boolean) => Promise<void>;
  onMessage: (data: unknown, isBinary: boolean) => Promise<void>;
  destroy: (options?: { readonly code?: number; readonly recover?: number }) => Promise<void>;
}

const DEADLINE_MS = { hello: 10_000, login: 15_000, resume: 10_000, heartbeat: 10_000 };
type Step = keyof typeof DEADLINE_MS;

const CONNECTION_CUT = 1006;
const GOODBYE_DEADLINE = "1 second";

export interface ShardHooks {
  /** Each socket waits for this. */
  readonly beforeSocket: () => Promise<void>;
  /** The socket is gone, and the SDK will get another. */
  readonly onDropped: (sessionIsOver: boolean) => void;
  readonly onTrouble: (failure: Failure) => void;
}

/** Stops the SDK at whatever step awaits it. It holds no timer, so the whole client can be collected. */
export const never = (): Promise<never> => new Promise(() => {});

const ignore = (): void => {};

/** Gives the way to take charge of a shard, which is then closed with the scope. */
export const makeShardKeeper = Effect.fnUntraced(function* (
  hooks: ShardHooks,
): Effect.fn.Return<(shard: Shard) => void, never, Scope.Scope> {
  let close: Effect.Effect<void> = Effect.void;
  yield* Effect.addFinalizer(() => close);
  const watch = yield* FiberHandle.makeRuntime<never>();

  return (shard) => {
    const sdk = {
      connect: shard.internalConnect.bind(shard),
      resume: shard.resume.bind(shard),
      heartbeat: shard.heartbeat.bind(shard),
      onMessage: shard.onMessage.bind(shard),
      destroy: shard.destroy.bind(shard),
    };
    let socket: "none" | "opening" | "greeted" | "closed" = "none";
    let awaited: Step | undefined;

    const giveUp = (failure: Failure, recover: number = RECOVER.resume): void => {
      if (socket === "closed") return;
      hooks.onTrouble(failure);
      void shard.destroy({ recover });
    };
    const onThrown = (error: unknown): void => giveUp(toFailure(error));

    const expect = (step: Step | undefined): void => {
      awaited = step;
      if (!step) return void watch(Effect.void);
      const waitedMs = DEADLINE_MS[step];
      // A resume that got no answer would get none the next time either.
      const recover = step === "resume" ? RECOVER.newSession : RECOVER.resume;
      const expire = Effect.sync(() => giveUp(Failure.Silent({ step, waitedMs }), recover));
      watch(Effect.delay(expire, waitedMs));
    };

    shard.internalConnect = async () => {
      await hooks.beforeSocket();
      if (socket === "closed") return;
      socket = "opening";
      expect("hello");
      await sdk.connect().catch(onThrown);
    };
    shard.resume = (session) => {
      expect("resume");
      return sdk.resume(session);
    };
    shard.heartbeat = (requested) => {
      if (!awaited) expect("heartbeat");
      return sdk.heartbeat(requested);
    };
    shard.onMessage = (data, isBinary) => sdk.onMessage(data, isBinary).catch(onThrown);
    shard.destroy = async ({ code, recover } = {}) => {
      if (socket === "none" || socket === "closed") return;
      // The SDK also wants a new session when the network fails, which would lose what was written meanwhile.
      const sessionIsOver = recover === RECOVER.newSession && socket === "greeted" && code !== CONNECTION_CUT;
      socket = "none";
      expect(undefined);
      // Cutting the connection leaves the session open, and needs no answer.
      shard.connection?.off("error", ignore).on("error", ignore).terminate();
      if (recover === undefined) return sdk.destroy();
      hooks.onDropped(sessionIsOver);
      // When it could not even make a socket, the SDK sees nothing to recover from.
      return shard.status === IDLE ? shard.internalConnect() : sdk.destroy({ recover: RECOVER.resume });
    };

    shard
      .on("hello", () => {
        socket = "greeted";
        expect("login");
      })
      .on("ready", () => expect(undefined))
      .on("resumed", () => expect(undefined))
      .on("heartbeat", () => {
        if (awaited === "heartbeat") expect(undefined);
      })
      .on("error", ({ error }) => hooks.onTrouble(toFailure(error)));

    close = Effect.gen(function* () {
      socket = "closed";
      // The SDK may be a promise away from making a socket.
      yield* Effect.yieldNow;
      const connection = shard.connection?.on("error", ignore);
      yield* Effect.timeoutOption(
        Effect.promise(() => sdk.destroy()),
        GOODBYE_DEADLINE,
      );
      connection?.terminate();
    });
  };
});
