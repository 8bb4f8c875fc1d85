/** Opens the REST client and starts the gateway session. Both end with the scope. */
import { Effect, Queue, type Scope } from "effect";
import { ClientEvent, type ClientOptions, type DiscordClient, Failure } from "../client.ts";
import { fetchFile } from "./files.ts";
import { bareToken, openRest } from "./rest.ts";
import { keepSession } from "./session.ts";

export const open = Effect.fnUntraced(function* (
  options: ClientOptions,
): Effect.fn.Return<DiscordClient, never, Scope.Scope> {
  const events = yield* Queue.unbounded<ClientEvent>();
  const request = yield* openRest(options);
  yield* keepSession(bareToken(options), request, (event) => void Queue.offerUnsafe(events, event)).pipe(
    Effect.catchDefect((defect) => Effect.fail(Failure.Unreachable({ detail: String(defect) }))),
    Effect.catch((failure) => Queue.offer(events, ClientEvent.Ended({ failure }))),
    Effect.forkScoped,
  );
  return { events, request, fetchFile };
});
