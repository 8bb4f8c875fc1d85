/** Which of an agent's sessions belongs to each destination, and which agents may run without a fence. */
import type { BotInput } from "@crumble/gateway/bots";
import { AccountId, Database } from "@crumble/gateway/store/database";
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
  return {
    find: ({ botId, destination, conversation = "" }) =>
      sql<StoredSession>`SELECT origin, session_id AS "sessionId" FROM agent_sessions
        WHERE account_id = ${account} AND bot_id = ${botId} AND adapter_id = ${destination.adapterId}
          AND channel_id = ${destination.channelId} AND conversation = ${conversation}`.pipe(
        Effect.map((rows) => rows[0]),
        database.read,
        retryStorage,
      ),
    save: ({ botId, destination, conversation = "" }, { origin, sessionId }) =>
      sql`INSERT INTO agent_sessions (account_id, bot_id, adapter_id, channel_id, conversation, origin, session_id)
        VALUES (${account}, ${botId}, ${destination.adapterId}, ${destination.channelId}, ${conversation},
          ${origin}, ${sessionId})
        ON CONFLICT (account_id, bot_id, adapter_id, channel_id) DO UPDATE
        SET conversation = excluded.conversation, origin = excluded.origin, session_id = excluded.session_id`.pipe(
        Effect.asVoid,
        database.write,
        retryStorage,
      ),
    hasConsent: (botId, origin) =>
      sql`SELECT 1 FROM fence_consents
        WHERE account_id = ${account} AND bot_id = ${botId} AND origin = ${origin}`.pipe(
        Effect.map((rows) => rows.length > 0),
        database.read,
        retryStorage,
      ),
    saveConsent: (botId, origin) =>
      sql`INSERT INTO fence_consents (account_id, bot_id, origin) VALUES (${account}, ${botId}, ${origin})
        ON CONFLICT (account_id, bot_id) DO UPDATE SET origin = excluded.origin`.pipe(
        Effect.asVoid,
        database.write,
        retryStorage,
      ),
  };
});
