/**
 * Finds words in a transcript, newest first. It reads the turns in short stretches, so that messages do not wait for it.
 * An index would cost every turn a write, and keep words that have been erased.
 */
import { AccountId, Database } from "@crumble/gateway/store/database";
import { prepared } from "@crumble/gateway/store/prepared";
import type { Stored } from "@crumble/gateway/store-error";
import { Clock, Effect, Number as Numbers } from "effect";
import { SqlClient } from "effect/sql/SqlClient";
import type { Found, Hit } from "./turn.ts";

const MAX_HITS = 30;
/** About a millisecond of reading. A message has some ten steps, and each may have to wait for one stretch. */
const STRETCH_CHARS = 100_000;
const STRETCH_TURNS = { minimum: 1, maximum: 200 };
const FIRST_STRETCH = 10;
const TIME_LIMIT = 1000;
/** Characters on each side of the match. */
const AROUND = 80;

export type Search = (botId: string, words: string, before?: number) => Stored<Found>;

interface Row {
  readonly id: number;
  readonly text: string;
}

const excerptOf = (text: string, start: number, end: number): Pick<Hit, "lead" | "match" | "rest"> => ({
  lead: (start > AROUND ? "…" : "") + text.slice(Math.max(0, start - AROUND), start).toWellFormed(),
  match: text.slice(start, end).toWellFormed(),
  rest: text.slice(end, end + AROUND).toWellFormed() + (text.length > end + AROUND ? "…" : ""),
});

/** How many turns to read next, if they are about as long as these. */
const stretchAfter = (rows: ReadonlyArray<Row>): number => {
  const chars = Numbers.sumAll(rows.map(({ text }) => text.length));
  return Numbers.clamp(Math.floor((rows.length * STRETCH_CHARS) / chars), STRETCH_TURNS);
};

export const make: Effect.Effect<Search, never, Database | SqlClient> = Effect.gen(function* () {
  const [sql, database, account] = yield* Effect.all([SqlClient, Database, AccountId]);
  const hot = prepared(sql);

  return Effect.fnUntraced(function* (botId: string, words: string, start = Number.MAX_SAFE_INTEGER) {
    // SQLite's LIKE ignores case only in ASCII, and is slower than reading the text out and looking here.
    const pattern = new RegExp(words.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "iu");
    const deadline = (yield* Clock.currentTimeMillis) + TIME_LIMIT;
    const hits: Array<Hit> = [];
    for (let [before, stretch] = [start, FIRST_STRETCH]; ;) {
      const rows = yield* database.read(
        hot<
          Row & Pick<Hit, "requestId" | "askedAt">
        >`SELECT id, request_id AS "requestId", asked_at AS "askedAt",
            COALESCE(prompt, question) || CHAR(10) || COALESCE(answer, partial, '') AS text
          FROM turns INDEXED BY turns_by_bot WHERE account_id = ${account} AND bot_id = ${botId} AND id < ${before}
          ORDER BY id DESC LIMIT +${stretch}`,
      );
      for (const { id, requestId, askedAt, text } of rows) {
        before = id;
        const found = pattern.exec(text);
        if (!found) continue;
        hits.push({ requestId, askedAt, ...excerptOf(text, found.index, found.index + found[0].length) });
        if (hits.length === MAX_HITS) return { hits, before };
      }
      if (rows.length < stretch) return { hits, before: null };
      if ((yield* Clock.currentTimeMillis) > deadline) return { hits, before };
      stretch = stretchAfter(rows);
      yield* Effect.yieldNow;
    }
  });
});
