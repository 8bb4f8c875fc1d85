/** What commands read and print. Results go to standard output, and everything else to standard error. */
import { isUtf8 } from "node:buffer";
import type { Readable } from "node:stream";
import * as NodeStream from "@effect/platform-node/NodeStream";
import { Cause, Effect, Logger } from "effect";
import { errorText, HostError } from "../host-error.ts";
import { plainText } from "../plain-text.ts";

/** Waits for the write, so that the process can exit right after it without cutting a pipe short. */
const writeLine = (stream: NodeJS.WriteStream, text: string): Effect.Effect<void> =>
  Effect.callback((resume) => {
    stream.write(`${plainText(text)}\n`, () => resume(Effect.void));
  });

export const print = (text: string): Effect.Effect<void> => writeLine(process.stdout, text);

export const tell = (...lines: ReadonlyArray<string>): Effect.Effect<void> =>
  writeLine(process.stderr, lines.join("\n"));

export const stderrLogger: Logger.Logger<unknown, void> = Logger.make(
  ({ cause, date, logLevel, message }) => {
    const parts = [message, cause.reasons.length > 0 ? Cause.pretty(cause) : []].flat();
    process.stderr.write(`${date.toISOString()} ${logLevel.toUpperCase()} ${plainText(parts.join(" "))}\n`);
  },
);

export const jsonLogger: Logger.Logger<unknown, void> = Logger.map(
  Logger.formatJson,
  (line) => void process.stderr.write(`${line}\n`),
);

const unreadable = (name: string, cause: string): HostError =>
  new HostError({ message: `Cannot read ${name}: ${cause}.` });

const readBytes = (
  name: string,
  open: () => Readable,
  maxBytes: number,
): Effect.Effect<Uint8Array, HostError> =>
  NodeStream.toUint8Array(open, {
    maxBytes,
    onError: (error) =>
      unreadable(
        name,
        error instanceof NodeStream.MaxBytesError
          ? `it is larger than ${Math.floor(maxBytes / 1024)} KiB`
          : errorText(error),
      ),
  });

/** All of a stream as UTF-8 text, without a byte order mark. */
export const readText = (
  name: string,
  open: () => Readable,
  maxBytes: number,
): Effect.Effect<string, HostError> =>
  readBytes(name, open, maxBytes).pipe(
    Effect.filterOrFail(isUtf8, () => unreadable(name, "it is not UTF-8 text. Save it as UTF-8")),
    Effect.map((bytes) => new TextDecoder().decode(bytes)),
  );
