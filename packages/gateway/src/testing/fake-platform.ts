/** A chat platform in memory, with faults on demand. It outlives any gateway, as a real one would. */
import { Clock, Effect, Redacted } from "effect";
import {
  type ChatAdapter,
  type GatewayConnection,
  type GatewayHost,
  type GatewayMessage,
  GatewayTransportError,
  type OutboundMessage,
} from "../adapter.ts";
import type { CrumblePlugin } from "../plugins.ts";
import type { StoreError } from "../store-error.ts";

export interface SentMessage extends OutboundMessage {
  readonly id: string;
  readonly at: number;
}

export type Attempt = Omit<SentMessage, "id">;

/** Stands between the gateway and the platform. `accept` makes the platform take the message. */
export type SendFault = (
  message: OutboundMessage,
  accept: Effect.Effect<string>,
) => Effect.Effect<string, GatewayTransportError>;

export const transportError = (
  fields: Partial<ConstructorParameters<typeof GatewayTransportError>[0]> = {},
): GatewayTransportError =>
  new GatewayTransportError({
    message: `The platform failed (${fields.status ?? "no response"}).`,
    permanent: false,
    ...fields,
  });

export class FakePlatform {
  static readonly owner = "owner";
  static readonly directChannel = "dm";

  readonly adapter: ChatAdapter;
  readonly plugin: CrumblePlugin;
  /** What the chat shows of the gateway's messages. */
  readonly sent: Array<SentMessage> = [];
  readonly attempts: Array<Attempt> = [];
  readonly connects: Array<{ readonly token: string; readonly at: number }> = [];
  /** The hosts of the connections that are open. */
  readonly hosts = new Set<GatewayHost>();
  closes = 0;
  /** How long a repeated nonce gives back the earlier message. */
  nonceMemory = 180_000;
  onSend: SendFault | undefined;
  onConnect: ((host: GatewayHost) => Effect.Effect<void, GatewayTransportError>) | undefined;
  #lastId = 0;

  constructor(id = "fake", maxMessageLength = 100) {
    this.adapter = {
      id,
      label: id,
      secretKey: `${id}:token`,
      maxMessageLength,
      connect: (host) => this.#connect(host),
    };
    this.plugin = {
      id,
      settings: [{ key: "token", label: "Token", type: "secret" }],
      chatAdapters: [this.adapter],
    };
  }

  get host(): GatewayHost {
    const [host] = this.hosts;
    if (!host) throw new Error("No connection is open.");
    return host;
  }

  /** Someone writes, by default the owner in their DM. The gateway hears nothing of it yet. */
  write(text: string, fields: Partial<GatewayMessage> = {}): Effect.Effect<GatewayMessage> {
    return Effect.map(Clock.currentTimeMillis, (sentAt) => {
      const channelId = fields.channelId ?? FakePlatform.directChannel;
      return {
        id: this.#nextId(),
        channelId,
        senderId: FakePlatform.owner,
        text,
        isDirectMessage: channelId === FakePlatform.directChannel,
        hasAttachments: false,
        sentAt,
        ...fields,
      };
    });
  }

  /** Hands a message to whichever connection is open. */
  deliver(message: GatewayMessage): Effect.Effect<void, StoreError> {
    return Effect.suspend(() =>
      Effect.forEach([...this.hosts], (host) => host.onMessage(message), { discard: true }),
    );
  }

  texts(channelId?: string): Array<string> {
    return this.sent
      .filter((sent) => (channelId ?? sent.channelId) === sent.channelId)
      .map((sent) => sent.text);
  }

  #nextId(): string {
    return String(++this.#lastId);
  }

  #connect(host: GatewayHost): ReturnType<ChatAdapter["connect"]> {
    return Effect.gen({ self: this }, function* () {
      this.connects.push({ token: Redacted.value(host.token), at: yield* Clock.currentTimeMillis });
      yield* Effect.acquireRelease(
        Effect.sync(() => this.hosts.add(host)),
        () => Effect.sync(() => this.hosts.delete(host)),
      );
      yield* this.onConnect?.(host) ?? Effect.void;
      return {
        send: (message) => this.#send(message),
        close: Effect.sync(() => void this.closes++),
      } satisfies GatewayConnection;
    });
  }

  #send(message: OutboundMessage): Effect.Effect<string, GatewayTransportError> {
    const accept = Effect.map(Clock.currentTimeMillis, (at) => {
      const earlier = this.sent.findLast((sent) => sent.nonce === message.nonce);
      if (earlier && at - earlier.at < this.nonceMemory) return earlier.id;
      const id = this.#nextId();
      this.sent.push({ ...message, id, at });
      return id;
    });
    return Effect.flatMap(Clock.currentTimeMillis, (at) => {
      this.attempts.push({ ...message, at });
      return this.onSend?.(message, accept) ?? accept;
    });
  }
}
