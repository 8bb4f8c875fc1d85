/** The owner's standing orders, schedules and hooks, and the keys that keep a trigger from running twice. */
import { DateTime, Effect, Option, Schema } from "effect";
import type { Fragment } from "effect/sql/Statement";
import type { Place } from "../abilities.ts";
import { type Chat, chatFromKey, channelKey } from "../chat.ts";
import type { Stored } from "../store-error.ts";
import { anyRow, bit, type ChannelKey, firstRow, firstValue, type Queries, type Value } from "./queries.ts";
import type { ReceiptId } from "./receipt.ts";

const { Finite, Int, String: Text, BooleanFromBit: Bit, NullOr } = Schema;

/** Whose order it is, and where its answers go. */
export interface Order {
  readonly adapterId: string;
  readonly chat: Chat;
  readonly ownerId: string;
  readonly botId: string;
  readonly prompt: string;
}

const common = {
  id: Int,
  adapterId: Text,
  channelId: Text,
  parentChannelId: NullOr(Text),
  isDirectMessage: Bit,
  ownerId: Text,
  botId: Text,
  prompt: Text,
  lastRunAt: NullOr(Finite),
  createdAt: Finite,
};

/** A backup may come from a machine that knows newer time zones. */
const KnownZone = Text.check(
  Schema.makeFilter((name) => Option.isSome(DateTime.zoneMakeNamed(name)) || "an unknown time zone"),
);

const ScheduleRow = Schema.Struct({
  ...common,
  cron: NullOr(Text),
  timeZone: KnownZone,
  state: Schema.Literals(["active", "paused"]),
  nextAt: Finite,
  receiptId: NullOr(Int),
  failures: Int,
  lastProblem: NullOr(Text),
  restored: Bit,
});
const HookRow = Schema.Struct({ ...common, name: Text });

export type Schedule = typeof ScheduleRow.Type & Order;
export type Hook = typeof HookRow.Type & Order;
export type NewSchedule = Order & Pick<Schedule, "cron" | "timeZone" | "nextAt" | "createdAt">;

/** A schedule whose run has ended. `result` is null if the receipt is gone. */
export interface EndedRun {
  readonly id: number;
  readonly result: string | null;
  readonly reason: string | null;
}

const cure = "It does not run. Remove it, and add it again.";
const SCHEDULES = { table: "schedules", schema: ScheduleRow, key: "id", cure };
const HOOKS = { table: "hooks", schema: HookRow, key: "id", cure };

const withChats = <Row extends Schema.Struct<typeof common>["Type"]>(
  rows: ReadonlyArray<Row>,
): ReadonlyArray<Row & Order> =>
  rows.map((row) => ({ ...row, chat: chatFromKey(row.channelId, row.parentChannelId, row.isDirectMessage) }));

export const triggerRows = (queries: Queries) => {
  const { sql, read, readRows, write, account, ofAdapter, inChannel, isReceipt, receiptsBy } = queries;
  const columns = sql`id, adapter_id AS "adapterId", channel_id AS "channelId", parent_channel_id AS "parentChannelId",
    is_direct AS "isDirectMessage", owner_id AS "ownerId", bot_id AS "botId", prompt, last_run_at AS "lastRunAt",
    created_at AS "createdAt"`;
  const orderColumns = sql`account_id, adapter_id, channel_id, parent_channel_id, is_direct, owner_id, bot_id, prompt`;
  const valuesOf = ({ adapterId, chat, ownerId, botId, prompt }: Order): Fragment =>
    sql`${account}, ${adapterId}, ${channelKey(chat)}, ${(chat._tag === "Channel" && chat.parentChannelId) || null},
      ${bit(chat.isDirectMessage)}, ${ownerId}, ${botId}, ${prompt}`;
  const isMine = sql`account_id = ${account}`;

  const schedules = (chosen: Fragment): Stored<ReadonlyArray<Schedule>> =>
    readRows(
      SCHEDULES,
      sql`SELECT ${columns}, cron, time_zone AS "timeZone", state, next_at AS "nextAt", receipt_id AS "receiptId", failures,
        last_problem AS "lastProblem", restored FROM schedules WHERE ${chosen}`,
    ).pipe(Effect.map(withChats));

  const hooks = (chosen: Fragment): Stored<ReadonlyArray<Hook>> =>
    Effect.map(
      readRows(HOOKS, sql`SELECT ${columns}, name FROM hooks WHERE ${chosen} ORDER BY name`),
      withChats,
    );

  const count = (rows: Fragment): Stored<number> =>
    Effect.map(
      read(firstValue(sql<Value<number>>`SELECT COUNT(*) AS value FROM ${rows}`)),
      (value) => value ?? 0,
    );

  return {
    /** What the receipts say of a channel: whether it is a thread or a DM. */
    knownPlace: (channel: ChannelKey): Stored<Place | undefined> =>
      read(
        firstRow(sql<{
          parentChannelId: string | null;
          isDirect: number;
        }>`SELECT parent_channel_id AS "parentChannelId",
          is_direct AS "isDirect" FROM receipts WHERE ${inChannel(channel)} AND sent_at NOTNULL LIMIT 1`),
      ).pipe(
        Effect.map(
          (row) =>
            row && {
              channelId: channel.channelId,
              parentChannelId: row.parentChannelId,
              isDirectMessage: row.isDirect === 1,
            },
        ),
      ),

    receiptOfKey: (key: string): Stored<ReceiptId | undefined> =>
      read(
        firstValue(
          sql<
            Value<ReceiptId>
          >`SELECT receipt_id AS value FROM trigger_keys WHERE ${isMine} AND key = ${key}`,
        ),
      ),
    saveKey: (key: string, id: ReceiptId): Stored<void> =>
      write(sql`INSERT INTO trigger_keys (account_id, key, receipt_id)
        SELECT account_id, ${key}, id FROM receipts WHERE ${isReceipt(id)}`),
    countPendingIn: (track: string): Stored<number> =>
      count(
        sql`${receiptsBy("pending_tracks")} WHERE ${isMine} AND track = ${track} AND finished_at IS NULL`,
      ),

    schedules: schedules(sql`${isMine} ORDER BY id`),
    schedule: (id: number): Stored<Schedule | undefined> =>
      Effect.map(schedules(sql`${isMine} AND id = ${id}`), ([found]) => found),
    countSchedules: count(sql`schedules WHERE ${isMine}`),
    /** The active ones that are due by `now`, and those that last ran after `notAfter`. */
    dueSchedules: (adapterId: string, now: number, notAfter: number): Stored<ReadonlyArray<Schedule>> => {
      const active = sql`SELECT id FROM schedules WHERE ${ofAdapter(adapterId)} AND state = 'active'`;
      // Each half has an index. With `OR`, every new receipt would cost a read of all schedules.
      const ids = sql`${active} AND next_at <= ${now} UNION ALL ${active} AND last_run_at > ${notAfter}`;
      return schedules(sql`${isMine} AND id ${queries.driver.isAnyOf(ids)} ORDER BY next_at, id`);
    },
    nextDueAfter: (adapterId: string, now: number): Stored<number | undefined> =>
      read(
        firstValue(sql<Value<number>>`SELECT next_at AS value FROM schedules
          WHERE ${ofAdapter(adapterId)} AND state = 'active' AND next_at > ${now} ORDER BY next_at LIMIT 1`),
      ),
    endedRuns: (adapterId: string): Stored<ReadonlyArray<EndedRun>> =>
      read(sql<EndedRun>`SELECT s.id, r.state AS result, r.reason FROM schedules s
        LEFT JOIN receipts r ON r.id = s.receipt_id AND r.account_id IS NOT DISTINCT FROM s.account_id
        WHERE s.account_id = ${account} AND s.adapter_id = ${adapterId} AND s.receipt_id NOTNULL
          AND (r.id IS NULL OR r.finished_at NOTNULL)`),
    addSchedule: (schedule: NewSchedule): Stored<number> =>
      write(
        firstValue(sql<
          Value<number>
        >`INSERT INTO schedules (${orderColumns}, cron, time_zone, next_at, created_at)
          VALUES (${valuesOf(schedule)}, ${schedule.cron}, ${schedule.timeZone}, ${schedule.nextAt}, ${schedule.createdAt})
          RETURNING id AS value`),
      ).pipe(Effect.map(Number)),
    /** Saves the fields that change as it runs. */
    saveSchedule: (schedule: Schedule): Stored<void> =>
      write(sql`UPDATE schedules SET state = ${schedule.state}, next_at = ${schedule.nextAt},
        last_run_at = ${schedule.lastRunAt}, receipt_id = ${schedule.receiptId}, failures = ${schedule.failures},
        last_problem = ${schedule.lastProblem}, restored = ${bit(schedule.restored)}
        WHERE ${isMine} AND id = ${schedule.id}`),
    removeSchedule: (id: number): Stored<boolean> =>
      write(anyRow(sql`DELETE FROM schedules WHERE ${isMine} AND id = ${id} RETURNING id`)),

    hooks: hooks(isMine),
    countHooks: count(sql`hooks WHERE ${isMine}`),
    hook: (name: string): Stored<Hook | undefined> =>
      Effect.map(hooks(sql`${isMine} AND name = ${name}`), ([found]) => found),
    /** Gives false if the name is taken. */
    addHook: (name: string, order: Order, now: number): Stored<boolean> =>
      write(
        anyRow(sql`INSERT INTO hooks (${orderColumns}, name, created_at) VALUES (${valuesOf(order)}, ${name}, ${now})
          ON CONFLICT DO NOTHING RETURNING id`),
      ),
    markHookRun: (id: number, now: number): Stored<void> =>
      write(sql`UPDATE hooks SET last_run_at = ${now} WHERE ${isMine} AND id = ${id}`),
    removeHook: (name: string): Stored<boolean> =>
      write(anyRow(sql`DELETE FROM hooks WHERE ${isMine} AND name = ${name} RETURNING id`)),
  };
};
