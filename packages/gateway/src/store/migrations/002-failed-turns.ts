export const failedTurns: ReadonlyArray<string> = [
  `ALTER TABLE receipts ADD COLUMN is_literal INTEGER NOT NULL DEFAULT 0`,
  `ALTER TABLE receipts ADD COLUMN delay_explained INTEGER NOT NULL DEFAULT 0`,
  `ALTER TABLE receipts ADD COLUMN turn_failed INTEGER NOT NULL DEFAULT 0`,
  // The names and addresses of a failed turn's files, so that asking it again can fetch them.
  `ALTER TABLE receipts ADD COLUMN failed_files TEXT`,
  // For a question that is asked again: the platform's ID of the message that first asked it.
  `ALTER TABLE receipts ADD COLUMN repeats TEXT`,
  // Bounds the wait if the clock has been set back since `ends_at` was worked out.
  `ALTER TABLE cooldowns ADD COLUMN length INTEGER NOT NULL DEFAULT 86400000`,
  // Sets this database's request IDs apart from those of others. One that is in use keeps the IDs that it has given.
  `CREATE TABLE request_scope (scope TEXT NOT NULL) STRICT`,
  `INSERT INTO request_scope SELECT LOWER(HEX(RANDOMBLOB(8)))
    WHERE NOT EXISTS (SELECT 1 FROM adapters) AND NOT EXISTS (SELECT 1 FROM receipts)`,
  // Receipts that were added or reopened by command, so that a running gateway need not reread the others to find them.
  `CREATE TABLE handovers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receipt_id INTEGER NOT NULL REFERENCES receipts (id) ON DELETE CASCADE
  ) STRICT`,
  `CREATE INDEX handovers_by_receipt ON handovers (receipt_id)`,
  `CREATE TRIGGER hand_over_added AFTER INSERT ON receipts WHEN new.kind = 'send' OR new.repeats IS NOT NULL
    BEGIN INSERT INTO handovers (receipt_id) VALUES (new.id); END`,
  `CREATE TRIGGER hand_over_reopened AFTER UPDATE OF expires_at ON receipts
    BEGIN INSERT INTO handovers (receipt_id) VALUES (new.id); END`,
  // The further messages of the platform that one receipt stands for, such as the pictures of an album.
  `CREATE TABLE pieces (
    receipt_id INTEGER NOT NULL REFERENCES receipts (id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    PRIMARY KEY (receipt_id, message_id)
  ) STRICT, WITHOUT ROWID`,
  `CREATE INDEX pieces_by_message ON pieces (message_id)`,
  // Receipts that ended unanswered, until the owner has been told.
  `CREATE TABLE losses (
    receipt_id INTEGER PRIMARY KEY REFERENCES receipts (id) ON DELETE CASCADE,
    account_id TEXT NOT NULL,
    excerpt TEXT,
    alert_id INTEGER,
    alerts INTEGER NOT NULL DEFAULT 0
  ) STRICT`,
];
