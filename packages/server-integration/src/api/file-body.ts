/** Reads a request whose body is a file. As Base64 in JSON, the same file would be in memory some seven times. */
import type { ChatAdapter } from "@crumble/gateway/adapter";
import { whyNotSendable } from "@crumble/gateway/text/attachment";
import { Effect, Stream } from "effect";
import type { HttpServerRequest } from "effect/http";
import { HostError } from "../host-error.ts";
import { bodyLimit } from "./guard.ts";

const refuse = (cause: string): HostError => new HostError({ message: `Nothing was sent: ${cause}.` });

export const readFileBody = Effect.fnUntraced(function* (
  { stream, url }: HttpServerRequest.HttpServerRequest,
  adapter: ChatAdapter,
): Effect.fn.Return<Uint8Array, HostError> {
  // The system lends memory only as it is written to, so a small file takes little of this.
  const room = new Uint8Array(adapter.maxAttachmentBytes ?? 0);
  let size = 0;
  // One that is too large is still read, or its caller would see a broken connection in place of the reason.
  yield* Stream.runForEachWhile(stream, (chunk) =>
    Effect.sync(() => {
      if (size + chunk.length <= room.length) room.set(chunk, size);
      return (size += chunk.length) <= bodyLimit(url);
    }),
  ).pipe(Effect.mapError(() => refuse("the file did not arrive whole")));
  const unsendable = whyNotSendable(adapter, size);
  return unsendable ? yield* refuse(unsendable) : room.subarray(0, size);
});
