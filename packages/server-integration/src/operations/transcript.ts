import { BotStore } from "@crumble/bots/bot-store";
import type { Turn } from "@crumble/bots/turn";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import { unknownBot } from "../config/problems.ts";
import { HostError } from "../host-error.ts";

/** The latest turns of one bot or of each, oldest first. A removed bot's can still be read by its ID. */
export const readTranscript = Effect.fnUntraced(function* (
  botId: string | undefined,
  page: { readonly limit: number; readonly before?: number | undefined },
): Effect.fn.Return<ReadonlyArray<Turn>, HostError | StoreError, BotStore> {
  const store = yield* BotStore;
  const known = (yield* store.configs).map((bot) => bot.id);
  const pages = yield* Effect.forEach(botId === undefined ? known : [botId], (id) =>
    store.transcript(id, page),
  );
  const turns = pages.flat().toSorted((a, b) => a.id - b.id);
  if (turns.length > 0 || botId === undefined || known.includes(botId)) return turns;
  return yield* unknownBot(botId, known);
});
