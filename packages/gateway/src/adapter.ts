/** The contract between the gateway and one chat platform. An adapter translates; it decides nothing. */
import { Context, Data, type Effect, type Redacted, type Scope } from "effect";
import type { Abilities, InboundFile, MessageRef } from "./abilities.ts";
import type { Inspection, InspectionRequest } from "./inspection.ts";
import type { StoreError } from "./store-error.ts";

/** A message that a person wrote. Messages of bots, webhooks and the platform itself never become one. */
export interface GatewayMessage {
  /** The same on every replay, and unique within `channelId`. */
  readonly id: string;
  /** The IDs of the further pieces, if the platform has it as several messages. */
  readonly otherIds?: ReadonlyArray<string> | undefined;
  /** Where the answer goes. For a message in a thread, the thread. */
  readonly channelId: string;
  readonly senderId: string;
  /** As written, with every mention and prefix. */
  readonly text: string;
  /** `text` without a leading mention of the application. Read only to find the recipient. */
  readonly routingText?: string | undefined;
  readonly isDirectMessage: boolean;
  readonly replyTo?: string | undefined;
  /** It carries something that is neither text nor in `files`, such as a sticker or a poll. */
  readonly hasAttachments: boolean;
  /** For a connection with `download`. The gateway decides which of them a bot can take. */
  readonly files?: ReadonlyArray<InboundFile> | undefined;
  /** The channel that holds this thread. */
  readonly parentChannelId?: string | undefined;
  /** It opens with a mention of the application or replies to it. Default: `routingText` differs from `text`. */
  readonly addressed?: boolean | undefined;
  /** When it was written, in epoch milliseconds on the platform's clock. */
  readonly sentAt?: number | undefined;
  /** The platform kept it from before this connection. It is then taken up only as far back as history would be. */
  readonly isBacklog?: boolean | undefined;
}

export interface OutboundMessage {
  readonly channelId: string;
  readonly replyTo?: string | undefined;
  readonly text: string;
  /** At most 25 characters, and the same on every attempt at this message. */
  readonly nonce: string;
  /** `text` is no Markdown, and is to be shown as it is. It has been through the adapter's `escape`, if there is one. */
  readonly isLiteral?: boolean | undefined;
  /** It should not notify. */
  readonly silent?: boolean | undefined;
  /** May be left out: the text also says what to type. */
  readonly buttons?: ReadonlyArray<Button> | undefined;
  /** Only for an adapter with `maxFileBytes`. */
  readonly file?: { readonly name: string; readonly text: string } | undefined;
}

export interface Button {
  readonly label: string;
  /** At most 64 ASCII characters. A press comes back through `onInteraction`, with this as its text. */
  readonly value: string;
  /** Only an adapter with `privateResponseLength` gets a `neutral` one. */
  readonly style: "positive" | "negative" | "neutral";
}

export interface ChatCommand {
  /** Without the slash. */
  readonly name: string;
  readonly description: string;
}

/** The platform refused something, or could not be reached. `message` tells the owner what to do. */
export class GatewayTransportError extends Data.TaggedError("GatewayTransportError")<{
  readonly message: string;
  /** Trying again cannot help. */
  readonly permanent: boolean;
  /** The HTTP status or its equivalent. 401 means that the token is dead. */
  readonly status?: number | undefined;
  readonly retryAfterMs?: number | undefined;
  readonly rateLimit?: RateLimit | undefined;
}> {}

export interface RateLimit {
  /** What has to stay quiet for `retryAfterMs`. */
  readonly scope: "adapter" | "channel";
  /** The adapter foresaw the limit and made no request, so this is not a failed attempt. */
  readonly foreseen?: boolean | undefined;
}

export type ConnectionStatus = "connecting" | "connected" | "disconnected" | "error";

export type SettingValue = string | number | boolean;

export interface Credentials {
  /** The secret that `secretKey` names; empty for an adapter without one. */
  readonly token: Redacted.Redacted<string>;
  /** The plugin's other settings by full key, with defaults filled in. */
  readonly settings: Readonly<Record<string, SettingValue>>;
}

/** What the gateway lends to one connection. */
export interface GatewayHost extends Credentials {
  /**
   * Succeeds once the message is on disk or has been ignored. Messages keep the order in which these
   * effects start, so there is no need to wait for one before running the next.
   */
  readonly onMessage: (message: GatewayMessage) => Effect.Effect<void, StoreError>;
  /** Sends wait while `connecting` or `disconnected`. `error` is a diagnostic and changes nothing. */
  readonly onStatus: (status: ConnectionStatus, error?: GatewayTransportError) => Effect.Effect<void>;
  /** The client cannot recover: the gateway closes it and connects anew after a backoff. */
  readonly onInvalidated: (error: GatewayTransportError) => Effect.Effect<void>;
  /**
   * Events may have been missed, as when the client had to start a new session. Call it before passing on any
   * later message. A new connection needs no call.
   */
  readonly onGap: Effect.Effect<void>;
  /** For a platform that has a menu of commands. */
  readonly commands: ReadonlyArray<ChatCommand>;
  /**
   * Someone pressed a button, or picked a command (as the text `/name`). Gives the response to show to them, or
   * nothing when they are to be ignored. `id` must differ from that of every message.
   */
  readonly onInteraction: (interaction: GatewayMessage) => Effect.Effect<string | undefined, StoreError>;
  /** Whether a message has been stored, by itself or among the `otherIds` of another. */
  readonly hasStored?: ((message: MessageRef) => Effect.Effect<boolean, StoreError>) | undefined;
  readonly onDeleted: (message: MessageRef) => Effect.Effect<void, StoreError>;
}

export interface GatewayConnection extends Abilities {
  /** Sends without pinging anyone, and gives the platform's ID for the accepted message. */
  readonly send: (message: OutboundMessage) => Effect.Effect<string, GatewayTransportError>;
  /** Releases the client, its listeners and its sockets. Runs just before the connection's scope closes. */
  readonly close: Effect.Effect<void>;
}

export interface ChatAdapter {
  readonly id: string;
  readonly label: string;
  /** The full key of a secret setting, as `plugin:token`. Left out when the platform needs no credential. */
  readonly secretKey?: string | undefined;
  /** The longest text of one message, in UTF-16 code units. */
  readonly maxMessageLength: number;
  /** The largest file that `send` can attach. Left out when it attaches none. */
  readonly maxFileBytes?: number | undefined;
  /** Without it, Markdown tables are redrawn before they are sent. */
  readonly rendersTables?: boolean | undefined;
  /** For a platform that reads every message as Markdown: gives the text that it shows as `literal`. */
  readonly escape?: ((literal: string) => string) | undefined;
  /** How many characters of the response to an interaction it shows, if it shows them to that person alone. */
  readonly privateResponseLength?: number | undefined;
  /** What its user and channel IDs look like, so that a name typed in their place can be refused. */
  readonly idPattern?: RegExp | undefined;
  /** Checks the set-up, for `doctor` and the settings page. A fault that it can name is a check, not an error. */
  readonly inspect?:
    | ((request: InspectionRequest) => Effect.Effect<Inspection, GatewayTransportError>)
    | undefined;
  /** May be interrupted at any point: put in the scope whatever must be released then. */
  readonly connect: (
    host: GatewayHost,
  ) => Effect.Effect<GatewayConnection, GatewayTransportError, Scope.Scope>;
}

export const ChatAdapter: Context.Service<ChatAdapter, ChatAdapter> =
  Context.Service<ChatAdapter>("crumble/ChatAdapter");
