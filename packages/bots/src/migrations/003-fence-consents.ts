export const fenceConsents: ReadonlyArray<string> = [
  // The owner has let this bot run without a fence, for as long as `origin` is its command and folder.
  `CREATE TABLE fence_consents (
        account_id TEXT NOT NULL,
        bot_id TEXT NOT NULL,
        origin TEXT NOT NULL,
        PRIMARY KEY (account_id, bot_id)
      ) STRICT`,
];
