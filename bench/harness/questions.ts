/** Asks questions that each carry a tag, which the model repeats, and notes when each tag comes back. */
import type { ModelCall } from "@crumble/bots/testing/model-server";
import { within } from "./child.ts";

const ASKED = /(?<=ask-)\d+/g;
const ANSWERED = /(?<=answer-)\d+/g;
/** Marks the gateway's previews. One may hold the whole text, and is still not the answer. */
const UNFINISHED = "⏳";

/** A bot may add messages of its own after the question, or put several questions into one turn. */
export const answerTo = ({ prompt, messages }: ModelCall): string => {
  const turn = (): string =>
    JSON.stringify(messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1));
  const tags = prompt.match(ASKED) ?? turn().match(ASKED) ?? ["none"];
  return tags.map((tag) => `answer-${tag}`).join(" ");
};

export class Questions {
  readonly #open = new Map<string, (at: number) => void>();
  #count = 0;

  /** Gives the time of the answer, on the clock of `performance.now`. */
  ask(say: (text: string) => unknown): Promise<number> {
    const tag = String(++this.#count);
    return new Promise((resolve) => {
      this.#open.set(tag, resolve);
      say(`ask-${tag}`);
    });
  }

  /** Takes whatever the bot writes. */
  hear(text: string): void {
    if (text.includes(UNFINISHED)) return;
    for (const tag of text.match(ANSWERED) ?? []) {
      this.#open.get(tag)?.(performance.now());
      this.#open.delete(tag);
    }
  }
}

/** The times of the answers, earliest first, once all have come or none has for `patienceMs`. */
export const collect = async (
  answers: ReadonlyArray<Promise<number>>,
  patienceMs: number,
): Promise<Array<number>> => {
  const times: Array<number> = [];
  const all = Promise.all(answers.map((answer) => answer.then((at) => times.push(at))));
  const began = performance.now();
  const left = (): number => (times.at(-1) ?? began) + patienceMs - performance.now();
  while (times.length < answers.length && left() > 0) await within(left(), all);
  return times.toSorted((a, b) => a - b);
};
