/** Downloads an attachment, apart from the SDK, which would add the token. */
import { Effect } from "effect";
import { type Agent, request } from "undici";
import type { FileFetcher } from "../client.ts";
import { toFailure } from "./rest.ts";

export const makeFileFetcher =
  (dispatcher: Agent): FileFetcher =>
  (url, maxBytes) =>
    Effect.tryPromise({
      try: async (signal) => {
        const { statusCode: status, body } = await request(url, { dispatcher, signal });
        // Giving up on a body is an error event.
        body.on("error", () => {});
        if (status !== 200) {
          body.destroy();
          return { status };
        }
        const chunks: Array<Buffer> = [];
        let size = 0;
        for await (const chunk of body) {
          if ((size += chunk.length) > maxBytes) return { status };
          chunks.push(chunk);
        }
        return { status, bytes: Buffer.concat(chunks) };
      },
      catch: toFailure,
    });
