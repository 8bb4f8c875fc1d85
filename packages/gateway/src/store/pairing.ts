/** Pairing codes, as digests. Spent ones are kept for a while, so that sending one again reaches no bot. */
import { Effect, Schema } from "effect";
import type { Stored } from "../store-error.ts";
import { anyRow, type Queries } from "./queries.ts";

const PairingCode = Schema.Struct({
  digest: Schema.String,
  expiresAt: Schema.Finite,
  used: Schema.BooleanFromBit,
  hadTooManyGuesses: Schema.BooleanFromBit,
});
export type PairingCode = typeof PairingCode.Type;

const KEPT = 20;
const CODES = { table: "pairing_codes", schema: PairingCode, key: "id", cure: "Ask for a new pairing code." };

export const pairingRows = ({ sql, readRows, write, account, ofAdapter }: Queries) => ({
  /** Newest first. */
  pairingCodes: (adapterId: string): Stored<ReadonlyArray<PairingCode>> =>
    readRows(
      CODES,
      sql`SELECT id, digest, expires_at AS "expiresAt", used, had_too_many_guesses AS "hadTooManyGuesses"
      FROM pairing_codes WHERE ${ofAdapter(adapterId)} ORDER BY id DESC`,
    ),

  savePairingCode: (adapterId: string, digest: string, expiresAt: number): Stored<void> =>
    write(
      Effect.andThen(
        sql`INSERT INTO pairing_codes (account_id, adapter_id, digest, expires_at)
          VALUES (${account}, ${adapterId}, ${digest}, ${expiresAt})`,
        sql`DELETE FROM pairing_codes WHERE ${ofAdapter(adapterId)} AND id NOT IN (
          SELECT id FROM pairing_codes WHERE ${ofAdapter(adapterId)} ORDER BY id DESC LIMIT ${KEPT})`,
      ),
    ),

  /** Gives whether the code was still good. */
  usePairingCode: (adapterId: string, digest: string, now: number): Stored<boolean> =>
    write(
      anyRow(sql`UPDATE pairing_codes SET used = TRUE, expires_at = 0
      WHERE ${ofAdapter(adapterId)} AND digest = ${digest} AND expires_at > ${now} RETURNING id`),
    ),

  expirePairingCodes: (adapterId: string): Stored<void> =>
    write(sql`UPDATE pairing_codes SET expires_at = 0 WHERE ${ofAdapter(adapterId)}`),

  expireAfterGuesses: (adapterId: string, digest: string): Stored<void> =>
    write(sql`UPDATE pairing_codes SET expires_at = 0, had_too_many_guesses = TRUE
      WHERE ${ofAdapter(adapterId)} AND digest = ${digest}`),
});
