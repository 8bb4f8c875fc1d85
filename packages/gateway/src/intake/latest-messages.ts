/**
 * Remembers the latest messages of each channel, committed or not, so that a piece can find the one before it. Catch-up
 * mixes missed messages with live ones, so the latest of each kind is kept.
 */
import type { GatewayMessage } from "../adapter.ts";
import { bySentAt } from "../store/piece.ts";

const REMEMBER_FOR = 60_000;

interface Channel {
  /** At most one missed message and one live one, in the order they arrived. */
  readonly messages: ReadonlyArray<GatewayMessage>;
  readonly changedAt: number;
}

export const areInOrder = (first: GatewayMessage, second: GatewayMessage): boolean =>
  bySentAt(first, second) <= 0;

const isSameKind = (a: GatewayMessage, b: GatewayMessage): boolean =>
  Boolean(a.isBacklog) === Boolean(b.isBacklog);

export class LatestMessages {
  /** The channel that changed longest ago is first. */
  readonly #channels = new Map<string, Channel>();

  has(channelId: string): boolean {
    return this.#channels.has(channelId);
  }

  /** The one that was written last before `message`. Of two with the same time, it is the one that arrived later. */
  before(message: GatewayMessage): GatewayMessage | undefined {
    return this.#in(message.channelId)
      .toSorted(bySentAt)
      .findLast((other) => areInOrder(other, message));
  }

  add(message: GatewayMessage, now: number): void {
    const { channelId } = message;
    const known = this.#in(channelId);
    // An old message that the platform repeats must not take the place of a newer one.
    if (known.some((other) => isSameKind(other, message) && !areInOrder(other, message))) return;
    const messages = [...known.filter((other) => !isSameKind(other, message)), message];
    this.#channels.delete(channelId);
    this.#channels.set(channelId, { messages, changedAt: now });
    for (const [id, { changedAt }] of this.#channels) {
      if (changedAt > now - REMEMBER_FOR) break;
      this.#channels.delete(id);
    }
  }

  /** Forgets the message's channel, unless another message has arrived there since. */
  forgetUpTo(message: GatewayMessage): void {
    if (this.#in(message.channelId).at(-1) === message) this.#channels.delete(message.channelId);
  }

  #in(channelId: string): ReadonlyArray<GatewayMessage> {
    return this.#channels.get(channelId)?.messages ?? [];
  }
}
