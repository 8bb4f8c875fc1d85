export const forgetting: ReadonlyArray<string> = [
  `ALTER TABLE bots ADD COLUMN conversation_prefix TEXT NOT NULL DEFAULT ''`,
  // The model that this bot has seen lead with reasoning that had no opening tag.
  `ALTER TABLE bots ADD COLUMN unmarked_model TEXT`,
  `ALTER TABLE turns ADD COLUMN partial TEXT`,
  `ALTER TABLE turns ADD COLUMN is_retracted INTEGER NOT NULL DEFAULT 0`,
  // The agent's session that was given the turn, and so remembers it.
  `ALTER TABLE turns ADD COLUMN session_id TEXT`,
  `UPDATE turns SET session_id = s.session_id FROM agent_sessions s
        WHERE turns.has_begun AND s.account_id = turns.account_id AND s.bot_id = turns.bot_id
          AND s.adapter_id = turns.adapter_id AND s.channel_id = turns.channel_id
          AND s.conversation = turns.conversation`,
  // With `asked_at` here, old turns are found without reading the table, and a new turn has no further index to write.
  `DROP INDEX turns_by_bot`,
  `CREATE INDEX turns_by_bot ON turns (account_id, bot_id, id, asked_at)`,
  // Erased turns that had no receipt. Nothing else would recognise a repeat of their request.
  `CREATE TABLE erased_requests (
        account_id TEXT NOT NULL,
        request_id TEXT NOT NULL,
        asked_at INTEGER NOT NULL,
        PRIMARY KEY (account_id, request_id)
      ) STRICT, WITHOUT ROWID`,
  // A row stays from the deletion of turns until the file has been rewritten. The file is shared by all accounts.
  `CREATE TABLE unfinished_erasures (id INTEGER PRIMARY KEY AUTOINCREMENT) STRICT`,
];
