export const initial: ReadonlyArray<string> = [
  `CREATE TABLE bots (
        account_id TEXT NOT NULL,
        bot_id TEXT NOT NULL,
        position INTEGER NOT NULL,
        config TEXT NOT NULL,
        PRIMARY KEY (account_id, bot_id)
      ) STRICT`,
  // `history_end` counts the characters of a conversation's answered turns up to and including this one,
  // which makes "the newest turns that fit a budget" one range of an index.
  // `attached` is the text files as a model reads them. It comes last, so other columns are read without it.
  `CREATE TABLE turns (
        id INTEGER PRIMARY KEY,
        account_id TEXT NOT NULL,
        request_id TEXT NOT NULL,
        bot_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        author TEXT NOT NULL,
        state TEXT NOT NULL,
        has_begun INTEGER NOT NULL DEFAULT 0,
        asked_at INTEGER NOT NULL,
        finished_at INTEGER,
        history_end INTEGER,
        question TEXT NOT NULL,
        answer TEXT,
        advice TEXT,
        files TEXT NOT NULL,
        attached TEXT NOT NULL,
        UNIQUE (account_id, request_id)
      ) STRICT`,
  `CREATE INDEX turns_by_bot ON turns (account_id, bot_id, id)`,
  `CREATE INDEX open_web_turns ON turns (account_id) WHERE state = 'open' AND adapter_id = 'web'`,
  `CREATE INDEX turns_in_history ON turns (account_id, bot_id, adapter_id, channel_id, conversation, history_end)
        WHERE history_end IS NOT NULL`,
  // A destination's conversations follow one another, so only the newest one's session is kept.
  `CREATE TABLE agent_sessions (
        account_id TEXT NOT NULL,
        bot_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        origin TEXT NOT NULL,
        session_id TEXT NOT NULL,
        PRIMARY KEY (account_id, bot_id, adapter_id, channel_id)
      ) STRICT`,
];
