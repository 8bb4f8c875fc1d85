export const revisionsAndRetention: ReadonlyArray<string> = [
  // The configuration as the last apply left it, and the keys that were last changed in some other way.
  `CREATE TABLE last_apply (
        account_id TEXT NOT NULL PRIMARY KEY,
        digests TEXT NOT NULL,
        changed_elsewhere TEXT NOT NULL
      ) STRICT`,
  // The configuration as the file with that revision knows it. `exported` is NULL once the file has moved on.
  `CREATE TABLE config_revisions (
        id INTEGER PRIMARY KEY,
        account_id TEXT NOT NULL,
        revision TEXT NOT NULL,
        digests TEXT NOT NULL,
        exported TEXT,
        UNIQUE (account_id, revision)
      ) STRICT`,
  `CREATE TABLE retention (
        account_id TEXT NOT NULL PRIMARY KEY,
        keep_days INTEGER NOT NULL CHECK (keep_days > 0)
      ) STRICT`,
];
