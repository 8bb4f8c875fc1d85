/** Tells what a file is from its bytes. Its name and label say little: TypeScript, for one, is labelled as video. */
import { isUtf8 } from "node:buffer";
import { Effect } from "effect";
import type { WASMagic } from "wasmagic";
import { type FileProblem, readerFailed } from "../../text/file-notices.ts";

export interface FileType {
  readonly kind: "text" | "image" | "pdf" | "other";
  readonly mediaType: string;
  readonly charset: string;
}

/** libmagic runs on the server's thread, and its patterns for text take long on more. */
const SAMPLE_BYTES = 4096;
/** libmagic calls anything shorter than two bytes binary, an empty file too. */
const PADDING = Buffer.from("\n\n");
const IMAGES = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);
/** From libmagic's names to those of `TextDecoder`. A file that starts as ASCII most likely goes on as UTF-8. */
const ENCODINGS = new Map([
  ["us-ascii", "utf-8"],
  ["utf-8", "utf-8"],
  ["utf-16le", "utf-16le"],
  ["utf-16be", "utf-16be"],
  ["iso-8859-1", "windows-1252"],
  ["unknown-8bit", "windows-1252"],
]);

/** It takes 40 MB, so it is loaded on first use and left to the garbage collector afterwards. */
let loaded: WeakRef<WASMagic> | undefined;

export const loadLibmagic = async (): Promise<WASMagic> => {
  const kept = loaded?.deref();
  if (kept) return kept;
  const { WASMagic, WASMagicFlags } = await import("wasmagic");
  const libmagic = await WASMagic.create({ flags: WASMagicFlags.MIME_TYPE | WASMagicFlags.MIME_ENCODING });
  loaded = new WeakRef(libmagic);
  return libmagic;
};

const kindOf = (mediaType: string, charset: string): FileType["kind"] => {
  if (mediaType === "application/pdf") return "pdf";
  if (ENCODINGS.has(charset)) return "text";
  return IMAGES.has(mediaType) ? "image" : "other";
};

/** The start of a file. Half a UTF-8 character at its end would make libmagic take the text for Windows-1252. */
const sampleOf = (bytes: Uint8Array): Buffer => {
  if (bytes.length <= SAMPLE_BYTES) return Buffer.concat([bytes, PADDING]);
  let end = SAMPLE_BYTES;
  // Up to three bytes follow a character's first, and each starts with the bits 10.
  while (end < SAMPLE_BYTES + 3 && (bytes[end] ?? 0) >> 6 === 0b10) end++;
  return Buffer.from(bytes.subarray(0, end));
};

const PLAIN_TEXT: FileType = { kind: "text", mediaType: "text/plain", charset: "utf-8" };

/** Source code, logs and notes leave no doubt, so they do not cost libmagic's memory. A PDF can be all text too. */
const isPlainText = (sample: Buffer): boolean =>
  isUtf8(sample) && !/[^\P{Cc}\t\n\r]|%PDF/u.test(sample.toString());

export const typeOf = (bytes: Uint8Array): Effect.Effect<FileType, FileProblem> =>
  Effect.tryPromise(async () => {
    const sample = sampleOf(bytes);
    if (isPlainText(sample)) return PLAIN_TEXT;
    const [name = "", charset = ""] = (await loadLibmagic()).detect(sample).split("; charset=");
    // An animated PNG is a valid still one too, and models know it by that name only.
    const mediaType = name === "image/apng" ? "image/png" : name;
    return { kind: kindOf(mediaType, charset), mediaType, charset };
  }).pipe(
    Effect.tapError(({ cause }) => Effect.logError(`A file's kind could not be told: ${String(cause)}`)),
    Effect.mapError(readerFailed),
  );

export const textOf = (bytes: Uint8Array, { charset }: FileType): string =>
  new TextDecoder(ENCODINGS.get(charset)).decode(bytes);
