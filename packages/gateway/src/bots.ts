/** The port to whatever runs the bots and owns their transcripts. */
import { Context, Data, type Effect } from "effect";

export interface BotInfo {
  readonly id: string;
  readonly name: string;
  readonly enabled: boolean;
  /** The files that it can be given. Default: none. */
  readonly accepts?: ReadonlyArray<BotFile["kind"]> | undefined;
  /**
   * Its turns act on the world. The gateway confirms late input with the owner, and `Bots` must never run a turn
   * of it a second time: one that was cut off fails, with advice that says so.
   */
  readonly hasSideEffects?: boolean | undefined;
}

export type BotFile =
  | { readonly kind: "text"; readonly name: string; readonly text: string }
  | { readonly kind: "image"; readonly name: string; readonly mediaType: string; readonly bytes: Uint8Array };

export interface Destination {
  readonly adapterId: string;
  readonly channelId: string;
}

/** Input from the owner, with the same authority as what they type into the bot's own chat. */
export interface BotInput {
  readonly requestId: string;
  readonly botId: string;
  readonly text: string;
  /** The owner's ID on the platform. */
  readonly author: string;
  readonly destination: Destination;
  /** Changes when the owner asks for a fresh context in the destination. Earlier turns are then not to be seen. */
  readonly conversation?: string | undefined;
  readonly files?: ReadonlyArray<BotFile> | undefined;
}

export interface ApprovalRequest {
  /** One line. */
  readonly title: string;
  /** What exactly would run. */
  readonly detail?: string | undefined;
}

/** The way from a running turn back to the owner. */
export interface Owner {
  /** Gives whether this is allowed, once. Interrupting it withdraws the request. */
  readonly approve: (request: ApprovalRequest) => Effect.Effect<boolean>;
}

export interface Progress {
  /** The answer so far. */
  readonly text: string;
  /** What the bot is doing, in a few words. */
  readonly activity?: string | undefined;
  /** The turn has not begun, for the reason in `activity`. */
  readonly isWaiting?: boolean | undefined;
}

export class BotsError extends Data.TaggedError("BotsError")<{
  /** Only `unavailable` passes: the gateway makes the same call again later. The others end the turn. */
  readonly reason: "unavailable" | "unknown-bot" | "failed" | "cancelled";
  /** For the log. It may quote a back end, so it never reaches a chat. */
  readonly message: string;
  /** A sentence that is safe to show in the chat, saying what the owner can do. */
  readonly advice?: string | undefined;
}> {}

export class Bots extends Context.Service<
  Bots,
  {
    /** Called for every message, so it should be cheap. */
    readonly list: Effect.Effect<ReadonlyArray<BotInfo>, BotsError>;
    /**
     * Gives a submission ID. The same request ID gives the same submission, also after a restart: that is how
     * the gateway takes up a turn again.
     */
    readonly submit: (input: BotInput, owner?: Owner) => Effect.Effect<string, BotsError>;
    /** Waits for the answer to this submission, or reads it back. Interrupting this leaves the turn running. */
    readonly answer: (submissionId: string) => Effect.Effect<string, BotsError>;
    /** How far a running turn has got. Sampled about once a second, and only for slow turns. */
    readonly progress?: ((submissionId: string) => Effect.Effect<Progress | undefined>) | undefined;
    /** Ends the turn of a request. Does nothing when it has ended or was never submitted. */
    readonly cancel: (requestId: string) => Effect.Effect<void, BotsError>;
  }
>()("crumble/Bots") {}
