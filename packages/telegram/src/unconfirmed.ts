/** The updates that Telegram has served and still keeps: which to pass on now, and how many it may forget. */
import type { Contents } from "./payloads.ts";

const MAX_ALBUM_SIZE = 10;

export interface Update extends Contents {
  readonly id: number;
  readonly isBacklog: boolean;
}

/** One update, or those of one album. */
export type Input = ReadonlyArray<Update>;

const albumOf = ({ id, message }: Update): string | number =>
  message?.media_group_id === undefined ? id : `${message.chat.id}:${message.media_group_id}`;

export class Unconfirmed {
  #updates: ReadonlyArray<Update> = [];
  readonly #stored = new WeakSet<Update>();

  /**
   * Takes the result of a poll, and gives what is ready, in order. Nothing marks the end of an album, so it is
   * ready once a poll has added nothing to it. Until then, what follows it in its chat waits too.
   */
  receive(served: ReadonlyArray<Update>): ReadonlyArray<Input> {
    const known = new Map(this.#updates.map((update) => [update.id, update]));
    this.#updates = served.map((update) => known.get(update.id) ?? update);
    const waiting = this.#updates.filter((update) => !this.#stored.has(update));
    const heldChats = new Set<number>();
    return [...Map.groupBy(waiting, albumOf).values()].filter((input) => {
      const message = input[0]?.message;
      if (!message) return true;
      const mayGrow = message.media_group_id !== undefined && input.length < MAX_ALBUM_SIZE;
      if (mayGrow && input.some(({ id }) => !known.has(id))) heldChats.add(message.chat.id);
      return !heldChats.has(message.chat.id);
    });
  }

  markStored(input: Input): void {
    for (const update of input) this.#stored.add(update);
  }

  get isAllStored(): boolean {
    return this.#updates.every((update) => this.#stored.has(update));
  }

  /** Confirms what is stored, but never half an album: after a crash, the other half would look like a new one. */
  get offset(): number | undefined {
    let offset: number | undefined;
    for (const album of [...Map.groupBy(this.#updates, albumOf).values()].toReversed()) {
      const [first] = album;
      const isKept = (update: Update): boolean =>
        !this.#stored.has(update) || update.id > (offset ?? Infinity);
      if (first && album.some(isKept)) offset = first.id;
    }
    const last = this.#updates.at(-1);
    return offset ?? (last && last.id + 1);
  }
}
