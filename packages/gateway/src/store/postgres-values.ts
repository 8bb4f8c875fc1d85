/** Makes PostgreSQL take and give the values that SQLite does. */
import * as PgTypes from "@effect/sql-pg/PgTypes";
import { Result } from "effect";

/** PostgreSQL refuses a NUL in text. It is stored as U+FFFF followed by "0", and U+FFFF itself is doubled. */
const ESCAPE = "\uFFFF";

const escape = (text: string): string =>
  text.includes("\0") || text.includes(ESCAPE)
    ? text.replaceAll(ESCAPE, ESCAPE + ESCAPE).replaceAll("\0", `${ESCAPE}0`)
    : text;

const inJson = (_key: string, value: unknown): unknown => {
  // In JSON, the server also refuses half of a surrogate pair.
  if (typeof value === "string") return escape(value.toWellFormed());
  // NaN is to be refused, and JSON would turn it into NULL.
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
};

/** An array is sent as JSON. */
export const toStored = (value: unknown): unknown =>
  typeof value === "string" ? escape(value) : Array.isArray(value) ? JSON.stringify(value, inJson) : value;

const fromStored = (text: string): string =>
  text.replace(/\uFFFF([0\uFFFF])/g, (_, next: string) => (next === "0" ? "\0" : ESCAPE));

/** Text comes back as it was given, flags as 0 or 1, and 64-bit integers as numbers. */
export const makeTypes = (): PgTypes.Registry => {
  const registry = PgTypes.makeRegistry();
  const readAs = (oid: number, read: (bytes: Buffer) => unknown): void =>
    registry.register<unknown>(oid, {
      encode: (value) => PgTypes.encode(value, oid),
      decode: (bytes) => Result.succeed(read(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))),
    });
  readAs(PgTypes.OID.text, (bytes) => fromStored(bytes.toString()));
  readAs(PgTypes.OID.bool, (bytes) => bytes.readUint8());
  readAs(PgTypes.OID.int8, (bytes) => Number(bytes.readBigInt64BE()));
  return registry;
};
