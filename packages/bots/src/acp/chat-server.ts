/**
 * The MCP server through which an agent reaches its chat.
 *
 * The agent starts a small relay as a stdio server, which every agent supports, and the relay connects to a socket of
 * ours. So there is no port for a web page to call, and no proxy in between. The socket's folder keeps other users out.
 * A secret keeps out other agents, which run as the same user.
 */
import { randomBytes, timingSafeEqual } from "node:crypto";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import type * as Acp from "@agentclientprotocol/sdk";
import { listen, MAX_SOCKET_PATH_BYTES } from "@crumble/gateway/support/listen";
import { Effect, FiberSet, type Scope } from "effect";
import { TurnError } from "../backend.ts";
import { CHAT_SERVER } from "../bot-config.ts";
import type { ChatTool } from "./chat-protocol.ts";
import { privateFolder } from "./private-folder.ts";

export type { ChatTool };

/** It is text so that it survives any bundler. */
const RELAY = [
  "const socket = require('node:net').connect(process.env.CHAT_SOCKET);",
  "socket.write(process.env.CHAT_PASS);",
  "process.stdin.pipe(socket).pipe(process.stdout);",
].join(" ");

/** An agent holds one for each open session. */
const MAX_CONNECTIONS = 64;

const cannotOpen = (error: unknown): TurnError => {
  const message = `The socket for the agent's chat tools could not be opened (${String(error)}).`;
  const advice =
    "The agent's chat tools could not be set up. Start the gateway with TMPDIR set to a folder that it can write to, and that has a short path.";
  return new TurnError({ message, advice });
};

const privateAddress: Effect.Effect<string, TurnError, Scope.Scope> = Effect.gen(function* () {
  if (process.platform === "win32") return `\\\\.\\pipe\\crumble-${randomBytes(16).toString("hex")}`;
  const path = join(yield* privateFolder(cannotOpen), CHAT_SERVER);
  return Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES ? yield* cannotOpen("its path is too long") : path;
});

const loadProtocol = Effect.promise(() => import("./chat-protocol.ts"));

/** Reads no further than the secret's length. */
const beginsWith = (socket: Socket, secret: Buffer): Effect.Effect<boolean> =>
  Effect.callback((resume) => {
    const check = (): void => {
      const given: Buffer | null = socket.read(secret.length);
      if (!given) return;
      socket.off("readable", check);
      resume(Effect.succeed(given.length === secret.length && timingSafeEqual(given, secret)));
    };
    socket.on("readable", check);
  });

/** Serves until the scope closes. The result goes in the `mcpServers` of each session of one agent process. */
export const openChatServer = Effect.fnUntraced(function* (
  // oxlint-disable-next-line typescript/no-explicit-any -- Each tool has an input type of its own.
  tools: ReadonlyArray<ChatTool<any>>,
): Effect.fn.Return<Acp.McpServer, TurnError, Scope.Scope> {
  const path = yield* privateAddress;
  const secret = randomBytes(32).toString("hex");
  const run = yield* FiberSet.makeRuntime();
  const server = createServer((socket) => {
    const serve = Effect.flatMap(loadProtocol, ({ serveTools }) => serveTools(tools, socket));
    const fiber = beginsWith(socket, Buffer.from(secret)).pipe(
      Effect.flatMap((isAdmitted) => (isAdmitted ? serve : Effect.void)),
      Effect.ensuring(Effect.sync(() => socket.destroy())),
      run,
    );
    // An error is always followed by "close".
    socket.on("error", () => {}).on("close", () => fiber.interruptUnsafe());
  });
  server.maxConnections = MAX_CONNECTIONS;
  yield* listen(server, { path }, cannotOpen);
  return {
    name: CHAT_SERVER,
    command: process.execPath,
    args: ["--input-type=commonjs", "--eval", RELAY],
    env: [
      { name: "CHAT_SOCKET", value: path },
      { name: "CHAT_PASS", value: secret },
      // The project's own options, such as a loader, are not meant for the relay.
      { name: "NODE_OPTIONS", value: "" },
    ],
  };
});
