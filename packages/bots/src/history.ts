/** Chooses how much of a conversation a model sees. */
import type { Exchange } from "./bot-store.ts";

/** The start of `text`, in at most `chars` code units, with a mark where it was cut. */
export const clip = (text: string, chars: number): string =>
  text.length <= chars ? text : `${text.slice(0, chars - 1).replace(/[\ud800-\udbff]$/, "")}…`;

/** The newest whole turns that fit, oldest first. The very newest is clipped rather than left out. */
export const fitHistory = (newestFirst: ReadonlyArray<Exchange>, chars: number): ReadonlyArray<Exchange> => {
  const fitted: Array<Exchange> = [];
  let room = chars;
  for (const exchange of newestFirst) {
    room -= exchange.question.length + exchange.answer.length;
    if (room < 0) break;
    fitted.push(exchange);
  }
  const [newest] = newestFirst;
  if (fitted.length > 0 || !newest || chars < 2) return fitted.toReversed();
  const question = clip(newest.question, Math.max(Math.floor(chars / 2), chars - newest.answer.length));
  return [{ question, answer: clip(newest.answer, chars - question.length) }];
};
