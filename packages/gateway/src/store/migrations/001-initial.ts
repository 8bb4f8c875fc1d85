export const initial: ReadonlyArray<string> = [
  `CREATE TABLE adapters (
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        config TEXT NOT NULL,
        open_since TEXT NOT NULL,
        read_through INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (account_id, adapter_id)
      ) STRICT`,
  `CREATE TABLE receipts (
        id INTEGER PRIMARY KEY,
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        message_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        sent_at INTEGER,
        parent_channel_id TEXT,
        is_direct INTEGER NOT NULL,
        owner_id TEXT NOT NULL,
        bot_id TEXT,
        state TEXT NOT NULL,
        reason TEXT,
        last_error TEXT,
        submission_id TEXT,
        heading TEXT NOT NULL DEFAULT '',
        restarts INTEGER NOT NULL DEFAULT 0,
        conversation TEXT,
        unknown_reply_to TEXT,
        submitted INTEGER NOT NULL DEFAULT 0,
        restored INTEGER NOT NULL DEFAULT 0,
        part_count INTEGER NOT NULL,
        queue_position INTEGER,
        failures INTEGER NOT NULL DEFAULT 0,
        retry_at INTEGER NOT NULL DEFAULT 0,
        created_at INTEGER NOT NULL,
        expires_at INTEGER NOT NULL,
        finished_at INTEGER,
        input TEXT,
        files TEXT,
        parts TEXT,
        file TEXT,
        retryable INTEGER AS (state = 'failed' AND (submission_id IS NOT NULL OR parts IS NOT NULL)),
        UNIQUE (account_id, adapter_id, channel_id, message_id)
      ) STRICT`,
  `CREATE INDEX receipts_by_end ON receipts (account_id, finished_at)`,
  `CREATE INDEX failed_receipts ON receipts (account_id, id) WHERE state = 'failed'`,
  // A negative `part` is a preview or a note: no part of the answer, but a reply to it finds the bot.
  `CREATE TABLE sent_parts (
        account_id TEXT NOT NULL,
        receipt_id INTEGER NOT NULL REFERENCES receipts (id) ON DELETE CASCADE,
        part INTEGER NOT NULL,
        message_id TEXT NOT NULL,
        PRIMARY KEY (receipt_id, part)
      ) STRICT, WITHOUT ROWID`,
  `CREATE INDEX sent_parts_by_message ON sent_parts (message_id)`,
  `CREATE TABLE files (
        account_id TEXT NOT NULL,
        receipt_id INTEGER NOT NULL REFERENCES receipts (id) ON DELETE CASCADE,
        position INTEGER NOT NULL,
        bytes BLOB NOT NULL,
        PRIMARY KEY (receipt_id, position)
      ) STRICT`,
  `CREATE TRIGGER files_go_with_input AFTER UPDATE OF files ON receipts WHEN old.files IS NOT NULL
        BEGIN DELETE FROM files WHERE receipt_id = old.id; END`,
  `CREATE TABLE conversations (
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        conversation TEXT,
        started_at INTEGER NOT NULL DEFAULT 0,
        stopped_at INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (account_id, adapter_id, channel_id)
      ) STRICT, WITHOUT ROWID`,
  `CREATE TABLE previews (
        account_id TEXT NOT NULL,
        nonce TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        parent_channel_id TEXT,
        is_direct INTEGER NOT NULL,
        digest TEXT NOT NULL,
        message_id TEXT,
        created_at INTEGER NOT NULL,
        PRIMARY KEY (account_id, nonce)
      ) STRICT`,
  `CREATE TABLE pairing_codes (
        id INTEGER PRIMARY KEY,
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        digest TEXT NOT NULL,
        expires_at INTEGER NOT NULL,
        used INTEGER NOT NULL DEFAULT 0
      ) STRICT`,
  `CREATE TABLE gaps (
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        parent_channel_id TEXT,
        since INTEGER NOT NULL,
        reason TEXT,
        PRIMARY KEY (account_id, adapter_id, channel_id)
      ) STRICT`,
  `CREATE TABLE cooldowns (
        account_id TEXT NOT NULL,
        adapter_id TEXT NOT NULL,
        channel_id TEXT NOT NULL,
        ends_at INTEGER NOT NULL,
        PRIMARY KEY (account_id, adapter_id, channel_id)
      ) STRICT`,
];
