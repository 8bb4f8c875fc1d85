/** Storage faults, in words that tell the owner what to do. */
import { Data, Effect, Option, Schedule, Schema } from "effect";
import type { SqlError } from "effect/sql/SqlError";
import type { Advice } from "./advice.ts";

export class StoreError extends Data.TaggedError("StoreError")<{
  /** `unreachable` is said of a database server. `lost`: the account was removed, or another runner has it now. */
  readonly reason: "full" | "locked" | "damaged" | "unreadable" | "newer" | "unreachable" | "lost" | "other";
  readonly message: string;
  /** What `message` was worded from, if it names a setting. */
  readonly advice?: Advice | undefined;
}> {}

export type Stored<A> = Effect.Effect<A, StoreError>;

const decodeDriverError = Schema.decodeUnknownOption(
  Schema.Struct({ errcode: Schema.Finite, message: Schema.String }),
);

const SQLITE = { busy: 5, locked: 6, ioError: 10, corrupt: 11, full: 13, notADatabase: 26 };

export const damaged = (detail: string): StoreError =>
  new StoreError({
    reason: "damaged",
    message: `The database is damaged (${detail}) and has been left as it is. Restore a backup, or move it aside to start afresh.`,
  });

export const locked: StoreError = new StoreError({
  reason: "locked",
  message: "The database is locked by another program. Close that program, or let it finish.",
});

/** For SQLite's errors. */
export const toStoreError = (error: SqlError | StoreError): StoreError => {
  if (error._tag === "StoreError") return error;
  const { errcode, message } = Option.getOrElse(decodeDriverError(error.reason.cause), () => ({
    errcode: 0,
    message: error.message,
  }));
  switch (errcode & 0xff) {
    case SQLITE.busy:
    case SQLITE.locked:
      return locked;
    case SQLITE.full:
    case SQLITE.ioError:
      return new StoreError({
        reason: "full",
        message: `The database cannot be written (${message}). Free some space on its disk.`,
      });
    case SQLITE.corrupt:
    case SQLITE.notADatabase:
      return damaged(message);
    default:
      return new StoreError({
        reason: "other",
        message: `The database failed (${message}). Check that its folder exists and that this user can write there.`,
      });
  }
};

const recovery = Schedule.min([Schedule.exponential("250 millis"), Schedule.spaced("5 seconds")]);

/** Repeats a read or write until storage works again, for background work that has no caller to report the error to. */
export const retryStorage = <A>(effect: Effect.Effect<A, StoreError>): Effect.Effect<A> =>
  Effect.catch(effect, () => Effect.orDie(Effect.retry(effect, recovery)));
