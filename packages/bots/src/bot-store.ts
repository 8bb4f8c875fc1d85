/** The bots' configuration and transcripts. Nothing here needs a running server. */
import type { BotInput } from "@crumble/gateway/bots";
import { AccountId, Database, type Query } from "@crumble/gateway/database";
import { prepared } from "@crumble/gateway/prepared";
import { StoreError } from "@crumble/gateway/store-error";
import { Clock, Context, Effect, Layer, Schema } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import { BotConfig, defaultBots } from "./bot-config.ts";
import { attachedText } from "./prompt.ts";
import { Turn } from "./turn.ts";

export type Outcome = Pick<Turn, "state" | "answer" | "advice">;

export interface Exchange {
  readonly question: string;
  readonly answer: string;
}

const TurnRow = Schema.Struct({ ...Turn.fields, files: Schema.fromJsonString(Turn.fields.files) });

/** A turn with what is needed to take it up again. */
const StoredTurn = Schema.Struct({
  ...TurnRow.fields,
  conversation: Schema.String,
  /** A back end with side effects has been given it. */
  hasBegun: Schema.BooleanFromBit,
});
export type StoredTurn = typeof StoredTurn.Type;

export interface Page {
  /** Default 50. */
  readonly limit?: number | undefined;
  /** Only turns older than the one with this `id`. */
  readonly before?: number | undefined;
}

export interface Erasure {
  /** Default: every bot, removed ones included. */
  readonly botId?: string | undefined;
  /** Only turns that were asked before this time. Default: all. */
  readonly before?: number | undefined;
}

export class BotStore extends Context.Service<
  BotStore,
  {
    /** In the owner's order, or `defaultBots` when none is stored. */
    readonly configs: Effect.Effect<ReadonlyArray<BotConfig>, StoreError>;
    /** Replaces them all in one write. Transcripts are kept. */
    readonly saveConfigs: (configs: ReadonlyArray<BotConfig>) => Effect.Effect<void, StoreError>;
    /** The newest turns of a page, oldest first. The first one's `id` is the next page's `before`. */
    readonly transcript: (botId: string, page?: Page) => Effect.Effect<ReadonlyArray<Turn>, StoreError>;
    readonly find: (requestId: string) => Effect.Effect<StoredTurn | undefined, StoreError>;
    /** The open turns whose destination is `WEB_ID`. */
    readonly openWebTurns: Effect.Effect<ReadonlyArray<StoredTurn>, StoreError>;
    /** Records a question, unless its request ID is known. */
    readonly open: (input: BotInput) => Effect.Effect<void, StoreError>;
    /** As `open`, but rides with the next commit. */
    readonly openSoon: (input: BotInput) => Effect.Effect<void>;
    /** As `finish`, but rides with the next commit. `flush` waits for that. */
    readonly finishSoon: (requestId: string, outcome: Outcome) => Effect.Effect<void>;
    readonly flush: Effect.Effect<void, StoreError>;
    readonly markBegun: (requestId: string) => Effect.Effect<void, StoreError>;
    /** Ends a turn, unless it has ended or is unknown. */
    readonly finish: (requestId: string, outcome: Outcome) => Effect.Effect<void, StoreError>;
    /** Erases turns for good, and gives their number. A running server has to be reloaded afterwards. */
    readonly erase: (which: Erasure) => Effect.Effect<number, StoreError>;
    /** The answered turns that reach into the last `chars` characters of the input's conversation, newest first. */
    readonly history: (input: BotInput, chars: number) => Effect.Effect<ReadonlyArray<Exchange>, StoreError>;
  }
>()("crumble/BotStore") {
  static readonly layer: Layer.Layer<BotStore, never, Database | SqlClient> = Layer.effect(
    BotStore,
    Effect.suspend(() => make),
  );
}

/** A model pays for each message beyond its text, so very short turns are bounded by their number. */
export const MAX_HISTORY_TURNS = 50;

const TURNS = { table: "turns", schema: TurnRow, key: "id", cure: "It is left out of the transcript." };
const STORED_TURNS = { ...TURNS, schema: StoredTurn };
const BOTS = {
  table: "bots",
  schema: Schema.Struct({ config: Schema.fromJsonString(BotConfig) }),
  key: "id",
  cure: "That bot is missing until you add it again, or apply a configuration that has it.",
};

const make = Effect.gen(function* () {
  const sql = yield* SqlClient;
  const hot = prepared(sql);
  const database = yield* Database;
  const account = yield* AccountId;
  const clock = yield* Clock.Clock;

  const columns = sql.literal(`id, request_id AS "requestId", bot_id AS "botId", adapter_id AS "adapterId",
    channel_id AS "channelId", author, state, question, files, answer, advice,
    asked_at AS "askedAt", finished_at AS "finishedAt"`);
  const storedColumns = sql`${columns}, conversation, has_begun AS "hasBegun"`;

  const find = (requestId: string): Query<StoredTurn | undefined> =>
    Effect.flatMap(
      database.decode(
        STORED_TURNS,
        sql`SELECT ${storedColumns} FROM turns WHERE account_id = ${account} AND request_id = ${requestId}`,
      ),
      // Taken for unknown, it would run a second time.
      ({ rows: [turn], unreadable: [row] }) =>
        row ? new StoreError({ reason: "unreadable", message: row.message }) : Effect.succeed(turn),
    );

  // Nearly every request is new, and this is the cheapest way to learn so.
  const findIfKnown = (requestId: string): Query<StoredTurn | undefined> =>
    Effect.flatMap(
      hot`SELECT 1 FROM turns WHERE account_id = ${account} AND request_id = ${requestId}`,
      (rows) => (rows.length > 0 ? find(requestId) : Effect.undefined),
    );

  const open = (input: BotInput): Query<unknown> => {
    const { requestId, botId, destination, conversation = "", author, text, files } = input;
    const names = files ? JSON.stringify(files.map((file) => file.name)) : "[]";
    return hot`INSERT INTO turns (account_id, request_id, bot_id, adapter_id, channel_id, conversation, author,
        state, asked_at, question, files, attached)
      VALUES (${account}, ${requestId}, ${botId}, ${destination.adapterId}, ${destination.channelId},
        ${conversation}, ${author}, 'open', ${clock.currentTimeMillisUnsafe()}, ${text}, ${names},
        ${attachedText(input)})
      ON CONFLICT DO NOTHING`;
  };

  // Without an answer the sum is NULL, which keeps the turn out of the history.
  const finish = (requestId: string, { state, answer, advice }: Outcome): Query<void> =>
    Effect.asVoid(hot`UPDATE turns
      SET state = ${state}, answer = ${answer}, advice = ${advice}, finished_at = ${clock.currentTimeMillisUnsafe()},
        history_end = ${answer?.length ?? null} + LENGTH(question) + LENGTH(attached) + COALESCE((
          SELECT MAX(history_end) FROM turns earlier
          WHERE earlier.account_id = turns.account_id AND earlier.bot_id = turns.bot_id
            AND earlier.adapter_id = turns.adapter_id AND earlier.channel_id = turns.channel_id
            AND earlier.conversation = turns.conversation AND earlier.history_end IS NOT NULL), 0)
      WHERE account_id = ${account} AND request_id = ${requestId} AND state = 'open'`);

  const history = (
    { botId, destination: { adapterId, channelId }, conversation = "" }: BotInput,
    chars: number,
  ): Query<ReadonlyArray<Exchange>> =>
    hot<Exchange>`WITH here AS NOT MATERIALIZED (
          SELECT * FROM turns WHERE account_id = ${account} AND bot_id = ${botId} AND adapter_id = ${adapterId}
            AND channel_id = ${channelId} AND conversation = ${conversation} AND history_end IS NOT NULL)
        SELECT question || SUBSTR(attached, 1, ${chars}) AS question, answer FROM here
        WHERE history_end > (SELECT MAX(history_end) FROM here) - ${chars}
        ORDER BY history_end DESC LIMIT +${MAX_HISTORY_TURNS}`;

  const transcript = (
    botId: string,
    { limit = 50, before = Number.MAX_SAFE_INTEGER }: Page = {},
  ): Query<ReadonlyArray<Turn>> =>
    database
      .readRows(
        TURNS,
        sql`SELECT ${columns} FROM turns WHERE account_id = ${account} AND bot_id = ${botId} AND id < ${before}
      ORDER BY id DESC LIMIT ${limit}`,
      )
      .pipe(Effect.map((turns) => turns.toReversed()));

  const storedBots = database.decode(
    BOTS,
    sql`SELECT bot_id AS id, config FROM bots WHERE account_id = ${account} ORDER BY position`,
  );
  const configs = Effect.map(storedBots, ({ rows, unreadable }) =>
    rows.length + unreadable.length > 0 ? rows.map((row) => row.config) : defaultBots,
  );

  const saveConfigs = Effect.fnUntraced(function* (list: ReadonlyArray<BotConfig>) {
    // A row that cannot be read was not in the list that the owner edited, so only a bot of its ID replaces it.
    const kept = (yield* storedBots).unreadable.map(({ key }) => key);
    yield* sql`DELETE FROM bots WHERE account_id = ${account} AND NOT ${sql.in("bot_id", kept)}`;
    for (const [position, config] of list.entries()) {
      yield* sql`INSERT INTO bots (account_id, bot_id, position, config)
        VALUES (${account}, ${config.id}, ${position}, ${JSON.stringify(config)})
        ON CONFLICT DO UPDATE SET position = excluded.position, config = excluded.config`;
    }
  });

  return BotStore.of({
    configs: configs,
    saveConfigs: (list) => database.write(saveConfigs(list)),
    transcript: (botId, page) => database.read(transcript(botId, page)),
    find: (requestId) => database.read(findIfKnown(requestId)),
    openWebTurns: database.readRows(
      STORED_TURNS,
      sql`SELECT ${storedColumns} FROM turns INDEXED BY open_web_turns
          WHERE account_id = ${account} AND state = 'open' AND adapter_id = 'web'`,
    ),
    open: (input) => database.write(Effect.suspend(() => open(input))),
    openSoon: (input) => Effect.suspend(() => database.carry(open(input))),
    finishSoon: (requestId, outcome) => Effect.suspend(() => database.carry(finish(requestId, outcome))),
    flush: database.write(Effect.void),
    markBegun: (requestId) =>
      database.write(
        Effect.asVoid(
          sql`UPDATE turns SET has_begun = 1 WHERE account_id = ${account} AND request_id = ${requestId}`,
        ),
      ),
    finish: (requestId, outcome) => database.write(Effect.suspend(() => finish(requestId, outcome))),
    erase: ({ botId = null, before = Number.MAX_SAFE_INTEGER }) =>
      database
        .write(sql`DELETE FROM turns WHERE account_id = ${account} AND state <> 'open' AND asked_at < ${before}
          AND COALESCE(bot_id = ${botId}, TRUE) RETURNING id`)
        .pipe(
          Effect.tap(() => database.rewrite),
          Effect.map((rows) => rows.length),
        ),
    history: (input, chars) => database.read(history(input, chars)),
  });
});
