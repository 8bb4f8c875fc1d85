/** The Model Context Protocol over one connection. It is a module of its own so that it loads only when an agent connects. */
import type { Socket } from "node:net";
import { Context, Effect, Layer, Schedule, Schema, Sink, Stdio, Stream } from "effect";
import * as McpProtocol from "effect/ai/McpProtocol";
import * as McpSchema from "effect/ai/McpSchema";
import * as McpServer from "effect/ai/McpServer";
import * as Tool from "effect/ai/Tool";
import type { TurnError } from "../backend.ts";
import { CHAT_SERVER } from "../bot-config.ts";

export interface ChatTool<A> {
  readonly name: string;
  readonly description: string;
  /** A struct. */
  readonly input: Schema.Codec<A, unknown>;
  /** A failure's `advice` goes to the agent. It is interrupted if the agent cancels the call, or goes away. */
  readonly run: (input: A) => Effect.Effect<string, TurnError>;
}

/** In characters. A tool's input is a path or a prompt. */
const MAX_MESSAGE_LENGTH = 2 ** 20;

/** Clients give up on a silent call, the least patient after a minute. */
const KEEP_ALIVE = Schedule.spaced("15 seconds");

/** Without these Codex would ask the owner, and the gateway does the asking for its own tools. */
const HINTS = { readOnlyHint: true, destructiveHint: false, openWorldHint: false };

const Metadata = Schema.Struct({ progressToken: McpSchema.ProgressToken });

const toolJson = Schema.decodeUnknownSync(McpSchema.ToolJson);

const resultOf = (text: string, isError: boolean): McpSchema.CallToolResult =>
  new McpSchema.CallToolResult({ content: [{ type: "text", text }], isError });

const register = Effect.fnUntraced(function* ({
  name,
  description,
  input,
  run,
}: ChatTool<unknown>): Effect.fn.Return<void, never, McpServer.McpServer> {
  const server = yield* McpServer.McpServer;
  const keepAlive = Effect.gen(function* () {
    const { requestMetadata } = yield* McpSchema.McpRequestContext;
    if (!Schema.is(Metadata)(requestMetadata)) return;
    const { progressToken } = requestMetadata;
    yield* Stream.runForEach(Stream.fromSchedule(KEEP_ALIVE), (progress) =>
      Effect.ignore(server.notifications["notifications/progress"]({ progressToken, progress })),
    );
  });
  const inputSchema = toolJson(Tool.getJsonSchemaFromSchema(input));
  yield* server.addTool({
    tool: new McpSchema.Tool({ name, description, inputSchema, annotations: HINTS }),
    annotations: Context.empty(),
    handle: (given: unknown) =>
      Effect.forkChild(keepAlive).pipe(
        Effect.andThen(Schema.decodeEffect(input)(given ?? {})),
        Effect.flatMap(run),
        Effect.map((text) => resultOf(text, false)),
        Effect.catchTags({
          SchemaError: ({ message }) => Effect.succeed(resultOf(`The input is not valid. ${message}`, true)),
          TurnError: ({ advice }) => Effect.succeed(resultOf(advice, true)),
        }),
      ),
  });
});

const stdioOf = (socket: Socket): Stdio.Stdio =>
  Stdio.make({
    args: Effect.succeed([]),
    stdin: Stream.ignore(Stream.fromAsyncIterable<Uint8Array, unknown>(socket, (error) => error)),
    stdout: () =>
      Sink.forEach((data: string | Uint8Array) =>
        Effect.callback<void>((resume) => void socket.write(data, () => resume(Effect.void))),
      ),
    stderr: () => Sink.drain,
  });

/** Ends when the client does. */
export const serveTools = (tools: ReadonlyArray<ChatTool<unknown>>, socket: Socket): Effect.Effect<void> =>
  Effect.andThen(
    Effect.forEach(tools, register),
    McpServer.runStdio({
      name: CHAT_SERVER,
      version: "1",
      protocols: [
        McpProtocol.v2025_11_25,
        McpProtocol.v2025_06_18,
        McpProtocol.v2025_03_26,
        McpProtocol.v2024_11_05,
      ],
      maxBufferSize: MAX_MESSAGE_LENGTH,
    }),
  ).pipe(
    Effect.provide([Layer.fresh(McpServer.McpServer.layer), Layer.succeed(Stdio.Stdio, stdioOf(socket))]),
    Effect.orDie,
  );
