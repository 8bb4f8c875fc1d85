/** The secret of each hook. It is encrypted and not hashed, since checking a signature takes the secret itself. */
import { randomBytes } from "node:crypto";
import { AccountId, Database } from "@crumble/gateway/store/database";
import type { Stored } from "@crumble/gateway/store-error";
import { Context, Effect, Layer, Option, Redacted } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { DataFolder } from "./data-folder.ts";
import { seal, unseal } from "./sealing.ts";

export const randomSecret = (): Redacted.Redacted<string> => Redacted.make(randomBytes(32).toString("hex"));

/** No key of an ordinary secret has a space, so a sealed value cannot be moved from one table to the other. */
const sealName = (name: string): string => `hook ${name}`;

const make = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const { read, write } = yield* Database;
  const { keyFile } = yield* DataFolder;
  const account = yield* AccountId;

  return {
    /** Encrypts now and returns the write, which is pure SQL and so can be part of a larger write. */
    prepare: (name: string, secret: Redacted.Redacted<string>): Stored<Stored<unknown>> =>
      Effect.map(seal(keyFile, sealName(name), secret), (sealed) =>
        write(sql`REPLACE INTO hook_secrets VALUES (${account}, ${name}, ${sealed})`),
      ),

    /** None if there is no such hook, or if the key file does not open its secret. */
    find: (name: string): Stored<Option.Option<Redacted.Redacted<string>>> =>
      Effect.flatMap(
        read(
          sql<{
            sealed: string;
          }>`SELECT sealed FROM hook_secrets WHERE account_id = ${account} AND name = ${name}`,
        ),
        ([row]) => (row ? Effect.option(unseal(keyFile, sealName(name), row.sealed)) : Effect.succeedNone),
      ),

    /** The names of those that the key file opens. */
    readable: read(
      sql<{
        name: string;
        sealed: string;
      }>`SELECT name, sealed FROM hook_secrets WHERE account_id = ${account}`,
    ).pipe(
      Effect.flatMap(
        Effect.filter(({ name, sealed }) => Effect.isSuccess(unseal(keyFile, sealName(name), sealed))),
      ),
      Effect.map((rows): ReadonlySet<string> => new Set(rows.map(({ name }) => name))),
    ),

    remove: (name: string): Stored<unknown> =>
      write(sql`DELETE FROM hook_secrets WHERE account_id = ${account} AND name = ${name}`),
  };
});

export class HookSecrets extends Context.Service<HookSecrets>()("crumble/HookSecrets", { make }) {
  static readonly layer: Layer.Layer<HookSecrets, never, Database | SqlClient | DataFolder> = Layer.effect(
    this,
    make,
  );
}
