/** Which of an agent's sessions belongs to each destination, and which agents may run without a fence. */
import type { BotInput } from "@crumble/gateway/bots";
import { AccountId, Database, type Query } from "@crumble/gateway/store/database";
import { retryStorage } from "@crumble/gateway/store-error";
import { Effect } from "effect";
import { SqlClient } from "effect/sql/SqlClient";

export interface StoredSession {
  /** The command and folder that made it. Its ID means nothing to any other. */
  readonly origin: string;
  readonly sessionId: string;
}

export interface SessionStore {
  readonly find: (input: BotInput) => Effect.Effect<StoredSession | undefined>;
  readonly save: (input: BotInput, session: StoredSession) => Effect.Effect<void>;
  /** Consent is for one `origin`, so it does not pass to another program that takes the bot's ID. */
  readonly hasConsent: (botId: string, origin: string) => Effect.Effect<boolean>;
  readonly saveConsent: (botId: string, origin: string) => Effect.Effect<void>;
}

export const make: Effect.Effect<SessionStore, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const database = yield* Database;
  const account = yield* AccountId;
  const first = <Row>(query: Query<ReadonlyArray<Row>>): Effect.Effect<Row | undefined> =>
    Effect.map(retryStorage(database.read(query)), (rows) => rows[0]);
  const write = (query: Query<unknown>): Effect.Effect<void> => retryStorage(database.write(query));
  return {
    find: ({ botId, destination, conversation = "" }) =>
      first(sql<StoredSession>`SELECT origin, session_id AS "sessionId" FROM agent_sessions
        WHERE account_id = ${account} AND bot_id = ${botId} AND adapter_id = ${destination.adapterId}
          AND channel_id = ${destination.channelId} AND conversation = ${conversation}`),
    save: ({ botId, destination, conversation = "" }, { origin, sessionId }) =>
      write(sql`INSERT OR REPLACE INTO agent_sessions
          (account_id, bot_id, adapter_id, channel_id, conversation, origin, session_id)
        VALUES (${account}, ${botId}, ${destination.adapterId}, ${destination.channelId}, ${conversation},
          ${origin}, ${sessionId})`),
    hasConsent: (botId, origin) =>
      first(sql`SELECT 1 FROM fence_consents
        WHERE account_id = ${account} AND bot_id = ${botId} AND origin = ${origin}`).pipe(
        Effect.map(Boolean),
      ),
    saveConsent: (botId, origin) =>
      write(sql`INSERT OR REPLACE INTO fence_consents (account_id, bot_id, origin)
        VALUES (${account}, ${botId}, ${origin})`),
  };
});
