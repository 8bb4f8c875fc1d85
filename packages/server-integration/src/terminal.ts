/** The adapter for the terminal that the command runs in. Its owner is whoever runs the command. */
import { randomUUID } from "node:crypto";
import { clearLine, createInterface, cursorTo } from "node:readline";
import {
  type ChatAdapter,
  type GatewayHost,
  GatewayTransportError,
  type OutboundMessage,
} from "@crumble/gateway/adapter";
import { type AdapterConfig, defaultAdapterConfig } from "@crumble/gateway/adapter-config";
import type { BotInfo } from "@crumble/gateway/bots";
import type { CrumblePlugin } from "@crumble/gateway/plugins";
import { insist } from "@crumble/gateway/store-error";
import { Effect, Latch, type Scope } from "effect";
import { plainText } from "./plain-text.ts";

export const TERMINAL_ID = "terminal";
const OWNER_ID = "owner";

/** Of the terminal's configuration, only the routing is the owner's to choose. */
export const terminalConfig = (
  stored: AdapterConfig | undefined,
  bots: ReadonlyArray<BotInfo>,
): AdapterConfig => {
  const defaultBotId = stored?.defaultBotId ?? bots.find((bot) => bot.enabled)?.id;
  return {
    ...defaultAdapterConfig,
    enabled: true,
    ownerId: OWNER_ID,
    allowDirectMessages: true,
    aliases: stored?.aliases ?? {},
    ...(defaultBotId !== undefined && { defaultBotId }),
  };
};

export interface TerminalStreams {
  readonly input: NodeJS.ReadableStream & { readonly isTTY?: boolean };
  readonly output: NodeJS.WritableStream & { readonly isTTY?: boolean };
}

export interface Terminal {
  readonly plugin: CrumblePlugin;
  /** Ends when the input has ended and each of its lines has been handed to the gateway. */
  readonly inputEnded: Effect.Effect<void>;
}

/** Each line of the input is a message. The reader outlives a connection, so that no line is dropped. */
export const openTerminal = Effect.fnUntraced(function* ({
  input,
  output,
}: TerminalStreams): Effect.fn.Return<Terminal, never, Scope.Scope> {
  const interactive = input.isTTY === true && output.isTTY === true;
  const reader = yield* Effect.acquireRelease(
    Effect.sync(() => createInterface({ input, crlfDelay: Infinity, ...(interactive && { output }) })),
    (open) => Effect.sync(() => open.close()),
  );
  // Line editing takes Ctrl-C as a key, so the signal has to be raised by hand.
  reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  let prompting = interactive;
  reader.on("close", () => (prompting = false));
  const prompt = (): void => {
    if (prompting) reader.prompt(true);
  };
  const lines = reader[Symbol.asyncIterator]();
  const ended = Latch.makeUnsafe();

  /** The reply that rejects each open request for approval, by the ID of its message. */
  const rejections = new Map<string, string>();
  const asked = Latch.makeUnsafe();

  const say = (host: GatewayHost, text: string): Effect.Effect<void> =>
    insist(
      host.onMessage({
        id: randomUUID(),
        channelId: TERMINAL_ID,
        senderId: OWNER_ID,
        text,
        isDirectMessage: true,
        hasAttachments: false,
      }),
    );

  const readLines = Effect.fnUntraced(function* (host: GatewayHost): Effect.fn.Return<never> {
    while (true) {
      prompt();
      const line = yield* Effect.promise(() => lines.next());
      if (line.done) break;
      if (line.value.trim() !== "") yield* say(host, line.value);
    }
    yield* ended.open;
    // Nobody can answer any more, and a script is not to wait until its requests expire.
    while (true) {
      yield* Effect.andThen(asked.await, asked.close);
      for (const [messageId, rejection] of rejections) {
        rejections.delete(messageId);
        yield* say(host, rejection);
      }
    }
  });

  const print = (text: string): Effect.Effect<void, GatewayTransportError> =>
    Effect.callback((resume) => {
      if (prompting) {
        cursorTo(output, 0);
        clearLine(output, 0);
      }
      output.write(`${plainText(text)}\n`, (error) => {
        const message = "The terminal's output is closed. The answer is in the transcript.";
        resume(error ? Effect.fail(new GatewayTransportError({ message, permanent: true })) : Effect.void);
      });
      prompt();
    });

  const send = ({ text, nonce, buttons }: OutboundMessage): Effect.Effect<string, GatewayTransportError> =>
    Effect.map(print(text), () => {
      const rejection = buttons?.find(({ style }) => style === "negative");
      if (rejection) {
        rejections.set(nonce, rejection.value);
        asked.openUnsafe();
      }
      return nonce;
    });

  const adapter: ChatAdapter = {
    id: TERMINAL_ID,
    label: "Terminal",
    maxMessageLength: 1_000_000,
    connect: Effect.fnUntraced(function* (host: GatewayHost) {
      yield* host.onStatus("connected");
      yield* Effect.forkScoped(readLines(host));
      return {
        send,
        // What is printed stays. Without `remove` there are no previews, so an edit only ever closes a request.
        edit: ({ messageId }) => Effect.sync(() => void rejections.delete(messageId)),
        close: Effect.void,
      };
    }),
  };
  return { plugin: { id: TERMINAL_ID, chatAdapters: [adapter] }, inputEnded: ended.await };
});
