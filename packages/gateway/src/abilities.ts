/** What a connection can offer beyond sending. Each is optional, and when to use it is the gateway's decision. */
import type { Effect } from "effect";
import type { GatewayMessage, GatewayTransportError } from "./adapter.ts";

export type Request<A> = Effect.Effect<A, GatewayTransportError>;

/** A point in a channel: just after `messageId` when there is one, else the time `at`, which is included. */
export interface Cursor {
  readonly at: number;
  readonly messageId?: string | undefined;
}

export interface HistoryChannel {
  readonly channelId: string;
  readonly parentChannelId?: string | undefined;
  /** When its newest message was written, by anyone: 0 when it has none, left out when that is not known. */
  readonly latestAt?: number | undefined;
}

/** A message that the application itself has sent. */
export interface OwnMessage {
  readonly id: string;
  readonly text: string;
  readonly replyTo?: string | undefined;
}

/** Both lists are oldest first. */
export interface HistoryPage {
  /** As `onMessage` would have got them, with `sentAt`. */
  readonly messages: ReadonlyArray<GatewayMessage>;
  readonly own: ReadonlyArray<OwnMessage>;
  /** Left out on the last page. */
  readonly next?: Cursor | undefined;
}

/** Where a message is, as far as permission goes. */
export interface Place {
  readonly channelId: string;
  readonly parentChannelId?: string | null | undefined;
  readonly isDirectMessage: boolean;
}

/**
 * Lets the gateway catch up after a gap, and find out whether a send arrived. Messages need `sentAt`, and those
 * of one millisecond need IDs that grow like numbers.
 */
export interface History {
  /** Those of `channelIds` that hold messages, and the active threads of them all. */
  readonly channels: (channelIds: ReadonlyArray<string>) => Request<ReadonlyArray<HistoryChannel>>;
  /** The next messages from `cursor` on. Fails as `permanent` where history may not be read. */
  readonly read: (place: Place, cursor: Cursor) => Request<HistoryPage>;
}

export interface Abilities {
  readonly history?: History | undefined;
  /** The ID of the DM channel with a user, opened if need be. */
  readonly directChannel?: ((userId: string) => Request<string>) | undefined;
}
