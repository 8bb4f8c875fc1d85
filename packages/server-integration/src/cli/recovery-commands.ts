/** The commands that deliver on request, and the one that takes a copy. */
import { existsSync } from "node:fs";
import { MAX_ANSWER_LENGTH } from "@crumble/gateway/limits";
import { Effect, Option } from "effect";
import { Argument, Command, Flag } from "effect/cli";
import { databaseIn } from "../account/data-folder.ts";
import { HostError } from "../host-error.ts";
import { findAdapter, reconnectAdapter } from "../operations/adapters.ts";
import { backUp } from "../operations/backup.ts";
import { queueAgain, queueFailed, queueText } from "../operations/outbox.ts";
import type { Queued } from "../operations/schemas.ts";
import { account, adapterArgument, DataDir, toggle } from "./flags.ts";
import { readText, tell } from "./io.ts";

/** UTF-8 takes up to three bytes for one unit of a string's length. */
const MAX_TEXT_BYTES = 3 * MAX_ANSWER_LENGTH;

const tellQueued = ({ receiptIds, outlook }: Queued): Effect.Effect<void> =>
  receiptIds.length === 0
    ? tell("No failed delivery can be retried.")
    : tell(`Queued: ${receiptIds.map((id) => `#${id}`).join(", ")}.`, outlook);

const receiptId = (description: string): Argument.Argument<number> =>
  Argument.String("ID").pipe(
    Argument.withDescription(description),
    Argument.filter(
      (text) => /^#?\d{1,15}$/.test(text),
      () => "a number from the status, such as 12",
    ),
    Argument.map((text) => Number(text.replace("#", ""))),
  );

export const send = Command.make(
  "send",
  {
    adapterId: adapterArgument,
    channel: Flag.String("channel").pipe(
      Flag.withMetavar("ID"),
      Flag.withDescription("An allowed channel; default: the owner's DM"),
      Flag.optional,
    ),
    markdown: toggle("markdown", "Read the text as Markdown; default: show it as it is"),
  },
  Effect.fnUntraced(function* ({ adapterId, channel, markdown }) {
    const { adapter } = yield* findAdapter(adapterId);
    if (process.stdin.isTTY) yield* tell("Type the message, then Ctrl-D on a line of its own.");
    const text = yield* readText("standard input", () => process.stdin, MAX_TEXT_BYTES);
    const channelId = Option.getOrUndefined(channel)?.trim();
    yield* tellQueued(
      yield* queueText({ adapter, text: text.replaceAll("\r\n", "\n"), channelId, markdown }),
    );
  }),
).pipe(Command.provide(account), Command.withDescription("Deliver standard input to the owner"));

export const retry = Command.make(
  "retry",
  { id: Argument.optional(receiptId("A failed message's number in the status; default: all")) },
  ({ id }) => Effect.flatMap(queueFailed(Option.getOrUndefined(id)), tellQueued),
).pipe(
  Command.provide(account),
  Command.withDescription("Deliver the rest of a failed answer, without asking the bot again"),
);

export const again = Command.make(
  "again",
  { id: receiptId("A failed turn's number in the status") },
  ({ id }) => Effect.flatMap(queueAgain(id), tellQueued),
).pipe(Command.provide(account), Command.withDescription("Ask a bot again what it could not answer"));

export const reconnect = Command.make("reconnect", { adapterId: adapterArgument }, ({ adapterId }) =>
  Effect.andThen(
    reconnectAdapter(adapterId),
    tell('It is connecting anew. "crumble-gateway status" shows the result.'),
  ),
).pipe(
  Command.provide(account),
  Command.withDescription("Connect to a platform now, without waiting for the next try"),
);

export const backup = Command.make(
  "backup",
  {
    folder: Argument.String("DIR").pipe(
      Argument.withDescription("A new or empty folder"),
      Argument.filter(
        (path) => path !== "",
        () => "the path of a folder",
      ),
    ),
  },
  Effect.fnUntraced(function* ({ folder }) {
    const source = yield* DataDir;
    // Opening a mistyped folder would make an empty database, and a copy of that would pass for a backup.
    if (!existsSync(databaseIn(source))) {
      return yield* new HostError({
        message: `No backup was made. ${source} holds no data: check --data-dir.`,
      });
    }
    const notes = yield* Effect.provide(backUp(folder), account);
    yield* tell(`The backup is in ${folder}. It can open your secrets, so keep it private.`, ...notes);
  }),
).pipe(Command.withDescription("Copy the database and its key, also while the server runs"));
