export const accounts: ReadonlyArray<string> = [
  // Only for a server with many accounts. `holder` is a random ID of the process that may write for the account.
  // `request` is 'takeUp' or 'reload', until that process has seen it.
  `CREATE TABLE accounts (
    account_id TEXT PRIMARY KEY NOT NULL,
    group_number INTEGER NOT NULL,
    settings TEXT NOT NULL,
    holder TEXT,
    request TEXT
  ) STRICT`,
  `CREATE INDEX requested_accounts ON accounts (request) WHERE request NOTNULL`,
  `ALTER TABLE pieces ADD COLUMN account_id TEXT`,
  `UPDATE pieces SET account_id = (SELECT account_id FROM receipts WHERE id = receipt_id)`,
  `ALTER TABLE handovers ADD COLUMN account_id TEXT`,
  `UPDATE handovers SET account_id = (SELECT account_id FROM receipts WHERE id = receipt_id)`,
  `CREATE INDEX handovers_by_account ON handovers (account_id, id)`,
  `DROP TRIGGER hand_over_added`,
  `DROP TRIGGER hand_over_triggered`,
  `DROP TRIGGER hand_over_reopened`,
  `CREATE TRIGGER hand_over_added AFTER INSERT ON receipts
    WHEN new.kind = 'send' OR new.repeats IS NOT NULL OR new.origin = 'Trigger'
    BEGIN INSERT INTO handovers (account_id, receipt_id) VALUES (new.account_id, new.id); END`,
  `CREATE TRIGGER hand_over_reopened AFTER UPDATE OF expires_at ON receipts
    BEGIN INSERT INTO handovers (account_id, receipt_id) VALUES (new.account_id, new.id); END`,
  // Finds the owner's DM without reading every receipt of an owner who has none. A message in a room adds nothing to it.
  `CREATE INDEX direct_receipts ON receipts (account_id, adapter_id, owner_id, id) WHERE is_direct AND channel_id <> ''`,
  `CREATE INDEX schedules_by_last_run ON schedules (account_id, adapter_id, last_run_at) WHERE state = 'active'`,
  // A file is kept in chunks, since SQLite makes two or three copies of a value as it writes or reads it.
  // `bytes` of its own row is then empty. A file from an earlier format is there, and has no chunks.
  `CREATE TABLE file_chunks (
    receipt_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (receipt_id, position, start),
    FOREIGN KEY (receipt_id, position) REFERENCES files (receipt_id, position) ON DELETE CASCADE
  ) STRICT`,
  `CREATE TABLE attachment_chunks (
    receipt_id INTEGER NOT NULL REFERENCES attachments (receipt_id) ON DELETE CASCADE,
    start INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (receipt_id, start)
  ) STRICT`,
];
