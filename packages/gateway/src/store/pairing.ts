/** Pairing codes, as digests. Spent ones are kept for a while, so that sending one again reaches no bot. */
import { Effect, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Fragment } from "effect/sql/Statement";
import { AccountId, Database } from "./database.ts";
import type { StoreError } from "../store-error.ts";

const PairingCode = Schema.Struct({
  digest: Schema.String,
  expiresAt: Schema.Finite,
  used: Schema.BooleanFromBit,
});
export type PairingCode = typeof PairingCode.Type;

export interface PairingRows {
  /** Newest first. */
  readonly pairingCodes: (adapterId: string) => Effect.Effect<ReadonlyArray<PairingCode>, StoreError>;
  readonly savePairingCode: (
    adapterId: string,
    digest: string,
    expiresAt: number,
  ) => Effect.Effect<void, StoreError>;
  /** Gives whether the code was still good. */
  readonly usePairingCode: (
    adapterId: string,
    digest: string,
    now: number,
  ) => Effect.Effect<boolean, StoreError>;
  readonly expirePairingCodes: (adapterId: string) => Effect.Effect<void, StoreError>;
}

const KEPT = 20;
const CODES = { table: "pairing_codes", schema: PairingCode, key: "id", cure: "Ask for a new pairing code." };

export const pairingRows: Effect.Effect<PairingRows, never, Database | SqlClient> = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { readRows, write } = yield* Database;
  const account = yield* AccountId;
  const of = (adapterId: string): Fragment => sql`account_id = ${account} AND adapter_id = ${adapterId}`;

  return {
    pairingCodes: (adapterId) =>
      readRows(
        CODES,
        sql`SELECT id, digest, expires_at AS expiresAt, used FROM pairing_codes WHERE ${of(adapterId)} ORDER BY id DESC`,
      ),

    savePairingCode: (adapterId, digest, expiresAt) =>
      write(
        Effect.andThen(
          sql`INSERT INTO pairing_codes (account_id, adapter_id, digest, expires_at)
            VALUES (${account}, ${adapterId}, ${digest}, ${expiresAt})`,
          sql`DELETE FROM pairing_codes WHERE ${of(adapterId)} AND id NOT IN (
            SELECT id FROM pairing_codes WHERE ${of(adapterId)} ORDER BY id DESC LIMIT ${KEPT})`,
        ),
      ),

    usePairingCode: (adapterId, digest, now) =>
      write(
        Effect.map(
          sql`UPDATE pairing_codes SET used = 1, expires_at = 0
            WHERE ${of(adapterId)} AND digest = ${digest} AND expires_at > ${now} RETURNING id`,
          (rows) => rows.length > 0,
        ),
      ),

    expirePairingCodes: (adapterId) =>
      write(sql`UPDATE pairing_codes SET expires_at = 0 WHERE ${of(adapterId)}`),
  } satisfies PairingRows;
});
