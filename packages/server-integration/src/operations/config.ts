/** Reading, applying and exporting the configuration. */
import { type AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import { Database } from "@crumble/gateway/store/database";
import type { StoreError } from "@crumble/gateway/store-error";
import { Effect, Record, Schema, Struct } from "effect";
import type { Account } from "../account-runtime.ts";
import type { Applied } from "../api/schemas.ts";
import { Configuration } from "../config/configuration.ts";
import { type Difference, differences, keyOf, type Stored } from "../config/differences.ts";
import { makeHistory, type Review } from "../config/history.ts";
import { refusal, schemaProblems } from "../config/problems.ts";
import { parseYaml } from "../config/yaml-text.ts";
import { HostError } from "../host-error.ts";
import { wakeServer } from "../running-server.ts";
import { TERMINAL_ID } from "../terminal.ts";
import { makePlanner, readConfiguration } from "./change.ts";

export const parseConfig = (source: string): Effect.Effect<Configuration, HostError> =>
  Effect.flatMap(parseYaml(source), (tree) =>
    Schema.decodeUnknownEffect(Schema.toCodecStringTree(Configuration))(tree, {
      errors: "all",
      onExcessProperty: "error",
    }).pipe(Effect.mapError(({ issue }) => refusal(schemaProblems(issue)))),
  );

/** An owner is kept unless the file speaks of one, since they may have come by pairing. */
const withStoredOwners = (
  given: NonNullable<Configuration["adapters"]>,
  stored: Readonly<Record<string, AdapterConfig>>,
): Record<string, AdapterConfig> => {
  const owned = Object.keys(stored).filter((id) => stored[id]?.ownerId);
  return Record.fromIterableWith([...owned, ...Object.keys(given)], (id) => [
    id,
    { ...defaultAdapterConfig, ownerId: stored[id]?.ownerId ?? "", ...given[id] },
  ]);
};

export interface ApplyOptions {
  readonly dryRun?: boolean;
  readonly force?: boolean;
  /** The file comes through the API. */
  readonly isRemote?: boolean;
}

const WHEN: Record<Review["basis"], string> = {
  export: "was changed after it was exported",
  "last-apply": "was changed after the last apply",
  "no-record": "may be newer than the file, whose age this data folder has no record of",
};

const undoing = (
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
  const problems = undone.map(({ field, message }) => ({
    field,
    message: `It would be ${message}.`,
  }));
  return new HostError({ message: lines.join("\n"), problems });
};

const retentionNotes = (before: Stored, { keepDays }: Stored): ReadonlyArray<string> =>
  keepDays !== undefined && keepDays < (before.keepDays ?? Infinity)
    ? [`With keepDays: ${keepDays}, the server erases older turns for good, beginning at once.`]
    : [];

/** Replaces the whole configuration or nothing. A dry run gives the refusal that a real one would fail with. */
export const applyConfig = Effect.fnUntraced(function* (
  { revision, bots = [], adapters = {}, settings = {}, keepDays }: Configuration,
  options: ApplyOptions = {},
): Effect.fn.Return<Applied, HostError | StoreError, Account> {
  const { dryRun = false, force = false, isRemote = false } = options;
  const [database, history, plan] = yield* Effect.all([Database, makeHistory, makePlanner({ isRemote })]);

  const outcome = yield* database.write(
    Effect.gen(function* () {
      const planned = yield* plan((stored) => ({
        bots,
        adapters: withStoredOwners(adapters, stored.adapters),
        settings,
        keepDays,
      }));
      if (planned instanceof HostError) return { refused: planned };
      const { before, after } = planned;
      const review = yield* history.review(revision, before);
      const changes = differences(before, after);
      // A row that cannot be read looks like a later change, and applying a file is the way to mend it.
      const unreadable = yield* database.unreadable;
      const undone = changes.filter(
        ({ path, keys }) =>
          keys.some((key) => review.unseen.has(key)) &&
          !unreadable.some(({ table, key }) => table === path[0] && key === path[1]),
      );
      const refused = undone.length > 0 && !force ? undoing(undone, review, options) : undefined;
      if (refused && !dryRun) return { refused };
      if (!dryRun) {
        const unspoken = Object.keys(after.adapters)
          .filter((id) => adapters[id]?.ownerId === undefined)
          .map((id) => keyOf(["adapters", id, "ownerId"]));
        yield* planned.save;
        yield* review.record({ after, unspoken, isRemote });
      }
      const applied: Applied = {
        changes: [
          ...changes.map(({ field, message }) => ({ field, message })),
          ...planned.lostSecrets.map(({ key }) => ({ field: `secret ${key}`, message: "removed" })),
        ],
        notes: [...(dryRun ? [] : planned.notes), ...retentionNotes(before, after)],
        refusal: refused?.message ?? null,
      };
      return { applied };
    }),
  );
  if (outcome.refused) return yield* outcome.refused;
  if (!dryRun) yield* wakeServer;
  return outcome.applied;
});

/** The stored configuration, without secrets. Applying it changes nothing. */
export const exportConfig: Effect.Effect<Configuration, StoreError, Account> = Effect.gen(function* () {
  const stored = yield* readConfiguration;
  const history = yield* makeHistory;
  // The owner most needs a copy when the database can no longer be written.
  const revision = yield* Effect.catch(history.revisionOf(stored), ({ message }) =>
    Effect.as(Effect.logWarning(`This export has no revision. ${message}`), undefined),
  );
  const { bots, settings, keepDays } = stored;
  const adapters = Record.map(stored.adapters, (config, id) =>
    id === TERMINAL_ID ? Struct.pick(config, ["defaultBotId", "aliases"]) : config,
  );
  return { ...(revision && { revision }), bots, adapters, settings, ...(keepDays && { keepDays }) };
});
