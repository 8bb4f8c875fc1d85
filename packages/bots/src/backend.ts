/** What every kind of bot supplies. Order, durability and cancelling are not its concern. */
import type { BotInput } from "@crumble/gateway/bots";
import { Data, Effect } from "effect";
import type { Exchange } from "./bot-store.ts";

export interface TurnContext {
  readonly input: BotInput;
  /** This destination's earlier turns, oldest first, in at most `chars` characters. */
  readonly history: (chars: number) => Effect.Effect<ReadonlyArray<Exchange>>;
}

export class TurnError extends Data.TaggedError("TurnError")<{
  /** For the log: free of secrets and message text. */
  readonly message: string;
  /** For the chat and the transcript: our own words, never the back end's. */
  readonly advice: string;
}> {}

export interface Backend {
  /** Gives the whole answer. Interrupting it stops the work. */
  readonly run: (turn: TurnContext) => Effect.Effect<string, TurnError>;
}

export const echo: Backend = { run: ({ input }) => Effect.succeed(input.text) };
