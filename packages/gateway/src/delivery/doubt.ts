/**
 * Whether a receipt may be in its chat already, and so has to be looked for before it is sent. A look reads all that
 * was said since the receipt was made, so one for each of a long queue of sends would read the same pages again and again.
 */
import { RECEIPT_LIFETIME } from "../limits.ts";
import type { Addressed } from "./sender.ts";

/** A `send` that the owner has retried may have arrived the first time. Retrying moves its expiry, which tells it apart. */
const isUnretriedSend = ({ origin, createdAt, expiresAt }: Addressed): boolean =>
  origin._tag === "Send" && expiresAt === createdAt + RECEIPT_LIFETIME;

export class Doubt {
  /** A channel's queue has one send under way at a time. In these channels we are past the one that an earlier run had reached. */
  readonly #passed = new Set<string>();

  covers(receipt: Addressed): boolean {
    const { source, chat } = receipt;
    if (source === "backup" || !isUnretriedSend(receipt)) return source !== "new";
    return source === "earlier run" && !this.#passed.has(chat.channelId);
  }

  /** For a receipt with a part that was not in the chat, and has been sent now. */
  noteSent(receipt: Addressed): void {
    if (receipt.source === "earlier run" && isUnretriedSend(receipt))
      this.#passed.add(receipt.chat.channelId);
  }
}
