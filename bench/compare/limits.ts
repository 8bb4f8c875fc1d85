/** How much of Discord's rate limit goes to answers: on loopback, over a link, and with a model that streams. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Responder } from "@crumble/bots/testing/model-server";
import { answerTo } from "../harness/questions.ts";
import { onStage, type Prepare, type Stage, type StageOptions } from "../harness/stage.ts";

/** Discord's requests a second. */
export const CEILING = 50;
const STREAM_MS = 3000;
const PIECES = 15;
const QUIET_MS = 2000;
const MAX_QUIET_TRIES = 10;

export interface LimitedRun extends Pick<StageOptions, "channels" | "link"> {
  readonly messages: number;
  readonly patienceMs: number;
  readonly streams?: boolean;
}

export interface Limited {
  readonly rate: number;
  readonly lost: number;
  readonly refusals: number;
}

export const slowStream: Responder = (call) => ({
  text: [...Array.from({ length: PIECES - 1 }, () => "word "), answerTo(call)],
  pieceDelayMs: STREAM_MS / PIECES,
});

/**
 * The first window's answers cost no wait, so the time runs from the last of them. Only whole windows count, since
 * part of one takes as long as all of it.
 */
const rateOf = (times: ReadonlyArray<number>): number => {
  const counted = (Math.floor(times.length / CEILING) - 1) * CEILING;
  if (counted <= 0) return NaN;
  return (1000 * counted) / ((times.at(-1) ?? NaN) - (times.at(-1 - counted) ?? NaN));
};

/** A bot that has just started registers its commands, which would take from the first window. */
export const untilQuiet = async ({ discord: { calls } }: Stage): Promise<void> => {
  for (let seen = -1, tries = 0; seen !== calls.length && tries < MAX_QUIET_TRIES; tries++) {
    seen = calls.length;
    await sleep(QUIET_MS);
  }
};

export const underLimits = (prepare: Prepare, run: LimitedRun): Promise<Limited> => {
  const { messages, patienceMs, streams, ...options } = run;
  return onStage(
    prepare,
    async (stage) => {
      await stage.start();
      await untilQuiet(stage);
      if (streams) stage.model.reply = slowStream;
      const times = await stage.burst(messages, patienceMs);
      return {
        rate: rateOf(times),
        lost: messages - times.length,
        refusals: stage.discord.counts.rateLimited,
      };
    },
    { ...options, rateLimits: true },
  );
};
