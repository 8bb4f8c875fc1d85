/** Erasing transcripts on the owner's request. */
import { BotStore, type Erasure } from "@crumble/bots/bot-store";
import { Effect } from "effect";
import type { OperationSteps } from "../account/account.ts";
import { wakeServer } from "../account/running-server.ts";
import { readTranscript } from "./transcript.ts";

/** Gives the number of turns that went. */
export const forgetTurns = Effect.fnUntraced(function* (which: Erasure): OperationSteps<number> {
  // Refuses an ID that is neither a bot's nor a transcript's.
  if (which.botId !== undefined) yield* readTranscript(which.botId, { limit: 1 });
  // The turns may be gone even if rewriting the file then failed, and the server must not go on using them.
  const erased = yield* Effect.exit(BotStore.use((store) => store.erase(which)));
  yield* wakeServer;
  return yield* erased;
});
