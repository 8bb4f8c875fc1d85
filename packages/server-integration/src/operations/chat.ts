/** Talking to a bot from the settings page or a script. No receipt is made, so nothing can reach a platform. */
import { hash, randomUUID } from "node:crypto";
import { BotStore, type StoredTurn } from "@crumble/bots/bot-store";
import { type Turn, WEB_ID } from "@crumble/bots/turn";
import { Bots, type BotsError } from "@crumble/gateway/bots";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import { HostError } from "../host-error.ts";
import type { ChatInput, TranscriptPage } from "./schemas.ts";
import { readTranscript } from "./transcript.ts";

type Chatting = Effect.Effect<Turn, HostError | StoreError | BotsError, Bots | BotStore>;

/** Finds only turns asked here. A turn from a platform is started and cancelled through its receipt. */
const webTurn = (requestId: string): Chatting =>
  Effect.filterOrFail(
    BotStore.use((store) => store.find(requestId)),
    (turn): turn is StoredTurn => turn?.adapterId === WEB_ID,
    () => new HostError({ message: "No turn that was asked here has that request ID." }),
  );

export const ask = (botId: string, { text, idempotencyKey = randomUUID() }: ChatInput): Chatting => {
  const requestId = `${WEB_ID}-${hash("sha256", `${botId} ${idempotencyKey}`).slice(0, 32)}`;
  const destination = { adapterId: WEB_ID, channelId: WEB_ID };
  return Effect.andThen(
    Bots.use((bots) => bots.submit({ requestId, botId, text, author: "owner", destination })),
    webTurn(requestId),
  );
};

/** A turn that failed or was cancelled is an outcome too. */
export const outcome = (requestId: string): Chatting =>
  webTurn(requestId).pipe(
    Effect.andThen(Bots.use((bots) => bots.answer(requestId))),
    Effect.catchTag("BotsError", (error) => (error.reason === "unavailable" ? error : Effect.void)),
    Effect.andThen(webTurn(requestId)),
  );

export const cancel = (requestId: string): Chatting =>
  webTurn(requestId).pipe(
    Effect.andThen(Bots.use((bots) => bots.cancel(requestId))),
    Effect.andThen(webTurn(requestId)),
  );

export const transcriptPage = (
  botId: string,
  { limit = 50, before }: { readonly limit?: number; readonly before?: number },
): Effect.Effect<TranscriptPage, HostError | StoreError, BotStore> =>
  Effect.map(readTranscript(botId, { limit: limit + 1, before }), (found) => {
    const turns = found.slice(-limit);
    return { turns, before: found.length > limit ? (turns[0]?.id ?? null) : null };
  });
