/** The command that delivers a script's text or file. */
import { once } from "node:events";
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import type { Attachment, ChatAdapter } from "@crumble/gateway/adapter";
import { MAX_ANSWER_LENGTH } from "@crumble/gateway/limits";
import { whyNotSendable } from "@crumble/gateway/text/attachment";
import { Effect, Option } from "effect";
import { Command, Flag } from "effect/cli";
import { errorText, HostError } from "../host-error.ts";
import { findAdapter } from "../operations/adapters.ts";
import { queueMessage } from "../operations/outbox.ts";
import { account, adapterArgument, toggle } from "./flags.ts";
import { readText, tell } from "./io.ts";
import { tellQueued } from "./recovery-commands.ts";

/** UTF-8 takes up to three bytes for one unit of a string's length. */
const MAX_TEXT_BYTES = 3 * MAX_ANSWER_LENGTH;

const TEXT_WAIT_SECONDS = 2;

const standardInput = readText("standard input", () => process.stdin, MAX_TEXT_BYTES);

const requiredText = Effect.gen(function* () {
  if (process.stdin.isTTY) yield* tell("Type the message, then Ctrl-D on a line of its own.");
  return yield* standardInput;
});

/** Some schedulers give a command a pipe that they never write to or close. */
const optionalText = Effect.gen(function* () {
  if (process.stdin.isTTY) return "";
  const begun = Effect.ignore(Effect.tryPromise((signal) => once(process.stdin, "readable", { signal })));
  if (Option.isSome(yield* Effect.timeoutOption(begun, TEXT_WAIT_SECONDS * 1000))) {
    return process.stdin.readableLength === 0 ? "" : yield* standardInput;
  }
  yield* tell(`Standard input was silent for ${TEXT_WAIT_SECONDS} seconds, so the file goes without text.`);
  return "";
});

const readAttachment = Effect.fnUntraced(function* (
  adapter: ChatAdapter,
  path: string,
): Effect.fn.Return<Attachment, HostError> {
  const refuse = (cause: string): HostError => new HostError({ message: `Cannot send ${path}: ${cause}.` });
  const stats = yield* Effect.tryPromise({
    try: () => stat(path),
    catch: (error) => refuse(errorText(error)),
  });
  if (stats.isDirectory()) return yield* refuse("it is a folder. Pack it into one file first");
  if (!stats.isFile()) return yield* refuse("it is not a regular file. Save it to one first");
  const unsendable = whyNotSendable(adapter, stats.size);
  if (unsendable) return yield* refuse(unsendable);
  // It may have grown since, so `Outbox.send` checks its size again.
  const bytes = yield* Effect.tryPromise({
    try: () => readFile(path),
    catch: (error) => refuse(errorText(error)),
  });
  return { name: basename(path), bytes };
});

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
    paths: Flag.String("file").pipe(
      Flag.withMetavar("PATH"),
      Flag.withDescription("A file to deliver; text that is piped in goes before it"),
      Flag.atMost(1),
    ),
  },
  Effect.fnUntraced(function* ({ adapterId, channel, markdown, paths: [path] }) {
    const { adapter } = yield* findAdapter(adapterId);
    const file = path === undefined ? undefined : yield* readAttachment(adapter, path);
    const text = (yield* file ? optionalText : requiredText).replaceAll("\r\n", "\n");
    const channelId = Option.getOrUndefined(channel)?.trim();
    yield* tellQueued(yield* queueMessage({ adapter, text, channelId, markdown, file }));
  }),
).pipe(Command.provide(account), Command.withDescription("Deliver standard input or a file to the owner"));
