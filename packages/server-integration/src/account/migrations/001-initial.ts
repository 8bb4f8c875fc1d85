export const initial: ReadonlyArray<string> = [
  `CREATE TABLE settings (
        account_id TEXT NOT NULL,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (account_id, key)
      ) STRICT`,
  `CREATE TABLE secrets (
        account_id TEXT NOT NULL,
        key TEXT NOT NULL,
        sealed TEXT NOT NULL,
        PRIMARY KEY (account_id, key)
      ) STRICT`,
  // A token that never expires has no `expires_at`.
  `CREATE TABLE credentials (
        id INTEGER PRIMARY KEY,
        account_id TEXT NOT NULL,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        digest TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        expires_at INTEGER
      ) STRICT`,
];
