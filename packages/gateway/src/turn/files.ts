/** Fetches a message's files as soon as it is stored, before their addresses can expire, and reads them for the bot. */
import { isUtf8 } from "node:buffer";
import { Effect, Schedule, Semaphore } from "effect";
import type { InboundFile } from "../abilities.ts";
import type { Access } from "../connection/access.ts";
import type { GatewayTransportError } from "../adapter.ts";
import type { BotFile, BotInfo } from "../bots.ts";
import type { Connection } from "../connection/connection.ts";
import { MAX_FILES, MAX_IMAGE_BYTES, MAX_MESSAGE_FILE_BYTES, MAX_TEXT_FILE_BYTES } from "../limits.ts";
import * as Notices from "../text/notices.ts";
import { questionIdOf, type Receipt, type Stopped } from "../store/receipt.ts";
import { retryStorage } from "../store-error.ts";
import { Store } from "../store/store.ts";

export interface Files {
  /** Stores those that are not stored yet. Gives a notice if one cannot be used. */
  readonly fetch: (receipt: Receipt) => Effect.Effect<Notices.Notice | undefined, Stopped>;
  readonly load: (receipt: Receipt) => Effect.Effect<ReadonlyArray<BotFile>>;
}

/** Each download is held in memory until it is stored. */
const DOWNLOADS_AT_ONCE = 4;
const downloadRetry = {
  while: (error: GatewayTransportError | Stopped): boolean => error._tag !== "Stopped" && !error.permanent,
  // About ten minutes. Attempts are counted, and not time, since waiting for a connection is no attempt.
  schedule: Schedule.min([Schedule.exponential("2 seconds"), Schedule.spaced("10 seconds")]).pipe(
    Schedule.upTo({ times: 60 }),
  ),
};

const IMAGE = /(?:^image\/|\.)(png|jpe?g|gif|webp)(?:;|$)/i;

/** Anything else may be text, whatever its label: a paste has no media type, and TypeScript is labelled video. */
const imageType = ({ name, mediaType }: InboundFile): string | undefined => {
  const format = IMAGE.exec(mediaType ?? name)?.[1]?.toLowerCase();
  return format && `image/${format === "jpg" ? "jpeg" : format}`;
};

const maxBytes = (file: InboundFile): number => (imageType(file) ? MAX_IMAGE_BYTES : MAX_TEXT_FILE_BYTES);

/** What can be told before anything is downloaded. */
export const objectionTo = (files: ReadonlyArray<InboundFile>, bot: BotInfo): Notices.Notice | undefined => {
  const total = files.reduce((sum, file) => sum + (file.size ?? 0), 0);
  const unusable = files.find((file) => (file.size ?? 0) > maxBytes(file));
  if (unusable) return Notices.unusableFile(unusable.name);
  if (files.length > MAX_FILES || total > MAX_MESSAGE_FILE_BYTES) return Notices.tooManyFiles;
  const refused = files.find((file) => !bot.accepts?.includes(imageType(file) ? "image" : "text"));
  return refused && Notices.fileNotAccepted(refused.name);
};

export const make = Effect.fnUntraced(function* (
  access: Access,
  connection: Connection,
): Effect.fn.Return<Files, never, Store> {
  const store = yield* Store;
  const downloads = Semaphore.makeUnsafe(DOWNLOADS_AT_ONCE);

  const download = Effect.fnUntraced(function* (
    receipt: Receipt,
    file: InboundFile,
  ): Effect.fn.Return<Uint8Array | undefined, GatewayTransportError | Stopped> {
    const session = yield* connection.session;
    yield* access.permit(receipt);
    const { download: request } = session.connection;
    const wanted = {
      channelId: receipt.channelId,
      messageId: questionIdOf(receipt),
      file,
      maxBytes: maxBytes(file),
    };
    return request && (yield* session.transfer((onProgress) => request({ ...wanted, onProgress })));
  }, downloads.withPermit);

  return {
    fetch: Effect.fnUntraced(
      function* (receipt) {
        const sizes = yield* retryStorage(store.fileSizes(receipt.id));
        let total = sizes.reduce((sum, size) => sum + size, 0);
        for (const [position, file] of (receipt.files ?? []).entries()) {
          if (position < sizes.length) continue;
          const bytes = yield* Effect.retry(download(receipt, file), downloadRetry);
          if (!bytes) return Notices.unsupportedAttachment;
          const isUsable =
            bytes.length <= maxBytes(file) && (imageType(file) || (isUtf8(bytes) && !bytes.includes(0)));
          if (!isUsable) return Notices.unusableFile(file.name);
          if ((total += bytes.length) > MAX_MESSAGE_FILE_BYTES) return Notices.tooManyFiles;
          yield* retryStorage(store.saveFile(receipt.id, position, bytes));
        }
        return undefined;
      },
      Effect.catchTag("GatewayTransportError", (error) =>
        Effect.succeed(Notices.downloadFailed(error.message)),
      ),
    ),

    load: ({ id, files }) =>
      Effect.map(files ? retryStorage(store.files(id)) : Effect.succeed([]), (contents) =>
        (files ?? []).map((file, position): BotFile => {
          const { name } = file;
          const bytes = contents[position] ?? new Uint8Array();
          const mediaType = imageType(file);
          return mediaType
            ? { kind: "image", name, mediaType, bytes }
            : { kind: "text", name, text: new TextDecoder().decode(bytes) };
        }),
      ),
  };
});
