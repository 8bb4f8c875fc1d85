/** Downloads an attachment without the SDK, which would add the token. */
import { openPool } from "@crumble/gateway/support/http";
import { Effect } from "effect";
import { Failure, type FileFetcher } from "../client.ts";
import { DEFAULT_WAIT_MS, toFailure } from "./rest.ts";

export const fetchFile: FileFetcher = Effect.fnUntraced(function* ({ href }, reading) {
  const exchange = yield* openPool(href);
  const { status, retryAfter, bytes } = yield* Effect.tryPromise({
    try: (signal) => exchange(href, { signal }, reading),
    catch: toFailure,
  });
  if (status !== 429) return status === 200 && bytes ? { status, bytes } : { status };
  const waitMs = Number(retryAfter) * 1000 || DEFAULT_WAIT_MS;
  return yield* Effect.fail(Failure.Limited({ waitMs, global: false, foreseen: false }));
}, Effect.scoped);
