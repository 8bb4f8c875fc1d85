/** Gets a file from the platform, into memory or onto disk, and tries again while the platform is failing. */
import { Data, Deferred, Effect, Schedule, Semaphore } from "effect";
import { GatewayTransportError } from "../../adapter.ts";
import { Access } from "../../connection/access.ts";
import { Waits } from "../../connection/waits.ts";
import { Attempts } from "../../delivery/attempts.ts";
import { MEBIBYTE } from "../../limits.ts";
import type { ReceiptFile, Stopped, Unanswered } from "../../store/receipt.ts";
import { doubling } from "../../support/schedules.ts";
import type { FileProblem } from "../../text/file-notices.ts";
import { withNewFile } from "./new-file.ts";

export class TooLarge extends Data.TaggedError("TooLarge") {}

type Failure = GatewayTransportError | Stopped;

const IN_MEMORY_AT_ONCE = 4;
/** About ten minutes. Attempts are counted, and not time, since waiting for a connection is no attempt. */
const RETRIES = 60;
/** The owner's message can do without a quoted file, so it waits only seconds for one. */
const QUOTED_RETRIES = 2;
/** Bytes that an adapter may pass on beyond a limit. Its own error would not say that size was the cause. */
const OVERRUN = MEBIBYTE;

export const makeDownloads = Effect.gen(function* () {
  const [access, attempts, waits] = yield* Effect.all([Access, Attempts, Waits]);
  const inMemory = Semaphore.makeUnsafe(IN_MEMORY_AT_ONCE);

  /** One attempt. `take` gets the bytes in order, and ends the attempt by giving an error. */
  const stream = Effect.fnUntraced(function* <E>(
    receipt: Unanswered,
    file: ReceiptFile,
    maxBytes: number,
    take: (bytes: Uint8Array) => E | undefined,
  ): Effect.fn.Return<void, Failure | E> {
    const { connection, transfer } = yield* attempts.sessionFor(receipt);
    yield* access.permit(receipt);
    const { download } = connection;
    if (!download)
      return yield* new GatewayTransportError({ message: "This adapter fetches no files.", permanent: true });
    const ended = Deferred.makeUnsafe<void, Failure | E>();
    const onBytes = (bytes: Uint8Array): void => {
      // An adapter may still call this after its attempt is over, when the file has been closed.
      const error = Deferred.isDoneUnsafe(ended) ? undefined : take(bytes);
      if (error) Deferred.doneUnsafe(ended, Effect.fail(error));
    };
    const { channelId } = receipt.chat;
    const wanted = { channelId, messageId: receipt.pieces[0].message.id, file, maxBytes, onBytes };
    const transferring = Effect.map(
      transfer((onProgress) => download({ ...wanted, onProgress })),
      onBytes,
    );
    yield* Effect.raceFirst(Deferred.await(ended), Deferred.into(transferring, ended));
    return yield* Deferred.await(ended);
  });

  const persist = <A, E>({ id }: Unanswered, { isQuoted }: ReceiptFile, attempt: Effect.Effect<A, E>) =>
    waits.during(
      id,
      "download",
      Effect.retry(attempt, {
        while: (error: E) => error instanceof GatewayTransportError && !error.permanent,
        schedule: Schedule.upTo(doubling("2 seconds", "10 seconds"), {
          times: isQuoted ? QUOTED_RETRIES : RETRIES,
        }),
      }),
    );

  return {
    toMemory: (
      receipt: Unanswered,
      file: ReceiptFile,
      maxBytes: number,
    ): Effect.Effect<Uint8Array, Failure | TooLarge> => {
      const attempt = Effect.gen(function* () {
        // With room for the size that the platform has stated, the pieces need not be kept and then joined.
        let room = Buffer.alloc(Math.min(Math.max(Math.floor(file.size || 0), 0), maxBytes));
        let size = 0;
        yield* stream(receipt, file, maxBytes + OVERRUN, (bytes) => {
          const end = size + bytes.length;
          if (end > maxBytes) return new TooLarge();
          if (end > room.length) room = Buffer.concat([room], Math.min(2 * end, maxBytes));
          room.set(bytes, size);
          return void (size = end);
        });
        return room.subarray(0, size);
      });
      return persist(receipt, file, inMemory.withPermit(attempt));
    },

    toDisk: (
      receipt: Unanswered,
      file: ReceiptFile,
      path: string,
    ): Effect.Effect<void, Failure | FileProblem> =>
      persist(
        receipt,
        file,
        withNewFile(path, (write) => stream(receipt, file, Number.MAX_SAFE_INTEGER, write)),
      ),
  };
});
