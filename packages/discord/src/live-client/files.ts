/** Downloads an attachment, apart from the SDK, which would add the token. */
import { Effect } from "effect";
import { type Agent, request } from "undici";
import { Failure, type FileFetcher } from "../client.ts";
import { DEFAULT_WAIT_MS, toFailure } from "./rest.ts";

export const makeFileFetcher =
  (dispatcher: Agent): FileFetcher =>
  (url, { maxBytes, onProgress }) =>
    Effect.tryPromise({
      try: async (signal) => {
        const { statusCode: status, headers, body } = await request(url, { dispatcher, signal });
        // Giving up on a body is an error event.
        body.on("error", () => {});
        if (status !== 200) {
          body.destroy();
          if (status !== 429) return { status };
          const waitMs = Number(headers["retry-after"]) * 1000 || DEFAULT_WAIT_MS;
          throw Failure.Limited({ waitMs, global: false, foreseen: false });
        }
        const chunks: Array<Buffer> = [];
        let size = 0;
        for await (const chunk of body) {
          if ((size += chunk.length) > maxBytes) return { status };
          chunks.push(chunk);
          onProgress?.();
        }
        return { status, bytes: Buffer.concat(chunks) };
      },
      catch: toFailure,
    });
