/** Fetches a message's files as soon as it is stored, before their addresses can expire, and hands them to the bot. */
import { Context, Effect, Layer, Result } from "effect";
import { GatewayTransportError, type InboundFile } from "../adapter.ts";
import { type BotFile, type BotInfo, BotsError, type RawFile } from "../bots.ts";
import { MAX_FILES, MAX_STORED_FILE_BYTES, MAX_STORED_MESSAGE_BYTES, MEBIBYTE } from "../limits.ts";
import { retryStorage } from "../store-error.ts";
import type { Asking, ReceiptFile, Stopped, Unanswered } from "../store/receipt.ts";
import { Store } from "../store/store.ts";
import * as FileNotices from "../text/file-notices.ts";
import type { Notice } from "../text/notices.ts";
import { makeDownloads } from "./files/downloads.ts";
import { withNewFile } from "./files/new-file.ts";
import { promptFiles, takesAnyFile } from "./files/prompt-files.ts";

export interface LoadedFiles {
  readonly files: ReadonlyArray<BotFile>;
  readonly rawFiles: ReadonlyArray<RawFile>;
  /** Quoted files that the bot cannot get. A cause is a clause in plain text, such as "it is a damaged PDF". */
  readonly leftOut: ReadonlyArray<{ readonly name: string; readonly cause: string }>;
}

const NO_FILES: LoadedFiles = { files: [], rawFiles: [], leftOut: [] };

/** Why a file is not at hand. One that is `Unstored` is too large for the database, and can still go to disk. */
interface Missing {
  readonly _tag: "Unstored" | "Unavailable";
  readonly problem: FileNotices.FileProblem;
}

/** `before` is how much of the database the files ahead of it take. */
const sizeProblem = (size: number, before: number): FileNotices.FileProblem | undefined => {
  if (size > MAX_STORED_FILE_BYTES) return FileNotices.tooLarge(MAX_STORED_FILE_BYTES);
  const isOver = before + size > MAX_STORED_MESSAGE_BYTES;
  return isOver ? FileNotices.tooLargeTogether(MAX_STORED_MESSAGE_BYTES) : undefined;
};

/** What can be told before anything is downloaded. A quoted file is never a reason to refuse the message. */
export const noticeForFiles = (files: ReadonlyArray<ReceiptFile>, bot: BotInfo): Notice | undefined => {
  let before = 0;
  for (const [position, { name, size = 0 }] of files.filter((file) => !file.isQuoted).entries()) {
    if (!bot.accepts?.length) return FileNotices.refusal(name, FileNotices.notAccepted("files"));
    if (position >= MAX_FILES) return FileNotices.refusal(name, FileNotices.tooMany());
    const problem = takesAnyFile(bot) ? undefined : sizeProblem(size, before);
    if (problem) return FileNotices.refusal(name, problem);
    before += size;
  }
  return undefined;
};

const make = Effect.gen(function* () {
  const [store, downloads] = yield* Effect.all([Store, makeDownloads]);
  /** What `fetch` has found out, so that `load` does not wait through the same retries. */
  const missing = new WeakMap<ReceiptFile, Missing>();

  /** Bytes that have been stored, until they are collected. Reading them back before then would make a second copy. */
  const lingering = new WeakMap<ReceiptFile, WeakRef<Uint8Array>>();

  const fetchOne = Effect.fnUntraced(function* (
    receipt: Asking,
    file: ReceiptFile,
    position: number,
    before: number,
  ): Effect.fn.Return<Uint8Array | Missing, Stopped> {
    if (position >= MAX_FILES) return { _tag: "Unavailable", problem: FileNotices.tooMany() };
    const known = missing.get(file) ?? (yield* retryStorage(store.fileBytes(receipt.id, position)));
    if (known) return known;
    const declared = sizeProblem(file.size ?? 0, before);
    if (declared) return { _tag: "Unstored", problem: declared };
    const result = yield* Effect.result(downloads.toMemory(receipt, file, MAX_STORED_FILE_BYTES));
    if (Result.isSuccess(result)) {
      const problem = sizeProblem(result.success.length, before);
      if (problem) return { _tag: "Unstored", problem };
      return yield* Effect.as(
        retryStorage(store.saveFile(receipt.id, position, result.success)),
        result.success,
      );
    }
    const { failure } = result;
    if (failure._tag === "Stopped") return yield* failure;
    if (failure._tag === "TooLarge")
      return { _tag: "Unstored", problem: FileNotices.tooLarge(MAX_STORED_FILE_BYTES) };
    // An adapter that ignores `onBytes` refuses a file of unknown size like any other once it is over the limit.
    const mayBeLarge = failure.permanent && file.size === undefined && failure.status === undefined;
    return { _tag: mayBeLarge ? "Unstored" : "Unavailable", problem: FileNotices.downloadFailed(failure) };
  });

  /** Gives a function to call for each file of the receipt in turn. It counts what has been stored. */
  const fetcher = (receipt: Asking, atHand?: typeof lingering) => {
    let before = 0;
    return (file: ReceiptFile, position: number): Effect.Effect<Uint8Array | Missing, Stopped> =>
      Effect.tap(
        Effect.suspend(() => {
          const bytes = atHand?.get(file)?.deref();
          return bytes ? Effect.succeed(bytes) : fetchOne(receipt, file, position, before);
        }),
        (found) =>
          Effect.sync(() => {
            if ("problem" in found) return void missing.set(file, found);
            lingering.set(file, new WeakRef(found));
            before += found.length;
          }),
      );
  };

  const saveTo = Effect.fnUntraced(
    function* (receipt: Asking, file: ReceiptFile, position: number, path: string) {
      const bytes =
        lingering.get(file)?.deref() ?? (yield* retryStorage(store.fileBytes(receipt.id, position)));
      if (!bytes) return yield* downloads.toDisk(receipt, file, path);
      yield* withNewFile(path, (write) => write(bytes) ?? Effect.void);
    },
    Effect.catchTag("GatewayTransportError", FileNotices.downloadFailed),
    (saving, _receipt, { name }) =>
      Effect.mapError(saving, (error) => {
        if (error._tag === "Stopped") return new BotsError({ reason: "cancelled", message: error.reason });
        const { text, reason } = FileNotices.refusal(name, error);
        return new BotsError({ reason: "failed", message: reason, advice: text });
      }),
  );

  return {
    download: (
      receipt: Unanswered,
      file: InboundFile,
      maxBytes: number,
    ): Effect.Effect<Uint8Array, GatewayTransportError | Stopped> =>
      Effect.catchTag(
        downloads.toMemory(receipt, file, maxBytes),
        "TooLarge",
        () =>
          new GatewayTransportError({ message: `It is over ${maxBytes / MEBIBYTE} MiB.`, permanent: true }),
      ),

    /** Stores those that fit and are not stored yet. What goes wrong is left for `load` to tell. */
    fetch: Effect.fnUntraced(function* (receipt: Asking): Effect.fn.Return<void, Stopped> {
      if (receipt.files.length === 0) return;
      const fetchNext = fetcher(receipt);
      for (const [position, file] of receipt.files.entries()) {
        const found = yield* fetchNext(file, position);
        if ("problem" in found && found._tag === "Unavailable" && !file.isQuoted) return;
      }
    }),

    /** Gives a notice if the bot cannot get one of the owner's own files. */
    load: Effect.fnUntraced(function* (
      receipt: Asking,
      bot: BotInfo,
    ): Effect.fn.Return<Notice | LoadedFiles, Stopped> {
      if (receipt.files.length === 0) return NO_FILES;
      const [fetchNext, toPromptFile] = [fetcher(receipt, lingering), promptFiles(bot)];
      const files: Array<BotFile> = [];
      const rawFiles: Array<RawFile> = [];
      const leftOut: Array<LoadedFiles["leftOut"][number]> = [];
      for (const [position, file] of receipt.files.entries()) {
        const { name, isQuoted } = file;
        const found = yield* fetchNext(file, position);
        const result = yield* Effect.result("problem" in found ? found.problem : toPromptFile(file, found));
        const canBeSaved = !("problem" in found) || found._tag === "Unstored";
        if (Result.isSuccess(result)) files.push(result.success);
        else if (canBeSaved && takesAnyFile(bot))
          rawFiles.push({ name, isQuoted, saveTo: (path) => saveTo(receipt, file, position, path) });
        else if (isQuoted) leftOut.push({ name, cause: result.failure.reason });
        else return FileNotices.refusal(name, result.failure);
      }
      return { files, rawFiles, leftOut };
    }),
  };
});

export class Files extends Context.Service<Files>()("crumble/Files", { make }) {
  static readonly layer = Layer.effect(this, make);
}
