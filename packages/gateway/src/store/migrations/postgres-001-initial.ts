/**
 * The tables that SQLite has after its seventh migration, where the columns are explained. Keys are of the domain
 * `identifier`, which compares bytes, as SQLite does, whatever the database's locale.
 */
export const initial: ReadonlyArray<string> = [
  `CREATE DOMAIN identifier AS TEXT COLLATE "C"`,
  `CREATE TABLE request_scope (scope TEXT NOT NULL)`,
  `INSERT INTO request_scope SELECT LEFT(MD5(gen_random_uuid()::TEXT), 16)`,
  `CREATE TABLE accounts (
    account_id identifier PRIMARY KEY,
    group_number INTEGER NOT NULL,
    settings TEXT NOT NULL,
    holder TEXT,
    request TEXT
  )`,
  `CREATE INDEX requested_accounts ON accounts (request) WHERE request NOTNULL`,
  `CREATE INDEX accounts_by_group ON accounts (group_number)`,
  `CREATE TABLE adapters (
    account_id identifier,
    adapter_id identifier,
    config TEXT NOT NULL,
    open_since TEXT NOT NULL,
    read_through BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, adapter_id)
  )`,
  `CREATE TABLE receipts (
    id BIGINT PRIMARY KEY,
    sent_at BIGINT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    finished_at BIGINT,
    retry_at BIGINT NOT NULL DEFAULT 0,
    queue_position BIGINT,
    part_count INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    restarts INTEGER NOT NULL DEFAULT 0,
    checksum INTEGER,
    is_direct BOOLEAN NOT NULL,
    is_unrouted BOOLEAN NOT NULL DEFAULT FALSE,
    is_for_default BOOLEAN NOT NULL DEFAULT FALSE,
    is_literal BOOLEAN NOT NULL DEFAULT FALSE,
    is_retracted BOOLEAN NOT NULL DEFAULT FALSE,
    submitted BOOLEAN NOT NULL DEFAULT FALSE,
    restored BOOLEAN NOT NULL DEFAULT FALSE,
    delay_explained BOOLEAN NOT NULL DEFAULT FALSE,
    turn_failed BOOLEAN NOT NULL DEFAULT FALSE,
    retryable BOOLEAN GENERATED ALWAYS AS (state = 'failed' AND (submission_id IS NOT NULL OR parts IS NOT NULL)) STORED,
    account_id identifier NOT NULL,
    adapter_id identifier NOT NULL,
    channel_id identifier NOT NULL,
    message_id identifier NOT NULL,
    parent_channel_id identifier,
    owner_id identifier NOT NULL,
    bot_id identifier,
    track identifier,
    repeats identifier,
    unknown_reply_to identifier,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    origin TEXT,
    intent TEXT,
    started_by TEXT,
    reason TEXT,
    last_error TEXT,
    submission_id TEXT,
    heading TEXT NOT NULL DEFAULT '',
    conversation TEXT,
    input TEXT,
    words TEXT,
    messages TEXT,
    files TEXT,
    failed_files TEXT,
    parts TEXT,
    file TEXT,
    UNIQUE (account_id, adapter_id, channel_id, message_id)
  )`,
  `CREATE INDEX direct_receipts ON receipts (account_id, adapter_id, owner_id, id) WHERE is_direct AND channel_id <> ''`,
  `CREATE INDEX receipts_by_end ON receipts (account_id, finished_at NULLS FIRST, id)`,
  `CREATE INDEX failed_receipts ON receipts (account_id, id) WHERE state = 'failed'`,
  `CREATE INDEX unrouted_receipts ON receipts (account_id, adapter_id, channel_id, id)
    WHERE is_unrouted AND finished_at IS NULL`,
  `CREATE INDEX pending_tracks ON receipts (account_id, track) WHERE track NOTNULL AND finished_at IS NULL`,
  `CREATE INDEX thread_receipts ON receipts (account_id, adapter_id) WHERE parent_channel_id NOTNULL`,
  // As in SQLite, a receipt that is given no ID gets the next one.
  `CREATE SEQUENCE receipt_ids OWNED BY receipts.id`,
  `CREATE FUNCTION give_id() RETURNS TRIGGER LANGUAGE plpgsql AS
    $$ BEGIN new.id := nextval('receipt_ids'); RETURN new; END $$`,
  `CREATE TRIGGER give_id BEFORE INSERT ON receipts FOR EACH ROW WHEN (new.id IS NULL) EXECUTE FUNCTION give_id()`,

  `CREATE TABLE sent_parts (
    account_id identifier NOT NULL,
    receipt_id BIGINT REFERENCES receipts ON DELETE CASCADE,
    part INTEGER,
    message_id identifier NOT NULL,
    PRIMARY KEY (receipt_id, part)
  )`,
  `CREATE INDEX sent_parts_by_message ON sent_parts (account_id, message_id)`,
  `CREATE TABLE pieces (
    account_id identifier NOT NULL,
    receipt_id BIGINT REFERENCES receipts ON DELETE CASCADE,
    message_id identifier,
    checksum INTEGER,
    PRIMARY KEY (receipt_id, message_id)
  )`,
  `CREATE INDEX pieces_by_message ON pieces (account_id, message_id)`,

  `CREATE TABLE files (
    account_id identifier NOT NULL,
    receipt_id BIGINT REFERENCES receipts ON DELETE CASCADE,
    position INTEGER,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (receipt_id, position)
  )`,
  `CREATE TABLE file_chunks (
    receipt_id BIGINT,
    position INTEGER,
    start INTEGER,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (receipt_id, position, start),
    FOREIGN KEY (receipt_id, position) REFERENCES files ON DELETE CASCADE
  )`,
  `CREATE FUNCTION delete_files() RETURNS TRIGGER LANGUAGE plpgsql AS
    $$ BEGIN DELETE FROM files WHERE receipt_id = old.id; RETURN NULL; END $$`,
  `CREATE TRIGGER files_go_with_input AFTER UPDATE OF files ON receipts
    FOR EACH ROW WHEN (old.files IS NOT NULL) EXECUTE FUNCTION delete_files()`,
  `CREATE TABLE attachments (
    receipt_id BIGINT PRIMARY KEY REFERENCES receipts ON DELETE CASCADE,
    name TEXT NOT NULL,
    bytes BYTEA NOT NULL
  )`,
  `CREATE TABLE attachment_chunks (
    receipt_id BIGINT REFERENCES attachments ON DELETE CASCADE,
    start INTEGER,
    bytes BYTEA NOT NULL,
    PRIMARY KEY (receipt_id, start)
  )`,
  `CREATE FUNCTION delete_attachment() RETURNS TRIGGER LANGUAGE plpgsql AS
    $$ BEGIN DELETE FROM attachments WHERE receipt_id = old.id; RETURN NULL; END $$`,
  `CREATE TRIGGER attachments_go_with_parts AFTER UPDATE OF parts ON receipts
    FOR EACH ROW WHEN (old.kind = 'send' AND new.parts IS NULL) EXECUTE FUNCTION delete_attachment()`,

  // Each transaction locks its account's row, so within one account these IDs are committed in order.
  `CREATE TABLE handovers (
    account_id identifier,
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    receipt_id BIGINT NOT NULL REFERENCES receipts ON DELETE CASCADE,
    PRIMARY KEY (account_id, id)
  )`,
  `CREATE INDEX handovers_by_receipt ON handovers (receipt_id)`,
  `CREATE FUNCTION hand_over() RETURNS TRIGGER LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO handovers (account_id, receipt_id) VALUES (new.account_id, new.id); RETURN NULL; END $$`,
  `CREATE TRIGGER hand_over_added AFTER INSERT ON receipts
    FOR EACH ROW WHEN (new.kind = 'send' OR new.repeats IS NOT NULL OR new.origin = 'Trigger') EXECUTE FUNCTION hand_over()`,
  `CREATE TRIGGER hand_over_reopened AFTER UPDATE OF expires_at ON receipts FOR EACH ROW EXECUTE FUNCTION hand_over()`,

  `CREATE TABLE losses (
    receipt_id BIGINT PRIMARY KEY REFERENCES receipts ON DELETE CASCADE,
    account_id identifier NOT NULL,
    excerpt TEXT,
    alert_id BIGINT,
    alerts INTEGER NOT NULL DEFAULT 0
  )`,
  `CREATE INDEX losses_by_account ON losses (account_id)`,
  `CREATE TABLE conversations (
    account_id identifier,
    adapter_id identifier,
    channel_id identifier,
    conversation TEXT,
    started_at BIGINT NOT NULL DEFAULT 0,
    stopped_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, adapter_id, channel_id)
  )`,
  `CREATE TABLE bot_conversations (
    account_id identifier,
    adapter_id identifier,
    channel_id identifier,
    bot_id identifier,
    conversation TEXT,
    started_at BIGINT NOT NULL DEFAULT 0,
    stopped_at BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account_id, adapter_id, channel_id, bot_id)
  )`,
  `CREATE TABLE chat_defaults (
    account_id identifier,
    adapter_id identifier,
    channel_id identifier,
    chosen_at BIGINT,
    bot_id identifier,
    PRIMARY KEY (account_id, adapter_id, channel_id, chosen_at)
  )`,
  `CREATE TABLE previews (
    account_id identifier,
    nonce identifier,
    adapter_id identifier NOT NULL,
    channel_id identifier NOT NULL,
    parent_channel_id identifier,
    is_direct BOOLEAN NOT NULL,
    digest TEXT NOT NULL,
    message_id identifier,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (account_id, nonce)
  )`,
  `CREATE TABLE pairing_codes (
    account_id identifier,
    adapter_id identifier,
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    digest TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    used BOOLEAN NOT NULL DEFAULT FALSE,
    had_too_many_guesses BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (account_id, adapter_id, id)
  )`,
  `CREATE TABLE gaps (
    account_id identifier,
    adapter_id identifier,
    channel_id identifier,
    parent_channel_id identifier,
    since BIGINT NOT NULL,
    reason TEXT,
    PRIMARY KEY (account_id, adapter_id, channel_id)
  )`,
  `CREATE TABLE cooldowns (
    account_id identifier,
    adapter_id identifier,
    channel_id identifier,
    ends_at BIGINT NOT NULL,
    length BIGINT NOT NULL,
    PRIMARY KEY (account_id, adapter_id, channel_id)
  )`,

  `CREATE TABLE trigger_keys (
    account_id identifier,
    key identifier,
    receipt_id BIGINT NOT NULL REFERENCES receipts ON DELETE CASCADE,
    PRIMARY KEY (account_id, key)
  )`,
  `CREATE INDEX trigger_keys_by_receipt ON trigger_keys (receipt_id)`,
  `CREATE TABLE schedules (
    account_id identifier,
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    adapter_id identifier NOT NULL,
    channel_id identifier NOT NULL,
    parent_channel_id identifier,
    is_direct BOOLEAN NOT NULL,
    owner_id identifier NOT NULL,
    bot_id identifier NOT NULL,
    cron TEXT,
    time_zone TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'active',
    next_at BIGINT NOT NULL,
    last_run_at BIGINT,
    receipt_id BIGINT,
    failures INTEGER NOT NULL DEFAULT 0,
    last_problem TEXT,
    restored BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    prompt TEXT NOT NULL,
    PRIMARY KEY (account_id, id)
  )`,
  `CREATE INDEX due_schedules ON schedules (account_id, adapter_id, next_at) WHERE state = 'active'`,
  `CREATE INDEX schedules_by_last_run ON schedules (account_id, adapter_id, last_run_at) WHERE state = 'active'`,
  `CREATE INDEX running_schedules ON schedules (account_id, adapter_id) WHERE receipt_id NOTNULL`,
  `CREATE TABLE hooks (
    account_id identifier,
    id BIGINT GENERATED ALWAYS AS IDENTITY,
    name identifier NOT NULL,
    adapter_id identifier NOT NULL,
    channel_id identifier NOT NULL,
    parent_channel_id identifier,
    is_direct BOOLEAN NOT NULL,
    owner_id identifier NOT NULL,
    bot_id identifier NOT NULL,
    last_run_at BIGINT,
    created_at BIGINT NOT NULL,
    prompt TEXT NOT NULL,
    PRIMARY KEY (account_id, id),
    UNIQUE (account_id, name)
  )`,
];
