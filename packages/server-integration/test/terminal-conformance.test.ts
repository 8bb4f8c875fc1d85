import { PassThrough, Writable } from "node:stream";
import { testAdapter } from "@crumble/gateway/testing/conformance";
import { it } from "@effect/vitest";
import { Effect, Exit, Scope } from "effect";
import { openTerminal, TERMINAL_ID, terminalConfig } from "../src/terminal.ts";

const harness = async () => {
  const printed = [];
  const input = new PassThrough();
  const output = new Writable({
    write: (chunk, _encoding, done) => {
      printed.push(String(chunk));
      done();
    },
  });
  const scope = Scope.makeUnsafe();
  const { plugin } = await Effect.runPromise(Scope.provide(openTerminal({ input, output }), scope));
  const [adapter] = plugin.chatAdapters;

  // A screen has no IDs, so a message is whatever was printed during the last call about it.
  const shown = new Map();
  const note = (id) =>
    Effect.sync(() => {
      const text = printed.splice(0).join("").replace(/\n$/, "");
      shown.set(id, { id, channelId: TERMINAL_ID, text, canPing: false });
    });
  const watched = (connection) => ({
    ...connection,
    send: (message) => Effect.tap(connection.send(message), note),
    edit: (message) => Effect.andThen(connection.edit(message), note(message.messageId)),
  });

  return {
    adapter: { ...adapter, connect: (host) => Effect.map(adapter.connect(host), watched) },
    ownerId: terminalConfig(undefined, []).ownerId,
    directChannelId: TERMINAL_ID,
    say: ({ text }) => void input.write(`${text}\n`),
    shown: () => [...shown.values()],
    stop: () => Effect.runPromise(Scope.close(scope, Exit.void)),
  };
};

testAdapter({
  test: it,
  harness,
  abilities: ["edit"],
  lacks: [
    "tokens",
    "connections",
    "channels",
    "mentions",
    "automation",
    "attachments",
    "replies",
    "replays",
    "nonces",
    "send errors",
  ],
});
