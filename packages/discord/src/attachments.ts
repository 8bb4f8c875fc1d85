/** A message's attachments: how they are described to the gateway, and fetched for it. */
import type { Download } from "@crumble/gateway/abilities";
import type { InboundFile } from "@crumble/gateway/adapter";
import { Effect, Schema } from "effect";
import { messagePath } from "./channels.ts";
import { type DiscordClient, Failure } from "./client.ts";
import { Attachment, type Body, decoder, Message } from "./payloads.ts";

const decodeMessage = decoder(Message, "message");
const isAttachment = Schema.is(Attachment);

const EXPIRED_STATUSES = new Set([401, 403, 404, 410]);

const noFile = (reason: string): Effect.Effect<never, Failure> => Effect.fail(Failure.NoFile({ reason }));

/** The message, and then whatever it forwards. */
export const bodiesOf = (message: Message): ReadonlyArray<Body> => [
  message,
  ...(message.message_snapshots?.map((snapshot) => snapshot.message) ?? []),
];

export const attachmentsOf = ({ attachments = [] }: Body): ReadonlyArray<Attachment> =>
  attachments.filter(isAttachment);

export const toFile = ({ id, filename, content_type, size, url }: Attachment): InboundFile => ({
  name: filename,
  mediaType: content_type ?? undefined,
  size,
  ref: `${id} ${url}`,
});

export const download = Effect.fnUntraced(function* (
  client: DiscordClient,
  apiUrl: string,
  wanted: Download,
): Effect.fn.Return<Uint8Array, Failure> {
  /** Gives nothing when the address has expired. */
  const fetchFrom = Effect.fnUntraced(function* (
    address: string,
  ): Effect.fn.Return<Uint8Array | undefined, Failure> {
    const url = URL.parse(address);
    if (!url || (url.protocol !== "https:" && url.origin !== new URL(apiUrl).origin))
      return yield* noFile("The file's address is not a secure one.");
    const { status, bytes } = yield* client.fetchFile(url, wanted);
    if (bytes || EXPIRED_STATUSES.has(status)) return bytes;
    if (status === 200) return yield* noFile(`The file is larger than ${wanted.maxBytes} bytes.`);
    if (status === 408 || status >= 500)
      return yield* Effect.fail(Failure.Unreachable({ detail: `status ${status} for a file` }));
    return yield* noFile(`Discord answered ${status} for the file.`);
  });

  const [, attachmentId, address = ""] = /^(\d+) (.*)$/.exec(wanted.file.ref) ?? [];
  const bytes = yield* fetchFrom(address);
  if (bytes) return bytes;

  const path = yield* messagePath(wanted);
  const message = yield* decodeMessage(yield* client.request({ method: "GET", path }));
  const fresh = bodiesOf(message)
    .flatMap(attachmentsOf)
    .find(({ id }) => id === attachmentId);
  return (fresh && (yield* fetchFrom(fresh.url))) ?? (yield* noFile("Discord no longer has the file."));
});
