/**
 * Remembers enough of earlier configurations to tell what a file has not seen. It compares snapshots, so other
 * code that changes the configuration does not have to call it.
 */
import { hash, randomBytes } from "node:crypto";
import { defaultBots } from "@crumble/bots/bot-config";
import { AccountId, Database } from "@crumble/gateway/store/database";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Predicate, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { changedKeys, type Digests, digestsOf, type Stored } from "./differences.ts";

export interface Review {
  /** The keys that were changed by other means than a file, and that this file has not seen as they are now. */
  readonly unseen: ReadonlySet<string>;
  /** What the file was compared with. Without a record of that, every change by other means counts as unseen. */
  readonly basis: "export" | "last-apply" | "no-record";
  readonly record: (applied: Applied) => Effect.Effect<void, StoreError>;
}

export interface Applied {
  readonly after: Stored;
  /** The keys that kept their value only because the file leaves them out. */
  readonly omitted: ReadonlyArray<string>;
  /** The file came through the API, so later files must not undo its changes unknowingly. */
  readonly isRemote: boolean;
}

export interface History {
  /** The same for as long as the configuration is. Only the first call for it writes. */
  readonly revisionOf: (stored: Stored) => Effect.Effect<string, StoreError>;
  /** Call it and its `record` inside the write that applies the file. */
  readonly review: (revision: string | undefined, now: Stored) => Effect.Effect<Review, StoreError>;
}

/** A file with an older revision is checked as strictly as a file from another data folder. */
const REVISIONS_KEPT = 100;

const StoredDigests = Schema.fromJsonString(Schema.Record(Schema.String, Schema.String));
const cure = 'Until it is replaced, "config apply" may ask for --force without need.';

const LAST_APPLY = {
  table: "last_apply",
  schema: Schema.Struct({
    digests: StoredDigests,
    changedElsewhere: Schema.fromJsonString(Schema.Array(Schema.String)),
  }),
  key: "account",
  cure,
};
const REVISIONS = {
  table: "config_revisions",
  schema: Schema.Struct({ digests: StoredDigests }),
  key: "revision",
  cure,
};

const NEW_INSTALLATION: Stored = {
  bots: defaultBots,
  adapters: {},
  settings: {},
  transcription: undefined,
  keepDays: undefined,
};

export const makeHistory: Effect.Effect<History, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, readRows, write } = yield* Database;
  const account = yield* AccountId;

  const saveRevision = (
    revision: string,
    digests: Digests,
    exported: string | null,
  ): Effect.Effect<unknown, StoreError> =>
    write(
      Effect.andThen(
        sql`REPLACE INTO config_revisions (account_id, revision, digests, exported)
          VALUES (${account}, ${revision}, ${JSON.stringify(digests)}, ${exported})`,
        sql`DELETE FROM config_revisions WHERE account_id = ${account} AND id NOT IN (
          SELECT id FROM config_revisions WHERE account_id = ${account} ORDER BY id DESC LIMIT ${REVISIONS_KEPT})`,
      ),
    );

  const revisionOf = Effect.fnUntraced(function* (stored: Stored): Effect.fn.Return<string, StoreError> {
    const digests = digestsOf(stored);
    const exported = hash("sha256", Object.entries(digests).map(String).toSorted().join("\n"));
    const find = read(
      sql<{ revision: string }>`SELECT revision FROM config_revisions
        WHERE account_id = ${account} AND exported = ${exported}`,
    ).pipe(Effect.map(([row]) => row?.revision));
    // Random, so that no other data folder and no restored backup has the same one for another configuration.
    const fresh = `r${randomBytes(8).toString("hex")}`;
    const create = Effect.filterOrElse(find, Predicate.isString, () =>
      Effect.as(saveRevision(fresh, digests, exported), fresh),
    );
    return (yield* find) ?? (yield* write(create));
  });

  const review = Effect.fnUntraced(function* (
    revision: string | undefined,
    stored: Stored,
  ): Effect.fn.Return<Review, StoreError> {
    const now = digestsOf(stored);
    const [last] = yield* readRows(
      LAST_APPLY,
      sql`SELECT account_id AS account, digests, changed_elsewhere AS changedElsewhere FROM last_apply
        WHERE account_id = ${account}`,
    );
    const [exported] = yield* readRows(
      REVISIONS,
      sql`SELECT revision, digests FROM config_revisions
        WHERE account_id = ${account} AND revision = ${revision ?? null}`,
    );
    const changedElsewhere = [
      ...(last?.changedElsewhere ?? []),
      ...changedKeys(last?.digests ?? digestsOf(NEW_INSTALLATION), now),
    ];
    const seen = (revision === undefined ? last : exported)?.digests;
    const unseen = new Set(changedElsewhere.filter((key) => !seen || seen[key] !== now[key]));

    const record = Effect.fnUntraced(
      function* ({ after, omitted, isRemote }: Applied) {
        const digests = digestsOf(after);
        const elsewhere = new Set([
          ...changedElsewhere.filter((key) => digests[key] === now[key]),
          ...(isRemote ? changedKeys(now, digests) : []),
        ]);
        yield* sql`REPLACE INTO last_apply
        VALUES (${account}, ${JSON.stringify(digests)}, ${JSON.stringify([...elsewhere])})`;
        if (revision === undefined) return;
        // The file is up to date now, so it can be edited and applied again under the same revision.
        const known = Object.fromEntries([
          ...Object.entries(digests).filter(([key]) => !omitted.includes(key)),
          ...Object.entries(seen ?? {}).filter(([key]) => omitted.includes(key)),
        ]);
        if (!seen || changedKeys(seen, known).length > 0) yield* saveRevision(revision, known, null);
      },
      (recording) => write(recording),
    );

    return { unseen, basis: !seen ? "no-record" : exported ? "export" : "last-apply", record };
  });

  return { revisionOf, review };
});
