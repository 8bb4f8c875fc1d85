/** The port to whatever runs the bots and owns their transcripts. */
import { Context, Data, type Effect } from "effect";

export interface BotInfo {
  readonly id: string;
  readonly name: string;
  readonly enabled: boolean;
}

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
    readonly submit: (input: BotInput) => Effect.Effect<string, BotsError>;
    /** Waits for the answer to this submission, or reads it back. Interrupting this leaves the turn running. */
    readonly answer: (submissionId: string) => Effect.Effect<string, BotsError>;
    /** Ends the turn of a request. Does nothing when it has ended or was never submitted. */
    readonly cancel: (requestId: string) => Effect.Effect<void, BotsError>;
  }
>()("crumble/Bots") {}
