/** Applying and exporting the configuration. */
import { replaceKeepingOwner } from "@crumble/gateway/adapter-entry";
import { Database } from "@crumble/gateway/store/database";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Record, Struct } from "effect";
import type { Account, OperationSteps } from "../account/account.ts";
import { wakeServer } from "../account/running-server.ts";
import type { Configuration } from "../config/configuration.ts";
import { type Difference, differences, keyOf, type Stored } from "../config/differences.ts";
import { makeHistory, type Review } from "../config/history.ts";
import { HostError } from "../host-error.ts";
import { TERMINAL_FIELDS, TERMINAL_ID } from "../terminal.ts";
import { type ChangeOptions, readConfiguration, withPlan } from "./change.ts";
import type { Applied, ConfigFile } from "./schemas.ts";

export type ApplyOptions = Omit<typeof ConfigFile.Type, "text"> & Pick<ChangeOptions, "isRemote">;

const WHEN: Record<Review["basis"], string> = {
  export: "was changed after it was exported",
  "last-apply": "was changed after the last apply",
  "no-record": "may be newer than the file, whose age this data folder has no record of",
};

const wouldUndo = (
  undone: ReadonlyArray<Difference>,
  { basis }: Review,
  { dryRun, isRemote }: ApplyOptions,
): HostError => {
  const [exporting, forcing] = isRemote
    ? ["GET /api/config", '"force": true']
    : ['"crumble-gateway config export"', "--force"];
  const lines = [
    `The configuration ${dryRun ? "would be" : "was"} refused, and nothing has changed. It would undo what ${WHEN[basis]}:`,
    ...undone.map(({ field, message }) => `  ${field}: ${message}`),
    `To keep these as they are, copy them into the file from ${exporting}, or edit a new export. To undo them, add ${forcing}.`,
  ];
  const problems = undone.map(({ field, message }) => ({ field, message: `It would be ${message}.` }));
  return new HostError({ message: lines.join("\n"), problems });
};

const retentionNotes = (before: Stored, { keepDays }: Stored): ReadonlyArray<string> =>
  keepDays !== undefined && keepDays < (before.keepDays ?? Infinity)
    ? [`With keepDays: ${keepDays}, the server erases older turns for good, beginning at once.`]
    : [];

/** Replaces the whole configuration or nothing. A dry run reports a conflict in `refusal`, and does not fail. */
export const applyConfig = Effect.fnUntraced(function* (
  { revision, bots = [], adapters = {}, settings = {}, transcription, keepDays }: Configuration,
  options: ApplyOptions = {},
): OperationSteps<Applied> {
  const { dryRun = false, force = false, isRemote = false } = options;
  const [database, history] = yield* Effect.all([Database, makeHistory]);
  const replace = ({ adapters: stored }: Stored): Stored => {
    const ids = [...Object.keys(stored).filter((id) => stored[id]?.ownerId), ...Object.keys(adapters)];
    const replaced = ids.map((id) => [id, replaceKeepingOwner(stored[id], adapters[id])] as const);
    return { bots, adapters: Object.fromEntries(replaced), settings, transcription, keepDays };
  };

  const applied = yield* withPlan(
    replace,
    { isRemote },
    ({ before, after, lostSecrets, notes, blocked, save }) =>
      Effect.gen(function* () {
        const review = yield* history.review(revision, before);
        const changes = differences(before, after);
        // A row that cannot be read looks like a later change, and applying a file is the way to mend it.
        const unreadable = yield* database.unreadable;
        const undone = changes.filter(
          ({ path, keys }) =>
            keys.some((key) => review.unseen.has(key)) &&
            !unreadable.some(
              ({ table, key }) => table === path[0] && (key === path[1] || table === "transcription"),
            ),
        );
        const conflict = undone.length > 0 && !force ? wouldUndo(undone, review, options) : undefined;
        if (conflict && !dryRun) return conflict;
        if (!dryRun) {
          const omitted = Object.keys(after.adapters)
            .filter((id) => adapters[id]?.ownerId === undefined)
            .map((id) => keyOf(["adapters", id, "ownerId"]));
          yield* save;
          yield* review.record({ after, omitted, isRemote });
        }
        return {
          changes: [
            ...changes.map(({ field, message }) => ({ field, message })),
            ...lostSecrets.map(({ key }) => ({ field: `secret ${key}`, message: "removed" })),
          ],
          notes: [...(dryRun ? [] : notes), ...blocked.after, ...retentionNotes(before, after)],
          refusal: conflict?.message ?? null,
        };
      }),
  );
  if (!dryRun) yield* wakeServer;
  return applied;
});

/** The stored configuration, without secrets. Applying it changes nothing. */
export const exportConfig: Effect.Effect<Configuration, StoreError, Account> = Effect.gen(function* () {
  const stored = yield* readConfiguration;
  const history = yield* makeHistory;
  // The owner most needs a copy when the database can no longer be written.
  const revision = yield* Effect.catch(history.revisionOf(stored), ({ message }) =>
    Effect.as(Effect.logWarning(`This export has no revision. ${message}`), undefined),
  );
  const { bots, settings, transcription, keepDays } = stored;
  const adapters = Record.map(stored.adapters, (config, id) =>
    id === TERMINAL_ID ? Struct.pick(config, TERMINAL_FIELDS) : config,
  );
  return {
    ...(revision && { revision }),
    bots,
    adapters,
    settings,
    ...(transcription && { transcription }),
    ...(keepDays && { keepDays }),
  };
});
